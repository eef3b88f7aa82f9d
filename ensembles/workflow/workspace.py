"""The open store, registry and workers that a verb uses for one registered model."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace

from joblib import cpu_count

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
from ..tracking.contract import contract_of
from ..tracking.evidence import Decision
from ..tracking.fresh_process import fresh_process
from ..tracking.isolation import without_active_model
from ..tracking.loading import LoggedModel
from ..tracking.registry import Registry, Version
from ..tracking.runs import Tracker
from .options import Options
from .prepare import prepare_successor


@dataclass(frozen=True)
class Workspace:
    """Everything outside this process that the steps for one registered model share."""

    tracker: Tracker
    registry: Registry
    runner: Runner
    options: Options
    screen: Screen
    deadlines: Deadlines | None = None
    _models: dict[str, LoggedModel] = field(default_factory=dict)

    def load(self, uri: str) -> LoggedModel:
        """The model at a fixed address, downloaded once."""
        return self._models.setdefault(uri, LoggedModel(uri))

    def pull(self, version: Version) -> LoggedModel:
        """The version's model, downloaded once."""
        model = self.load(version.uri)
        model.tags, model.number = version.tags, version.number
        return model

    def restore_champion(self) -> None:
        """Bring back the previous champion if the present one's version was deleted."""
        acts = not (self.options.dry_run or self.options.no_promote)
        if acts and (event := self.registry.restore()):
            self.screen.say(str(event.reason))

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
    # A command must outlive a learner that crashes. Python callers get scikit-learn's ways.
    compute = Compute(options.jobs, options.scheduler, isolated=not screen.silent)
    compute.check()
    with connected() as client, without_active_model():
        runner = Runner(compute, FitCache.default())
        # Through the workspace, so that no model is downloaded twice.
        registry = Registry(client, name, lambda version: workspace.pull(version).predictor)
        workspace: Workspace = Workspace(Tracker(client, name), registry, runner, options, screen)
        yield workspace


def for_each_study(
    plans: list[Plan],
    options: Options,
    step: Callable[[Workspace, Plan, Problem], Decision | None],
    judges: bool = False,
) -> None:
    """Take each study through `step`, and print its result. All are read before any is trained."""
    screen, runs, ready = Screen(options.json), {}, []
    with ExitStack() as stack:
        if judges and options.jobs != 1 and cpu_count() > 1:
            # A winner is checked in it. It starts now, while the other cores have nothing to do.
            stack.enter_context(fresh_process())
        for plan in plans:
            workspace = stack.enter_context(opened(plan.study.name, options, screen))
            if judges:
                workspace.restore_champion()
            champion = workspace.champion()
            inherited = contract_of(workspace.tracker, champion)
            prepared = prepare_successor(plan, champion, inherited, options.time_limit)
            ready.append((workspace, *prepared))
        for number, (workspace, plan, problem) in enumerate(ready):
            screen.findings(problem)
            runner, left = workspace.runner, len(ready) - number
            workspace = replace(workspace, deadlines=_deadlines(workspace, plan, problem, left))
            with screen.progress(problem.name) as runner.progress:
                decision = step(workspace, plan, problem.for_a_run(options.dry_run))
            for warning in runner.warnings:
                screen.note(warning)
            if decision:
                screen.result(decision.board, decision.verdict, decision.run_id)
                screen.record({**decision.to_dict(), "fits": asdict(runner.tally)})
                runs[problem.name] = decision.run_id
                workspace.tracker.describe_project_run(runs)


def _deadlines(
    workspace: Workspace, plan: Plan, problem: Problem, studies_left: int
) -> Deadlines | None:
    """When to stop fitting so as to have logged, judged and reported within the time limit."""
    options = workspace.options
    if not options.time_limit:
        return None
    now = time.monotonic()
    left = (options.started + options.time_limit - now) / studies_left
    models = len(plan.study.learners) + len(plan.study.ensembles)
    cells = len(problem.sample) * problem.sample.table.raw().shape[1]
    # The fit on all rows comes after the verdict, and a refresh takes a trial fit besides.
    final_fits = 0.35 if workspace.registry.champion() else 0.15
    closing = 2.5 + 0.15 * models + cells / 8e6 + final_fits * left
    return Deadlines(now + left - closing - 0.3 - 0.03 * left, now + left - closing)
