"""Evaluated models, and the leaderboard that they make."""

from dataclasses import dataclass, field

from ..evaluation.engine import Result
from ..evaluation.scoring import Scores
from ..report.records import Board, Role, Standing
from .problem import Problem


@dataclass(frozen=True)
class Contender:
    """One model's predictions and, once it is logged, where it is.

    `recipe` identifies how it is made, and `fingerprint` this very fit.
    """

    name: str
    role: Role
    result: Result
    recipe: str = ""
    fingerprint: str = ""
    run_id: str | None = None
    model_id: str | None = None
    size_bytes: int | None = None
    latency_ms: float | None = None
    weights: dict[str, float] = field(default_factory=dict)

    @property
    def uri(self) -> str:
        return f"models:/{self.model_id}"


def make_board(problem: Problem, contenders: list[Contender]) -> Board:
    folds, metric = problem.folds, problem.metric
    entries = []
    for one in contenders:
        scores = Scores.of(one.result, problem.sample, folds, problem.metrics)
        entry = Standing(
            one.name,
            one.role,
            scores.folds.get(metric.name, []),
            scores.holdout,
            one.result.seconds or None,
            one.size_bytes,
            one.latency_ms,
            one.weights,
            one.result.error,
            one.run_id,
        )
        entries.append(entry)
    return Board(
        problem.name,
        metric.name,
        metric.higher_is_better,
        entries,
        len(problem.sample),
        folds.n_train,
        folds.n_test,
        folds.describe(),
        problem.synthetic,
    )
