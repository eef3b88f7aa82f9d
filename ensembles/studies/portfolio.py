"""The automatic study's models, which follow from the task and the table's size alone."""

from typing import Any

from ..models.metrics import Metric
from ..models.sample import Sample
from .schema import Portfolio

SELECTION = "selection"
# Training rows up to which a table counts as tiny, small, medium or large; past that it is huge.
TINY, SMALL, MEDIUM, LARGE = 100, 2_500, 20_000, 200_000


def automatic_portfolio(
    sample: Sample, metric: Metric, effort: str = "default", time_limit: float | None = None
) -> Portfolio:
    """Quick learners come first, since a time limit cuts from the end."""
    rows, classes = len(sample), 0 if sample.classes is None else len(sample.classes)
    # Boosting grows a tree for each class in each round, so many classes get fewer rounds.
    pace = 1.0 if classes <= 2 else 1.5 if classes <= 20 else 2.5
    tier = _small if rows <= SMALL else _medium if rows <= MEDIUM else _large
    learners = tier(rows, classes, pace)
    members = list(learners)
    learners = {
        "constant": _of("constant"),
        "linear": _of("logistic" if classes else "ridge"),
        **learners,
    }
    selection = {"kind": "selection", "members": list(learners), "min_weight": 0.1}
    if metric.tilts:
        # Log loss weighs members with far less noise than a count of hits does.
        selection |= {"metric": "log_loss", "tilt_for": metric.path}
    ensembles = {SELECTION: selection, "average": {"kind": "average", "members": members}}
    return Portfolio.model_validate({"learners": learners, "ensembles": ensembles})


def _small(rows: int, classes: int, pace: float) -> dict[str, Any]:
    # A small validation split is noisy, so boosting waits longer before it stops.
    shallow = {"leaves": 6, "min_leaf": 2, "column_share": 0.6, "max_rounds": 2000}
    random = {"leaves": 63, "min_leaf": 5, "column_share": 0.6, "extra_trees": True}
    sharp = (300, 8, 1.5) if rows <= 1000 else (70, 16, 4.0)
    learners = {
        "knn": _of("knn", n_neighbors=7, weights="distance"),
        "kernel": _of("kernel"),
        "shallow_boosting": _boosting(0.15, patience=4 if classes else 25, **shallow),
        "forest": _forest(rows, classes),
        "net": _of("net", width=128, epochs=40, knots=8, decay=1.5, dropout=0.3),
        "sharp_net": _of("net", epochs=sharp[0], knots=sharp[1], decay=sharp[2]),
        "deep_boosting": _boosting(0.05, leaves=24, column_share=0.25, max_rounds=400),
        "random_boosting": _boosting(0.04 * pace, patience=2 if classes else 4, **random),
    }
    if classes:
        # On few rows these two fit values well, and probabilities poorly for their cost.
        del learners["sharp_net"], learners["deep_boosting"]
    if rows < TINY:
        return {name: learners[name] for name in ("kernel", "shallow_boosting", "forest")}
    return learners


def _medium(rows: int, classes: int, pace: float) -> dict[str, Any]:
    kernels = {"kernel": _of("kernel"), "local_kernel": _of("kernel", width=0.25)}
    return {
        "shallow_boosting": _boosting(0.15, leaves=6, min_leaf=3, column_share=0.6),
        "forest": _forest(rows, classes),
        # With many classes it costs the most and adds the least.
        **({"deep_boosting": _deep(classes, pace)} if classes <= 2 else {}),
        "net": _of("net", width=128, epochs=50, knots=0, decay=1.5),
        "sharp_net": _of("net", epochs=50, knots=12, decay=3.0),
        # Their cost grows with the cube of the rows.
        **(kernels if rows <= 4000 else {}),
        "random_boosting": _boosting(0.08 * pace, leaves=40, min_leaf=8, extra_trees=True),
    }


def _large(rows: int, classes: int, pace: float) -> dict[str, Any]:
    if rows <= LARGE:
        return {
            "shallow_boosting": _boosting(0.15, leaves=8, min_leaf=5, column_share=0.6),
            "deep_boosting": _deep(classes, pace),
            "net": _of("net", width=128, epochs=30, batch=256, knots=0, decay=1.5),
            "sharp_net": _of("net", epochs=40, batch=256, knots=12, decay=3.0),
        }
    rounds = min(600, max(30, 1200 // max(classes, 1)))
    deep = {"leaves": 127, "min_leaf": 50, "max_rounds": rounds, "refit": False}
    return {
        "net": _of("net", width=128, epochs=15, batch=512, knots=0),
        "deep_boosting": _boosting(0.1 * pace, column_share=0.6, **deep),
        "sharp_net": _of("net", width=128, epochs=15, batch=512, knots=4),
    }


def _forest(rows: int, classes: int) -> dict[str, Any]:
    # Each leaf keeps a probability for each class, so larger leaves bound the model's size.
    min_leaf = 1 + rows * max(classes, 4) // 100_000
    return _of("forest", trees=100, column_share=0.25 if classes else 0.6, min_leaf=min_leaf)


def _deep(classes: int, pace: float) -> dict[str, Any]:
    # A leaf needs more rows to estimate a probability than a value.
    return _boosting(0.06 * pace, leaves=48, min_leaf=20 if classes else 5, column_share=0.5)


def _boosting(rate: float, **params: Any) -> dict[str, Any]:
    return _of("boosting", learning_rate=round(rate, 3), **{"refit": True, **params})


def _of(model: str, **params: Any) -> dict[str, Any]:
    return {"model": model, "params": params} if params else {"model": model}
