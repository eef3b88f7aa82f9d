"""The verbs that work on studies, step by step."""

import time
from dataclasses import dataclass, replace

from ..errors import UserError
from ..evaluation.cache import FitCache
from ..evaluation.pools import Compute
from ..evaluation.runner import Runner
from ..report.markdown import escape_markdown
from ..tracking.connection import connect
from ..tracking.loading import Pulled
from ..tracking.registry import Registry
from ..tracking.runs import DESCRIPTION, Record, Tracker, link
from .adopting import log_provenance
from .challenging import hold_challenge
from .contenders import make_board
from .context import Context, deadlines_for
from .defender import Defender
from .evidence import OUTCOME_TAG, Decision, log_board
from .fitted import Fitted
from .gating import challenge_logged
from .options import Options, Plan
from .preparing import Prepared, prepare
from .screen import Screen
from .stored import Training, load_plan, load_training
from .training import earlier_training, install_baseline, latest_training, train


@dataclass(frozen=True)
class Steps:
    """One study, ready to go."""

    context: Context
    prepared: Prepared
    options: Options
    screen: Screen
    training_run: str | None = None

    def run(self) -> Decision:
        context, problem = self.context, self.prepared.problem
        champion = context.registry.champion()
        if champion is None and self.prepared.baseline:
            self.baseline()
        elif context.deadlines:
            # Without the champion's scores there is no verdict, so they come first.
            _ = Defender(context, problem, champion).refit
        return hold_challenge(context, problem, self._trained())

    def baseline(self) -> Decision | None:
        context, problem, baseline = self.context, self.prepared.problem, self.prepared.baseline
        assert baseline is not None
        if champion := context.registry.champion():
            self.screen.say(
                f"{problem.name} already has a champion, version {champion.number}; it stays."
            )
            return None
        contender, news = install_baseline(context, problem, baseline)
        self.screen.say(news)
        return Decision(str(contender.run_id), make_board(problem, [contender]))

    def train(self) -> Decision:
        tracker, training = self.context.tracker, self._trained()
        board = make_board(self.prepared.problem, training.contenders)
        if OUTCOME_TAG not in tracker.tags(training.run_id):
            log_board(tracker, training.run_id, board)
        return Decision(training.run_id, board)

    def challenge(self) -> Decision:
        context, problem, options = self.context, self.prepared.problem, self.options
        if not options.model:
            training = load_training(context.tracker, str(self.training_run), problem)
            return hold_challenge(context, problem, training)
        pulled = Pulled(options.model, context.tracker.version_tags(options.model))
        if options.trained_on:
            dataset = self.prepared.dataset
            tags, _ = log_provenance(
                context.tracker,
                pulled,
                options.trained_on,
                dataset.target,
                dataset.group,
                problem.read,
            )
            pulled.tags = tags
        return challenge_logged(context, problem, Fitted(pulled, problem), bool(options.trained_on))

    def _trained(self) -> Training:
        prepared = self.prepared
        plan = prepared.plan
        arguments = (
            self.context,
            prepared.problem,
            prepared.candidates,
            plan.study.challengers,
            plan,
        )
        if training := earlier_training(*arguments):
            self.screen.note(
                f"These models were already trained on this data, in run {training.run_id}."
            )
        return training or train(*arguments)


def perform(verb: str, options: Options, plans: list[Plan], started: float) -> None:
    """Every study is checked before any is trained. `plans` may be empty for `challenge`."""
    screen, compute, cache = (
        Screen(options.json),
        Compute(options.jobs, options.scheduler),
        FitCache.default(),
    )
    client = connect()
    compute.check()
    runs: list[str | None] = [None] * len(plans)
    if verb == "challenge" and not (options.model and plans):
        runs, plans = _trainings(Tracker(client, ""), options, plans)
    ready = [(_checked(verb, plan), Registry(client, plan.study.name)) for plan in plans]
    links = []
    for number, (prepared, registry) in enumerate(ready):
        problem = prepared.problem
        screen.findings(problem)
        deadlines = None
        if options.time_limit:
            left = started + options.time_limit - time.monotonic()
            end = time.monotonic() + left / (len(ready) - number)
            deadlines = deadlines_for(
                end, problem, len(prepared.plan.study.learners) + len(prepared.plan.study.ensembles)
            )
        tracker = Tracker(client, problem.name)
        with screen.progress(problem.name) as progress:
            runner = Runner(compute, cache, progress)
            context = Context(
                tracker, registry, runner, options.command(verb), not options.no_promote, deadlines
            )
            decision = getattr(Steps(context, prepared, options, screen, runs[number]), verb)()
        if decision:
            screen.result(decision, runner.tally)
            links.append(f"- [{escape_markdown(problem.name)}]({link(decision.run_id)})")
            if tracker.project_run:
                tracker.log(tracker.project_run, Record(tags={DESCRIPTION: "\n".join(links)}))


def _checked(verb: str, plan: Plan) -> Prepared:
    if verb == "baseline" and plan.study.baseline is None:
        raise UserError(f"{plan.study.name} declares no baseline. Add one, or use `ensembles run`.")
    prepared = prepare(plan)
    if verb != "challenge":
        _ = prepared.candidates, prepared.baseline
    return prepared


def _trainings(
    tracker: Tracker, options: Options, plans: list[Plan]
) -> tuple[list[str | None], list[Plan]]:
    """The training runs to challenge with, and their recorded plans under today's options."""
    if options.run:
        tracker.tags(options.run)
        runs = [options.run]
    else:
        names = [plan.study.name for plan in plans] or [str(options.name)]
        runs = [latest_training(tracker, name) for name in names]
    recorded = [load_plan(tracker, run) for run in runs]
    for place, given in enumerate(plans if options.study else []):
        study = recorded[place].study.model_copy(update={"gate": given.study.gate})
        recorded[place] = replace(recorded[place], study=study)
    return list(runs), [plan.with_options(options) for plan in recorded]
