"""Handing predictions to the gate: fold by fold, or row by row."""

from dataclasses import dataclass, replace

import numpy as np

from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..evaluation.runner import OUT_OF_TIME
from ..evaluation.scoring import fold_scores, safe_score
from ..gate.folds import judge_folds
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
        rows = tested_rows(problem.folds.splits)
        return cls(rows, Prediction.joined(challenger.folds), Prediction.joined(champion.folds))

    def gain(self, problem: Problem, metric: Metric, part: np.ndarray) -> float:
        """The challenger's lead on some of the rows."""
        sample = problem.sample.take(self.rows[part])
        ours, theirs = (
            safe_score(metric, sample, side.take(part)) for side in (self.challenger, self.champion)
        )
        return metric.sign * (ours - theirs)


def lacks_probabilities(problem: Problem, rows: np.ndarray, prediction: Prediction) -> bool:
    """Whether the metric cannot score these labels for want of probabilities."""
    labels_only = problem.classify and prediction.proba is None
    return labels_only and np.isnan(
        safe_score(problem.metric, problem.sample.take(rows), prediction)
    )


def fold_merits(problem: Problem, result: Result) -> list[float]:
    """Higher is better. NaN throughout for a model that failed."""
    scores = fold_scores(problem.metric, problem.sample, problem.folds, result)
    return [problem.metric.sign * score for score in scores]


def judge_refits(
    problem: Problem,
    rule: Rule,
    challengers: dict[str, Result],
    champion: Result,
    attempt: int = 1,
    dropped: int = 0,
    opponent: str = THE_CHAMPION,
) -> Verdict:
    if champion.error:
        return Verdict.blocked(f"Nothing was tested, as {opponent} failed ({champion.error}).")
    if not any(result.folds for result in challengers.values()):
        name, result = next(iter(challengers.items()))
        more = " Allow more time." if result.error == OUT_OF_TIME else ""
        return Verdict.blocked(f"No challenger finished ({name}: {result.error}).{more}", name)
    if lacks_probabilities(problem, problem.folds.splits[0][1], champion.folds[0]):
        return Verdict.blocked(
            f"{problem.metric.name} needs probabilities, which {opponent} lacks; change the metric."
        )
    finished = {name: result for name, result in challengers.items() if result.folds}
    verdict = judge_folds(
        {name: fold_merits(problem, result) for name, result in finished.items()},
        fold_merits(problem, champion),
        n_train=problem.folds.n_train,
        n_test=problem.folds.n_test,
        metric=problem.metric.name,
        rule=rule,
        design=problem.folds.design,
        repeats=len(problem.folds.repeats),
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
