"""Whether a refit stands fairly for the model that is registered.

Each `why_` function returns the end of a sentence that starts with the model's name, or None.
"""

import re

import numpy as np
import sklearn
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from ..errors import Incomparable
from ..evaluation.candidate import Candidate
from ..evaluation.jobs import predict, standardised
from ..evaluation.problem import Problem
from ..evaluation.refitting import parts, why_not_refittable
from ..evaluation.result import Result
from ..gate.verdict import Rule
from ..models.metrics import Prediction
from ..tracking.loading import LoggedModel
from .judging import Pairing, judge_pairing
from .served import inputs_of, predict_rows, unseen_by
from .training_size import rows_remembered

# A registered model trained on this many times the refit's rows is simply another model.
MORE_ROWS = 1.5
# A shortfall below this share of the winner's gain cannot have decided the challenge.
DECISIVE_SHARE = 0.25
MAX_ROWS_CHECKED = 5000


def recipe_of(problem: Problem, model: LoggedModel) -> Candidate:
    """The logged model's estimator, unfitted, on the problem's rows."""
    return Candidate(standardised(model.estimator), inputs_of(problem, model))


def opponent(problem: Problem, champion: LoggedModel | None) -> Candidate | None:
    """What meets the challengers on the folds: the champion's recipe, or else a constant.

    None where the champion must not or cannot be refitted.
    """
    if champion is None:
        median = problem.metric.name in ("mae", "median_absolute_error")
        constant = DummyRegressor(strategy="median" if median else "mean")
        return Candidate(DummyClassifier() if problem.classify else constant, problem.sample)
    try:
        return None if why_no_fair_refit(problem, champion) else recipe_of(problem, champion)
    except Incomparable:  # `decide` meets this too, and says so.
        return None


def why_no_refit(model: LoggedModel) -> str | None:
    """Why the model's recipe cannot be trained again at all."""
    if model.estimator is None:
        return "is not a scikit-learn estimator, so it cannot be refitted"
    if model.flavor == "xgboost":
        return "was saved in the XGBoost flavor, which loses its hyperparameters"
    saved_with = model.sklearn_version
    if saved_with and _release(saved_with) < (1, 9) <= _release(sklearn.__version__):
        for part in parts(model.estimator):
            forest = isinstance(part, RandomForestClassifier | ExtraTreesClassifier)
            if forest and part.bootstrap and part.class_weight not in (None, "balanced_subsample"):
                return (
                    f"refits weaker than it was registered (it is from scikit-learn {saved_with}, "
                    "and 1.9 changed what class weights do in a forest)"
                )
    return why_not_refittable(model.estimator)


def why_no_fair_refit(problem: Problem, champion: LoggedModel) -> str | None:
    """Known reasons for a refit on this problem to fall short, found without fitting."""
    rows, available = trained_rows(champion), len(problem.folds.train)
    if rows > MORE_ROWS * available:
        return f"was trained on {rows:,} rows, so a refit on {available:,} would be weaker"
    return why_no_refit(champion)


def why_win_is_doubtful(
    problem: Problem, champion: LoggedModel, refit: Result, winner: Result, gain: float
) -> str | None:
    """Evidence from predictions that beating the refit is not beating the registered champion.

    The champion should beat its refit neither on the refit's own training rows, where the refit
    has the advantage, nor on unseen rows, where neither has. A champion trained on an unknown
    number of rows should not beat the winner either.
    """
    own = _spread(problem.folds.train)
    fitted = predict(refit.model, inputs_of(problem, champion).take(own))
    rows, unbiased = refit.out_of_sample(problem.folds)
    fresh = _spread(np.flatnonzero(unseen_by(problem, champion)[rows]))
    for where, gap in (
        ("the refit's training rows", _lead(problem, champion, own, fitted)),
        ("unseen rows", _lead(problem, champion, rows[fresh], unbiased.take(fresh))),
    ):
        if gap > DECISIVE_SHARE * gain:
            metric = problem.metric.name
            return f"refits weaker than it was registered (by {gap:.3g} {metric} on {where})"
    rows, unbiased = winner.out_of_sample(problem.folds)
    some = _spread(np.arange(len(rows)))
    if not trained_rows(champion) and _lead(problem, champion, rows[some], unbiased.take(some)):
        return "as registered beats the winner on these rows, which it may or may not have seen"
    return None


def trained_rows(model: LoggedModel) -> int:
    """How many rows the model was fitted on, or 0 if that is not known."""
    return len(model.provenance.rows) if model.provenance else rows_remembered(model.estimator)


def _lead(problem: Problem, champion: LoggedModel, rows: np.ndarray, other: Prediction) -> float:
    """The served champion's lead, or 0 if chance explains it. Suspicion needs only the bare p."""
    if not len(rows):
        return 0.0
    pairing = Pairing(rows, predict_rows(problem, champion, rows), other)
    lead = pairing.gain(problem, problem.metric, np.arange(len(rows)))
    # Too few rows or groups for a test are no reason to ignore a gap.
    return lead if lead > 0 and not judge_pairing(problem, Rule(), "", pairing).p > 0.05 else 0.0


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(1, -(-len(rows) // MAX_ROWS_CHECKED))]


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])
