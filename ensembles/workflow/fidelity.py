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

from ..evaluation.engine import Result
from ..evaluation.jobs import describe_error, predict
from ..models.metrics import Prediction
from ..models.sample import Sample
from ..studies.schema import GateSpec
from .judging import Pairing, judge_pairing
from .problem import Problem

# A registered model trained on this many times the refit's rows is simply another model.
MORE_ROWS = 1.5
# A shortfall below this share of the winner's gain cannot have decided the contest.
DECISIVE_SHARE = 0.25
MAX_ROWS_CHECKED = 5000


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
    estimator: Any, saved_with: str | None, rows: int, problem: Problem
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
    if rows > MORE_ROWS * (available := len(problem.folds.train)):
        return f"was trained on {rows:,} rows, so a refit on {available:,} would be weaker"
    return None


def why_refit_is_weaker(
    problem: Problem,
    registered: Callable[[np.ndarray], Prediction],
    view: Sample,
    refit: Result,
    unseen: np.ndarray,
    gain: float,
) -> str | None:
    """Evidence from predictions that the registered model is better than its refit.

    It should beat the refit neither on the refit's own training rows, where the refit has the
    advantage, nor on `unseen` rows, where neither has.
    """
    folds, sample = problem.folds, view
    own = _spread(folds.train)
    comparisons = {"the refit's training rows": (own, predict(refit.model, sample.take(own)))}
    rows, unbiased = _out_of_sample(problem, refit)
    if len(fresh := _spread(np.flatnonzero(unseen[rows]))):
        comparisons["unseen rows"] = (rows[fresh], unbiased.take(fresh))
    for where, (rows, refitted) in comparisons.items():
        gap = _clear_lead(problem, Pairing(rows, registered(rows), refitted))
        if gap > DECISIVE_SHARE * gain:
            metric = problem.metric.name
            return f"refits weaker than it was registered (by {gap:.3g} {metric} on {where})"
    return None


def why_it_may_be_better(
    problem: Problem, registered: Callable[[np.ndarray], Prediction], winner: Result
) -> str | None:
    """For a champion trained on who knows how many rows, whose refit may be a shadow of it."""
    rows, unbiased = _out_of_sample(problem, winner)
    some = _spread(np.arange(len(rows)))
    if _clear_lead(problem, Pairing(rows[some], registered(rows[some]), unbiased.take(some))):
        return "as registered beats the winner on these rows, which it may or may not have seen"
    return None


def _out_of_sample(problem: Problem, result: Result) -> tuple[np.ndarray, Prediction]:
    rows, prediction = result.first_repeat(problem.folds)
    if not (result.holdout and len(holdout := problem.folds.holdout)):
        return rows, prediction
    return np.concatenate([rows, holdout]), Prediction.joined([prediction, result.holdout])


def _clear_lead(problem: Problem, pairing: Pairing) -> float:
    """The first side's lead, or 0 if chance explains it. Suspicion needs only the bare p."""
    test = judge_pairing(replace(problem, gate=GateSpec()), "", pairing)
    lead = pairing.gain(problem, problem.metric, np.arange(len(pairing.rows)))
    # Too few rows or groups for a test are no reason to ignore a gap.
    return lead if lead > 0 and not test.p > 0.05 else 0.0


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


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])
