"""Scoring stored predictions for the gate's tests, on the folds or on unseen rows."""

from dataclasses import dataclass, replace

import numpy as np

from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..evaluation.runner import OUT_OF_TIME
from ..evaluation.scoring import fold_scores, holdout_score, safe_score
from ..gate.folds import judge_folds
from ..gate.resampling import Merits
from ..gate.rows import judge_rows
from ..gate.verdict import Rule, Verdict
from ..models.base import tested_rows
from ..models.metrics import Metric, Prediction

THE_CHAMPION = "the champion"


@dataclass(frozen=True)
class Pairing:
    """Two models' predictions for the same rows."""

    rows: np.ndarray
    challenger: Prediction
    champion: Prediction

    @classmethod
    def on_folds(cls, problem: Problem, challenger: Result, champion: Result) -> "Pairing":
        """The two models' out-of-fold predictions."""
        rows = tested_rows(problem.folds.splits)
        return cls(rows, Prediction.joined(challenger.folds), Prediction.joined(champion.folds))

    def gain(self, problem: Problem, metric: Metric, part: np.ndarray) -> float:
        """The challenger's lead on some of the rows."""
        sample = problem.sample.take(self.rows[part])
        ours, theirs = (
            safe_score(metric, sample, side.take(part)) for side in (self.challenger, self.champion)
        )
        return metric.sign * (ours - theirs)


def fold_merits(problem: Problem, result: Result) -> list[float]:
    """A model's score on each fold, turned so that higher is better. NaN if it failed."""
    scores = fold_scores(problem.metric, problem.sample, problem.folds, result)
    return [problem.metric.sign * score for score in scores]


def merits_of(problem: Problem, result: Result) -> Merits:
    """A finished model's scores as the gate takes them."""
    folds, metric, sample = problem.folds, problem.metric, problem.sample

    def without_block(rows: np.ndarray, prediction: Prediction) -> np.ndarray:
        blocks = folds.blocks(sample.layout, rows)
        kept = [np.flatnonzero(blocks != block) for block in range(blocks.max() + 1)]
        scores = [
            safe_score(metric, sample.take(rows[part]), prediction.take(part))
            for part in kept
            if len(part)
        ]
        return metric.sign * np.array(scores)

    parts = [(test, one) for (_, test), one in zip(folds.repeats[0], result.folds, strict=False)]
    holdout = np.nan
    if folds.holdout_is_tested and len(folds.holdout) and result.holdout:
        holdout = metric.sign * holdout_score(metric, sample, folds, result)
        parts.append((folds.holdout, result.holdout))
    blocks = [without_block(rows, one) for rows, one in parts]
    return Merits(np.array(fold_merits(problem, result)), holdout, blocks)


def judge_refits(
    problem: Problem,
    rule: Rule,
    challengers: dict[str, Result],
    champion: Result,
    attempt: int = 1,
    dropped: int = 0,
    opponent: str = THE_CHAMPION,
) -> Verdict:
    """Test challengers against the champion's refit, on the folds that they were all fitted on."""
    if champion.error:
        return Verdict.blocked(f"Nothing was tested, as {opponent} failed ({champion.error}).")
    if not any(result.folds for result in challengers.values()):
        name, result = next(iter(challengers.items()))
        more = " Allow more time." if result.error == OUT_OF_TIME else ""
        return Verdict.blocked(f"No challenger finished ({name}: {result.error}).{more}", name)
    if not problem.metric.can_score(champion.folds[0]):
        return Verdict.blocked(
            f"{problem.metric.name} needs probabilities, which {opponent} lacks. Change the metric."
        )
    finished = {name: result for name, result in challengers.items() if result.folds}
    folds, theirs = problem.folds, merits_of(problem, champion)
    # Without a final fit on both sides, or a metric that is defined there, the folds decide alone.
    tested = np.isfinite(theirs.holdout) and all(result.holdout for result in finished.values())
    verdict = judge_folds(
        {name: merits_of(problem, result) for name, result in finished.items()},
        theirs,
        folds.resampling if tested else replace(folds.resampling, n_holdout=0),
        metric=problem.metric.name,
        rule=rule,
        attempt=attempt,
        dropped=dropped + len(challengers) - len(finished),
        opponent=opponent,
    )
    return replace(verdict, champion_score=problem.metric.sign * verdict.champion_score)


def judge_pairing(
    problem: Problem,
    rule: Rule,
    name: str,
    pairing: Pairing,
    attempt: int = 1,
    non_inferiority: float | None = None,
) -> Verdict:
    """Test one fitted model against another on the same rows, respecting time and groups."""
    layout = problem.sample.layout.take(pairing.rows)
    order = np.arange(layout.size) if layout.time is None else layout.time.argsort(kind="stable")
    return judge_rows(
        name,
        lambda part: pairing.gain(problem, problem.metric, order[part]),
        layout.size,
        metric=problem.metric.name,
        score=safe_score(problem.metric, problem.sample.take(pairing.rows), pairing.champion),
        rule=rule,
        groups=None if layout.groups is None else layout.groups[order],
        ordered=problem.folds.design == "ordered",
        non_inferiority=non_inferiority,
        attempt=attempt,
    )
