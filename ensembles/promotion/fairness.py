"""Whether a refit stands fairly for the model that is registered.

Each `why_` function returns the end of a sentence that starts with the model's name, or None.
"""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import sklearn
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from ..errors import Incomparable
from ..evaluation.candidate import Candidate
from ..evaluation.jobs import predict, standardised
from ..evaluation.problem import Problem
from ..evaluation.refitting import parts, why_not_refittable
from ..evaluation.result import Result
from ..gate.verdict import Rule
from ..models.metrics import Prediction
from ..studies.building import constant_for
from ..tracking.layout import RECIPE_TAG
from ..tracking.loading import LoggedModel
from .judging import Pairing, judge_pairing
from .served import inputs_of, new_to, predict_rows, unseen_by
from .training_size import rows_remembered

# A registered model trained on this many times the table's rows is simply another model.
MORE_ROWS = 1.5
# A shortfall below this share of the winner's gain cannot have decided the challenge.
DECISIVE_SHARE = 0.25
MAX_ROWS_CHECKED = 5000
# A table keeps a champion's rows if it holds this share of them, and is this share of their size.
KEPT_ROWS, KEPT_SIZE = 0.5, 0.9


def recipe_of(problem: Problem, model: LoggedModel) -> Candidate:
    """The logged model's estimator, unfitted, on the problem's rows."""
    return Candidate(standardised(model.estimator), inputs_of(problem, model))


def opponent(
    problem: Problem, champion: LoggedModel | None, candidates: Collection[Candidate] = ()
) -> Candidate | None:
    """What meets the challengers on the folds: the champion's recipe, or else a constant.

    The recipe of a champion from the automatic study is that study's model for today's size, if
    `candidates` has it. None where the champion cannot be refitted.
    """
    if champion is None:
        return Candidate(constant_for(problem.metric), problem.sample)
    try:
        sample = inputs_of(problem, champion)
    except Incomparable:  # `decide` meets this too, and says so.
        return None
    if why_no_refit(champion):
        return None
    tag = champion.tags.get(RECIPE_TAG)
    heirs = (replace(one, sample=sample) for one in candidates if tag and one.automatic == tag)
    return next(heirs, None) or replace(recipe_of(problem, champion), automatic=tag)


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
    rows, available = trained_rows(champion), len(problem.usable_rows)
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
    if champion.about and keeps_its_rows(problem, champion):
        # Its recipe is known to be whole, and it would lead its refit only by knowing more rows.
        return None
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


def keeps_its_rows(problem: Problem, champion: LoggedModel) -> bool:
    """Whether the table is the champion's own, grown or moved on, and no sample or short window."""
    if champion.provenance is None:
        return False
    size, trained = len(problem.usable_rows), len(champion.provenance.rows)
    kept = size - new_to(problem, champion).sum()
    return bool(kept >= KEPT_ROWS * trained and size >= KEPT_SIZE * trained)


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
