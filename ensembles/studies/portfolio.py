"""The automatic study's models, which follow from the task, the table's size and the effort."""

from itertools import count, islice
from typing import Any, Literal

from ..models.metrics import Metric
from ..models.sample import Sample
from .schema import Portfolio

Effort = Literal["fast", "default", "best"]
Learners = dict[str, dict[str, Any]]

SELECTION = "selection"
# Training rows up to which a table counts as tiny, small, medium or large; past that it is huge.
TINY, SMALL, MEDIUM, LARGE = 100, 2_500, 20_000, 200_000
# A run takes about as long as this many fits of one ensemble.
FITS_IN_A_RUN = 3
# What `best` adds to one fit on two cores if there is no time limit, and its most extra learners.
BEST_SECONDS, MAX_EXTRAS = 36, 60


def automatic_portfolio(
    sample: Sample, metric: Metric, effort: Effort = "default", time_limit: float | None = None
) -> Portfolio:
    """Choose the learners, and the `selection` and `average` of them.

    Learners that add least for their cost come last, since both a time limit and a selection drop
    them from the end. `time_limit` is a whole run's, and only `best` grows to fill it.
    """
    rows, classes = len(sample), 0 if sample.classes is None else len(sample.classes)
    columns = len(sample.table.columns.names)
    main = _huge(classes) if rows > LARGE else _usual(rows, columns, classes, effort == "fast")
    learners = {"constant": _of("constant"), "linear": _of("logistic" if classes else "ridge")}
    if sample.table.columns.counted and classes <= 20 and rows <= LARGE:
        text = _of("logistic", C=5.0) if classes else _of("ridge", alpha=0.5)
        learners["text_linear"] = text | {"encoding": "tfidf"}
    learners |= main
    selection: dict[str, Any] = {"kind": "selection", "min_weight": 0.05, "min_gain": 0.002}
    if effort == "best":
        seconds = time_limit / FITS_IN_A_RUN if time_limit else BEST_SECONDS
        learners |= _extras(rows, columns, classes, seconds)
        selection |= {"steps": 50, "min_weight": 0.02, "min_gain": 0}
    if classes:
        selection["calibrate"] = True
    if metric.tilts:
        # Log loss weighs members with far less noise than a count of hits does.
        selection |= {"metric": "log_loss", "tilt_for": metric.path}
    ensembles = {
        SELECTION: selection | {"members": list(learners)},
        "average": {"kind": "average", "members": list(main)},
    }
    return Portfolio.model_validate({"learners": learners, "ensembles": ensembles})


def _usual(rows: int, columns: int, classes: int, fast: bool) -> Learners:
    small, many = rows <= SMALL, classes > 2
    share = 0.4 if fast else 1.0
    epochs = round(share * min(25, max(10, 300_000 / rows)))
    steady: dict[str, Any] = {"epochs": 2 * epochs, "knots": 12, "decay": 3.0}
    if small and classes:
        steady |= {"width": 128, "knots": 8, "decay": 1.5, "dropout": 0.3}
    elif rows <= 1000:
        steady |= {"epochs": 12 * epochs, "knots": 8, "decay": 1.5}
    elif small:
        steady |= {"epochs": 3 * epochs, "knots": 16, "decay": 4.0}
    smooth: dict[str, Any] = {"width": 96, "depth": 3, "decay": 0.7}
    if small:
        smooth |= {"depth": 2, "decay": 0.3, "dropout": 0.1}
    elif classes > 10:
        smooth |= {"width": 160, "decay": 0.5}
    # Few rows make a noisy validation split, so boosting waits longer before it stops.
    patience = 2 if fast or not small else 4 if classes else 25
    learners = {
        "shallow_boosting": _boosting(
            0.15, 2000 * share, classes, leaves=6, min_leaf=3, patience=patience, refit=not fast
        ),
        "steady_net": _of("net", batch=128 if rows <= MEDIUM else 256, **steady),
        "sharp_net": _sharp_net(epochs, 0.6 if classes else 0.3, 16),
        "smooth_net": _precise_net(round(0.8 * epochs), knots=0, **smooth),
        "deep_boosting": _deep(0.06, 500 * share, classes, small, refit=not fast),
        "random_boosting": _random(0.05, 500, classes),
        "kernel": _of("kernel", width=1.0, passes=2 if small and not fast else 1),
        "knn": _of("knn", n_neighbors=7, weights="distance"),
        "forest": _forest(rows, classes, round(share * (100 if small else 50))),
    }
    few_values = TINY <= rows <= SMALL and columns <= 50 and not (classes or fast)
    wanted = {
        "random_boosting": few_values,
        "knn": few_values,
        "steady_net": rows >= TINY and (small or not many),
        "sharp_net": rows >= TINY and not (fast and small),
        "smooth_net": rows >= TINY and (many or (not fast and (small or classes or rows > MEDIUM))),
        "deep_boosting": rows >= TINY and not many and not (small and classes),
        # A kernel's cost grows with the cube of the rows.
        "kernel": rows <= (SMALL if fast or classes == 2 else 4000),
        "forest": rows <= MEDIUM and (many or not fast),
    }
    return {name: learner for name, learner in learners.items() if wanted.get(name, True)}


