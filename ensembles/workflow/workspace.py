"""The open store, registry and workers that a verb uses for one registered model."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace

from ..errors import UserError
from ..evaluation.cache import FitCache
from ..evaluation.candidate import Candidate
from ..evaluation.engine import Deadlines, evaluate
from ..evaluation.pools import Compute
from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..evaluation.runner import Runner
from ..report.screen import Screen
from ..studies.plan import Plan
from ..tracking.connection import connected
from ..tracking.evidence import Decision
from ..tracking.loading import LoggedModel
from ..tracking.registry import Registry, Version
from ..tracking.runs import Tracker
from .options import Options
from .prepare import prepare


@dataclass(frozen=True)
class Workspace:
    """Everything outside this process that the steps for one registered model share."""

    tracker: Tracker
    registry: Registry
    runner: Runner
    options: Options
    screen: Screen
    deadlines: Deadlines | None = None
    _pulled: dict[int, LoggedModel] = field(default_factory=dict)

    def pull(self, version: Version) -> LoggedModel:
        """The version's model, downloaded once."""
        if version.number not in self._pulled:
            self._pulled[version.number] = LoggedModel(version.uri, version.tags, version.number)
        return self._pulled[version.number]

    def loads(self, number: int | None) -> bool:
        """Whether that version is still registered, and its model still loads."""
        try:
            return self.pull(self.registry.version(number or 0)).predictor is not None
        except UserError:
            return False

    def champion(self) -> LoggedModel | None:
        version = self.registry.champion()
        return self.pull(version) if version else None

    def evaluate(self, problem: Problem, candidates: dict[str, Candidate]) -> dict[str, Result]:
        return evaluate(candidates, problem.folds, self.runner, self.deadlines)

    def evaluate_champion(self, problem: Problem, champion: Candidate | None) -> Result:
        """Evaluate a champion's recipe whole, since one short of a member is easier to beat."""
        if champion is None:
            return Result(role="champion")
        deadlines = self.deadlines and replace(self.deadlines, drop_members=False)
        result = evaluate({"": champion}, problem.folds, self.runner, deadlines)[""]
        return replace(result, role="champion")


@contextmanager
def opened(name: str, options: Options, screen: Screen) -> Iterator[Workspace]:
    """Connect to MLflow for the registered model `name`."""
    compute = Compute(options.jobs, options.scheduler)
    compute.check()
    with connected() as client:
        runner = Runner(compute, FitCache.default())
        yield Workspace(Tracker(client, name), Registry(client, name), runner, options, screen)


def for_each_study(
    plans: list[Plan],
    options: Options,
    step: Callable[[Workspace, Plan, Problem], Decision | None],
) -> None:
    """Take each study through `step`, and print its result. All are read before any is trained."""
    screen, runs = Screen(options.json), {}
    with opened(plans[0].study.name, options, screen) as first:
        client = first.tracker.client
        ready = [(Registry(client, plan.study.name), *prepare(plan)) for plan in plans]
        for number, (registry, plan, problem) in enumerate(ready):
            screen.findings(problem)
            with screen.progress(problem.name) as progress:
                workspace = Workspace(
                    Tracker(client, problem.name),
                    registry,
                    Runner(first.runner.compute, first.runner.cache, progress),
                    options,
                    screen,
                    _deadlines(options, plan, problem, studies_left=len(ready) - number),
                )
                decision = step(workspace, plan, problem)
            if decision:
                screen.result(decision.board, decision.verdict, decision.run_id)
                screen.record({**decision.to_dict(), "fits": asdict(workspace.runner.tally)})
                runs[problem.name] = decision.run_id
                workspace.tracker.describe_project_run(runs)


def _deadlines(
    options: Options, plan: Plan, problem: Problem, studies_left: int
) -> Deadlines | None:
    """When to stop fitting so as to have logged, judged and reported within the time limit."""
    if not options.time_limit:
        return None
    now = time.monotonic()
    left = (options.started + options.time_limit - now) / studies_left
    models = len(plan.study.learners) + len(plan.study.ensembles)
    cells = len(problem.sample) * problem.sample.table.raw().shape[1]
    closing = 1.0 + 0.15 * models + cells / 8e6 + 0.02 * left
    return Deadlines(now + left - closing - 0.3 - 0.03 * left, now + left - closing)
