"""The automatic study's models. They follow from the task and the table's size, and nothing else."""

from typing import Any

from ..models.sample import Sample
from .schema import Portfolio

SELECTION = "selection"
# Training rows up to which a table counts as small, medium or large; past that it is huge.
SMALL, MEDIUM, LARGE = 2_500, 20_000, 200_000
# Log loss ranks ensembles as these do, with far less noise.
_LIKE_ACCURACY = ("accuracy", "f1_weighted", "f1_micro", "recall_weighted", "precision_weighted")


def automatic_portfolio(sample: Sample, metric: str) -> Portfolio:
    """Quick learners come first, since a time limit cuts from the end."""
    rows, classes = len(sample), 0 if sample.classes is None else len(sample.classes)
    # Boosting grows a tree for each class in each round, so many classes get fewer rounds.
    pace = 1.0 if classes <= 2 else 1.5 if classes <= 20 else 2.5
    if rows <= SMALL:
        learners = _small(rows, pace)
    elif rows <= MEDIUM:
        learners = _medium(rows, classes, pace)
    else:
        learners = _large(rows, pace)
    members = list(learners)
    learners = {"constant": _of("constant"), "linear": _of("logistic" if classes else "ridge"), **learners}
    selection = {"kind": "selection", "members": list(learners)}
    if metric in _LIKE_ACCURACY:
        selection["metric"] = "log_loss"
    ensembles = {SELECTION: selection, "average": {"kind": "average", "members": members}}
    return Portfolio.model_validate({"learners": learners, "ensembles": ensembles})


def _small(rows: int, pace: float) -> dict[str, Any]:
    neighbours = _of("knn", n_neighbors=7, weights="distance")
    return {
        **({"knn": neighbours} if rows >= 100 else {}),
        "kernel": _of("kernel"),
        "shallow_boosting": _boosting(0.12, leaves=6, min_leaf=3, column_share=0.8),
        "forest": _of("forest", trees=60, column_share=0.4),
        "net": _of("net", width=128, epochs=30, knots=8, decay=1.5, dropout=0.2),
        "random_boosting": _boosting(
            0.04 * pace, leaves=63, min_leaf=5, column_share=0.6, extra_trees=True
        ),
    }


def _medium(rows: int, classes: int, pace: float) -> dict[str, Any]:
    # A forest keeps a probability for each class in each leaf.
    min_leaf = 1 + rows * max(classes, 4) // 100_000
    return {
        "shallow_boosting": _boosting(0.15, leaves=6, min_leaf=3, column_share=0.8),
        "net": _of("net"),
        "forest": _of("forest", trees=60, column_share=0.4, min_leaf=min_leaf),
        "deep_boosting": _boosting(0.06 * pace, leaves=24, min_leaf=20, column_share=0.5),
        **({"kernel": _of("kernel")} if rows <= 5000 else {}),
        "random_boosting": _boosting(0.08 * pace, leaves=40, min_leaf=8, extra_trees=True),
    }


def _large(rows: int, pace: float) -> dict[str, Any]:
    if rows <= LARGE:
        return {
            "shallow_boosting": _boosting(0.15, leaves=8, min_leaf=10, column_share=0.8),
            "deep_boosting": _boosting(0.06 * pace, leaves=48, min_leaf=20, column_share=0.5),
            "net": _of("net", width=128, epochs=30, batch=256, knots=8),
        }
    deep = {"leaves": 127, "min_leaf": 50, "max_rounds": round(600 / pace), "refit": False}
    return {
        "deep_boosting": _boosting(0.1, column_share=0.6, **deep),
        "net": _of("net", width=128, epochs=15, batch=512, knots=4),
    }


def _boosting(rate: float, **params: Any) -> dict[str, Any]:
    return _of("boosting", learning_rate=round(rate, 3), **{"refit": True, **params})


def _of(model: str, **params: Any) -> dict[str, Any]:
    return {"model": model, "params": params} if params else {"model": model}
