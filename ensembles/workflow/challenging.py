"""`challenge`: hold the contest, record it, and move the registry only on a win."""

from contextlib import suppress
from dataclasses import replace

from ..errors import UserError
from ..evaluation.fingerprints import digest
from ..gate.verdict import Verdict
from ..report.records import Report
from ..tracking.history import Event
from ..tracking.registry import Outdated
from ..tracking.runs import Record
from .attempts import attempt_number, describe_data, earlier_attempt
from .contenders import Contender, make_board
from .contest import Contest
from .context import Context
from .defender import Defender
from .details import gather_details
from .evidence import OUTCOME_TAG, Decision, load_decision, log_report
from .fitted import Fitted
from .problem import Problem
from .recording import record_model, synthetic_tag
from .stored import Training
from .training import register

MAX_RETESTS = 20


def hold_challenge(
    context: Context, problem: Problem, training: Training, fitted: Fitted | None = None
) -> Decision:
    """`fitted` is the one challenger, where it is a logged model that must not be refitted."""
    for _ in range(MAX_RETESTS):
        # Somebody else's challenge got in first, so this one is tested again.
        with suppress(Outdated):
            return _challenge(context, problem, training, fitted)
    raise UserError(f"The champion of {problem.name!r} keeps changing. Try again later.")


def _challenge(
    context: Context, problem: Problem, training: Training, fitted: Fitted | None
) -> Decision:
    registry = context.registry
    history, champion = registry.history(), registry.champion()
    against = champion.number if champion else None
    entrants = sorted(
        (n, one.fingerprint, one.result.error) for n, one in training.challengers.items()
    )
    seen = fitted.pulled.provenance if fitted else None
    inputs = problem.data[1], problem.folds.digest, problem.metric_digest, problem.gate
    key = digest(entrants, *inputs, *((seen.rows, *seen.keys.values()) if seen else ()))
    rolled_back = registry.rolled_back() if any(e.kind == "rollback" for e in history) else []
    earlier = earlier_attempt(history, against, key)
    banned = [version.number for version in rolled_back]
    if earlier and earlier.version not in banned and (again := _repeat(context, earlier, against)):
        return again

    data = describe_data(problem)
    defender = Defender(context, problem, champion)
    attempt = attempt_number(history, against, data, key)
    packaged = dict.fromkeys(training.challengers, fitted) if fitted else {}
    contest = Contest(problem, training.challengers, defender, attempt, rolled_back, packaged)
    verdict = contest.decide()
    best = training.challengers.get(str(verdict.challenger))
    version = None
    if best and not best.result.error:
        version = register(context, problem, best, fitted.pulled if fitted else None)
    run_id = _evidence_run(context, problem, training)
    recorded = {name: value for name, value in verdict.to_dict().items() if name != "tests"}
    event = Event("challenge", run_id=run_id, data=data, key=key, verdict=recorded)
    promote = verdict.passed and context.promote and version is not None and version != champion
    registry.conclude(version, event, against=against, promote=promote, seen=len(history))
    verdict = _with_change(verdict, version.number if version else None, against, promote)
    return _report(context, contest, training, verdict, run_id)


def _repeat(context: Context, earlier: Event, champion: int | None) -> Decision | None:
    """The verdict that this very input got before."""
    decision = load_decision(context.tracker, str(earlier.run_id))
    if decision is None or decision.verdict is None:
        return None
    reason = (earlier.verdict or {})["reason"]
    verdict = replace(decision.verdict, notes=[reason], repeated=True, promoted_version=None)
    if earlier.version and earlier.passed and context.promote and earlier.version != champion:
        context.registry.promote(earlier.version)
        verdict = _with_change(verdict, earlier.version, champion, promoted=True)
    else:
        standing = f"version {champion} is the champion" if champion else "there is no champion"
        verdict = verdict.adding(f"this input was judged before, so nothing changed and {standing}")
    return replace(decision, verdict=verdict)


def _with_change(
    verdict: Verdict, version: int | None, champion: int | None, promoted: bool
) -> Verdict:
    stays = f"version {champion} stays in Production" if champion else "nothing is in Production"
    if not (champion or verdict.passed):
        stays += " (a study's `baseline` or `ensembles promote --force` sets a champion regardless)"
    if version is None or version == champion:
        change = stays
    elif promoted:
        change = f"it is now version {version}, in Production"
        change += f", and version {champion} is archived" if champion else ""
        verdict = replace(verdict, promoted_version=version)
    else:
        waiting = ", awaiting `ensembles promote`," if verdict.passed else ""
        change = f"{verdict.challenger} is version {version} in Staging{waiting} and {stays}"
    return verdict.adding(change)


def _evidence_run(context: Context, problem: Problem, training: Training) -> str:
    """The training's parent run, unless that already holds the evidence of an earlier challenge."""
    if OUTCOME_TAG not in context.tracker.tags(training.run_id):
        return training.run_id
    with context.tracker.run(f"{problem.name} challenge", problem.data) as run_id:
        tags = {"ensembles.training_run": training.run_id, **synthetic_tag(problem)}
        context.tracker.log(run_id, Record(tags=tags))
    return run_id


def _report(
    context: Context, contest: Contest, training: Training, verdict: Verdict, run_id: str
) -> Decision:
    problem, defender = contest.problem, contest.defender
    champion: Contender = record_model(
        context.tracker,
        problem,
        defender.name,
        "champion",
        defender.candidate,
        defender.refit,
        run_id,
    )
    board = make_board(problem, [*training.contenders, champion])
    best, details = training.challengers.get(str(verdict.challenger)), None
    if best and not best.result.error:
        details = gather_details(problem, best, contest.package(best.name), training.contenders)
    log_report(
        context.tracker, run_id, Report(board, verdict, details, problem.findings, context.command)
    )
    return Decision(run_id, board, verdict)
