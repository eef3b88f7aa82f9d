"""Whether a refit stands fairly for the model that is registered."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator

from ..evaluation.engine import Result, View
from ..evaluation.jobs import describe_error, predict
from ..models.base import tested_rows
from ..models.metrics import Prediction
from ..studies.schema import GateSpec
from .judging import Pairing, judge_pairing
from .problem import Problem

# A registered model trained on this many times the refit's rows is simply another model.
MORE_ROWS = 1.5
# A shortfall below this share of the winner's gain cannot have decided the contest.
DECISIVE_SHARE = 0.25
MAX_ROWS_CHECKED = 5000
_ROW_COUNTS = ("n_samples_fit_", "n_samples_seen_", "_n_samples")


def why_not_refittable(estimator: Any) -> str | None:
    """Why fitting a clone would not train this estimator afresh, if it would not."""
    try:
        parts = list(_parts(clone(estimator)))
    except Exception as error:  # Cloning runs the estimator's own constructor.
        return f"cannot be cloned ({describe_error(error)})"
    for part in parts:
        fitted = any(name.endswith("_") and not name.startswith("_") for name in vars(part))
        if isinstance(part, FrozenEstimator) or fitted or getattr(part, "cv", None) == "prefit":
            return "holds a frozen estimator, which a refit would not train again"
    return None


def why_refit_differs(
    estimator: Any, saved_with: str | None, trained_rows: int | None, problem: Problem
) -> str | None:
    """Known reasons for a refit to fall short, found without fitting."""
    if saved_with and _release(saved_with) < (1, 9) <= _release(sklearn.__version__):
        for part in _parts(estimator):
            forest = isinstance(part, RandomForestClassifier | ExtraTreesClassifier)
            if forest and part.bootstrap and part.class_weight not in (None, "balanced_subsample"):
                return (
                    f"refits weaker than it was registered (it is from scikit-learn {saved_with}, "
                    "and 1.9 changed what class weights do in a forest)"
                )
    rows, available = trained_rows or _rows_remembered(estimator), len(problem.folds.train)
    if rows > MORE_ROWS * available:
        return f"was trained on {rows:,} rows, so a refit on {available:,} would be weaker"
    return None


def why_refit_is_weaker(
    problem: Problem,
    registered: Callable[[np.ndarray], Prediction],
    view: View,
    refit: Result,
    unseen: np.ndarray,
    gain: float,
) -> str | None:
    """Evidence from predictions that the registered model is better than its refit.

    It should beat the refit neither on the refit's own training rows, where the refit has the
    advantage, nor on `unseen` rows, where neither has.
    """
    folds, sample = problem.folds, view.sample
    own = _spread(folds.train)
    comparisons = {"the refit's training rows": (own, predict(refit.model, sample.take(own)))}
    first = folds.repeats[0]
    rows = np.concatenate([tested_rows(first), folds.holdout])
    parts = [*refit.folds[: len(first)], *filter(None, [refit.holdout])]
    if len(fresh := _spread(np.flatnonzero(unseen[rows]))):
        comparisons["unseen rows"] = (rows[fresh], Prediction.joined(parts).take(fresh))
    plain = replace(problem, gate=GateSpec())
    for where, (rows, refitted) in comparisons.items():
        pairing = Pairing(rows, registered(rows), refitted)
        test = judge_pairing(plain, "", pairing)
        # Too few rows or groups for a test are no reason to ignore a large gap.
        gap = pairing.gain(problem, problem.metric, np.arange(len(rows)))
        if gap > DECISIVE_SHARE * gain and (test.passed or test.outcome == "blocked"):
            metric = problem.metric.name
            return f"refits weaker than it was registered (by {gap:.3g} {metric} on {where})"
    return None


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(1, -(-len(rows) // MAX_ROWS_CHECKED))]


def _parts(thing: Any) -> Iterator[Any]:
    """Every estimator among the parameters, at any depth, and the estimator itself."""
    if isinstance(thing, dict):
        thing = list(thing.values())
    if isinstance(thing, list | tuple):
        for item in thing:
            yield from _parts(item)
    elif hasattr(thing, "get_params") and not isinstance(thing, type):
        yield thing
        yield from _parts(thing.get_params(deep=False))


def _rows_remembered(estimator: Any) -> int:
    """The size of its training set, where some part of a fitted estimator happens to keep it."""
    counts = [0]
    for part in _parts(getattr(estimator, "best_estimator_", estimator)):
        counts += [np.max(vars(part)[name]) for name in _ROW_COUNTS if name in vars(part)]
        if hasattr(part, "tree_"):
            counts.append(part.tree_.n_node_samples[0])
    return int(max(counts))


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])
