"""What the steps for one registered model share: the store, the fits so far, and the clock."""

import time
from dataclasses import dataclass, replace

from ..evaluation.engine import Candidate, Deadlines, Result, evaluate
from ..evaluation.runner import Runner
from ..tracking.registry import Registry
from ..tracking.runs import Tracker
from .problem import Problem


@dataclass(frozen=True)
class Context:
    tracker: Tracker
    registry: Registry
    runner: Runner
    command: str
    promote: bool = True
    deadlines: Deadlines | None = None

    def evaluate(self, problem: Problem, candidates: dict[str, Candidate]) -> dict[str, Result]:
        return evaluate(candidates, problem.folds, self.runner, self.deadlines)

    def evaluate_whole(self, problem: Problem, champion: Candidate) -> Result:
        """A champion short of a member would be easier to beat, so it finishes whole or fails."""
        deadlines = self.deadlines and replace(self.deadlines, drop_members=False)
        return evaluate({"": champion}, problem.folds, self.runner, deadlines)[""]


def deadlines_for(end: float, problem: Problem, models: int) -> Deadlines:
    """When to stop fitting so as to have logged, judged and reported by `end`."""
    left = end - time.monotonic()
    cells = len(problem.sample) * problem.sample.table.raw().shape[1]
    closing = 1.0 + 0.15 * models + cells / 8e6 + 0.02 * left
    return Deadlines(end - closing - 0.3 - 0.03 * left, end - closing)
