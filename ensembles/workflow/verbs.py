"""Getting studies ready, and taking each through a verb."""

import time
from dataclasses import replace

from ..errors import UserError
from ..evaluation.cache import FitCache
from ..evaluation.pools import Compute
from ..evaluation.runner import Runner
from ..report.markdown import escape_markdown
from ..tracking.connection import connect, redact
from ..tracking.registry import Registry
from ..tracking.runs import DESCRIPTION, Record, Tracker, link
from .context import Context, deadlines_for
from .options import Options, Plan
from .preparing import Prepared, prepare
from .screen import Screen
from .steps import Steps
from .stored import load_plan
from .training import latest_training


def perform(verb: str, options: Options, plans: list[Plan], started: float) -> None:
    """Every study is checked before any is trained. `plans` may be empty for `challenge`."""
    screen, cache = Screen(options.json), FitCache.default()
    compute = Compute(options.jobs, options.scheduler)
    client = connect()
    compute.check()
    runs: list[str | None] = [None] * len(plans)
    if verb == "challenge" and not (options.model and plans):
        runs, plans = _trainings(Tracker(client, ""), options, plans)
    ready = [(_checked(verb, plan), Registry(client, plan.study.name)) for plan in plans]
    links, command = [], redact(options.command(verb))
    for number, (prepared, registry) in enumerate(ready):
        problem = prepared.problem
        screen.findings(problem)
        deadlines = None
        if options.time_limit:
            left = started + options.time_limit - time.monotonic()
            end = time.monotonic() + left / (len(ready) - number)
            study = prepared.plan.study
            deadlines = deadlines_for(end, problem, len(study.learners) + len(study.ensembles))
        tracker = Tracker(client, problem.name)
        with screen.progress(problem.name) as progress:
            runner = Runner(compute, cache, progress)
            context = Context(tracker, registry, runner, command, not options.no_promote, deadlines)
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