def _huge(classes: int) -> Learners:
    deep = {"leaves": 127, "min_leaf": 50, "refit": False}
    return {
        "smooth_net": _of("net", width=128, epochs=15, batch=512, knots=0),
        "sharp_net": _of("net", width=128, epochs=15, batch=512, knots=4),
        "deep_boosting": _boosting(0.1, 1200 if classes > 2 else 600, classes, **deep),
    }


def _extras(rows: int, columns: int, classes: int, seconds: float) -> Learners:
    """Slower learners with ever other settings and seeds, as many as take about `seconds`."""
    epochs = round(min(50, max(10, 1e6 / rows)))
    trees = 3000 if classes > 2 else 1500

    def lap(n: int) -> Learners:
        decay, knots = (0.3, 0.6, 0.15)[n % 3], (32, 8, 16, 4)[n % 4]
        learners = {
            "sharp_net": _sharp_net(epochs, decay, knots),
            "smooth_net": _precise_net(
                epochs, knots=0, decay=2 * decay, depth=3 - n % 2, width=160
            ),
            "random_boosting": _random(0.04, trees, classes),
            "steady_net": _of("net", width=128, epochs=epochs, knots=knots, decay=5 * decay),
            "deep_boosting": _deep(0.03, trees, classes, n % 2 == 1, column_share=decay + 0.1),
            "kernel": _of("kernel", width=(0.25, 5.0, 2.0)[n % 3], passes=1 + n % 2),
        }
        for learner in learners.values():
            learner["params"]["random_state"] = n
        return {f"{name}_{n + 2}": learner for name, learner in learners.items()}

    # Roughly the seconds that a learner adds to one fit on two cores.
    each = (1 + min(rows, LARGE) / 2500) * (0.5 + columns / 50) * (1.4 if classes > 2 else 1)
    laps = (pair for n in count() for pair in lap(n).items())
    return dict(islice(laps, min(MAX_EXTRAS, max(2, round(seconds / each)))))


def _precise_net(epochs: int, decay: float = 0.3, **params: Any) -> dict[str, Any]:
    return _of("net", optimiser="soap", epochs=epochs, batch=256, decay=decay, **params)


def _sharp_net(epochs: int, decay: float, knots: int) -> dict[str, Any]:
    return _precise_net(epochs, decay, knots=knots, depth=3) | {"encoding": "embedded"}


def _forest(rows: int, classes: int, trees: int) -> dict[str, Any]:
    # Each leaf keeps a probability for each class, so larger leaves bound the model's size.
    min_leaf = 1 + rows * max(classes, 4) // 100_000
    forest = _of("forest", trees=trees, column_share=0.25 if classes else 0.5, min_leaf=min_leaf)
    return forest | {"encoding": "effects"}


def _deep(rate: float, trees: float, classes: int, small: bool, **params: Any) -> dict[str, Any]:
    shape = {"leaves": 24, "column_share": 0.25} if small else {"leaves": 48, "column_share": 0.5}
    # A leaf needs more rows to estimate a probability than a value.
    shape |= {"min_leaf": 20} if classes else {"min_leaf": 5, "follow_skew": True}
    return _boosting(rate, trees, classes, **shape | params) | {"encoding": "effects"}


def _random(rate: float, trees: float, classes: int) -> dict[str, Any]:
    return _boosting(rate, trees, classes, leaves=48, min_leaf=5, extra_trees=True, bins=63)


def _boosting(rate: float, trees: float, classes: int, **params: Any) -> dict[str, Any]:
    """At most about `trees` trees. Many classes need one each a round, and so take larger steps."""
    rounds = max(20, round(trees / (classes if classes > 2 else 1)))
    rate = round(min(0.25, max(rate, (10 if classes > 2 else 25) / rounds)), 3)
    usual = {"column_share": 0.6, "refit": True, "bins": 63 if classes > 2 else 255}
    return _of("boosting", learning_rate=rate, max_rounds=rounds, **usual | params)


def _of(model: str, **params: Any) -> dict[str, Any]:
    return {"model": model, "params": params} if params else {"model": model}
