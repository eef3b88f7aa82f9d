"""`challenge`: test challengers against the champion, and move the registry only on a win."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from ..errors import UserError
from ..evaluation.choosing import Scoring
from ..evaluation.fingerprints import digest
from ..evaluation.problem import Problem
from ..gate.verdict import Verdict
from ..promotion.attempts import attempt_number, describe_data
from ..promotion.case import Case
from ..promotion.decide import decide
from ..promotion.fairness import opponent
from ..promotion.guardrails import check_guardrails
from ..promotion.outcome import with_outcome
from ..promotion.precedent import overruled, standing_verdict, was_rolled_back
from ..promotion.safeguards import breaks_callers, fails_to_reproduce, needs_new_inputs
from ..promotion.served import predict_rows, predict_table
from ..report.gathering import gather_board, gather_details
from ..report.records import Report
from ..report.screen import Screen
from ..studies.files import validated
from ..studies.plan import Plan
from ..studies.schema import CHAMPION, CONSTANT, GateSpec, Holdout
from ..tracking import evidence
from ..tracking.evidence import Decision
from ..tracking.history import Event
from ..tracking.layout import RECIPE_TAG
from ..tracking.loading import LoggedModel
from ..tracking.model_run import log_result
from ..tracking.registry import Outdated
from ..tracking.training_run import Training, load_training
from ..tracking.versions import register
from . import arguments
from .challengers import enter_logged_model, recorded_plans
from .options import Options
from .prepare import candidates_of
from .train import train_once
from .workspace import Workspace, for_each_study, opened

MAX_RETESTS = 20


def hold_challenge(
    workspace: Workspace,
    problem: Problem,
    gate: GateSpec,
    training: Training,
    as_logged: LoggedModel | None = None,
) -> Decision:
    """Decide on the training's challengers, and act. Every way to challenge comes through here."""
    for _ in range(MAX_RETESTS):
        # Somebody else's challenge got in first, so this one is tested again.
        with suppress(Outdated):
            return _challenge_once(workspace, problem, gate, training, as_logged)
    raise UserError(f"The champion of {problem.name!r} keeps changing. Try again later.")


def _challenge_once(
    workspace: Workspace,
    problem: Problem,
    gate: GateSpec,
    training: Training,
    as_logged: LoggedModel | None,
) -> Decision:
    tracker, registry, challengers = workspace.tracker, workspace.registry, training.challengers
    history, standing = registry.history(), registry.champion()
    against = standing.number if standing else None
    entrants = sorted((name, one.fingerprint, one.error) for name, one in challengers.items())
    key, data = digest(entrants, problem.key, gate), describe_data(problem)
    if (earlier := standing_verdict(history, against, key)) and (
        again := _replay(workspace, earlier, against)
    ):
        return again

    # 1. Refit the champion, and decide.
    champion = workspace.pull(standing) if standing else None
    recipe = opponent(problem, champion)
    refit = workspace.evaluate_champion(problem, recipe)
    packaged = cache(lambda name: as_logged or LoggedModel(challengers[name].uri))

    def objection(name: str) -> str | None:
        winner, own_recipe = challengers[name], champion and champion.tags.get(RECIPE_TAG)
        rows = problem.folds.checked
        judged = winner.holdout or predict_rows(problem, packaged(name), rows)
        return (
            was_rolled_back(winner, registry.rolled_back(), own_recipe)
            or overruled(history, against, key)
            or (champion and needs_new_inputs(packaged(name), champion))
            or (champion and breaks_callers(problem, packaged(name), champion))
            or fails_to_reproduce(problem, packaged(name), rows, judged)
        )

    attempt = attempt_number(history, against, data, key)
    case = Case(problem, gate, challengers, champion, refit, objection, attempt, as_logged)
    verdict = decide(case)

    # 2. Register the best challenger, which changes no stage yet.
    name, version, details = str(verdict.challenger), None, None
    if name in challengers and not challengers[name].error:
        version = register(registry, problem, name, challengers[name], as_logged)
    number = version.number if version else None
    promote = verdict.passed and not workspace.options.no_promote and number != against
    reported = with_outcome(verdict, number, against, promote)

    # 3. Write the evidence.
    run_id = evidence.run_for_evidence(tracker, problem, training.run_id, history)
    label = CHAMPION if champion else CONSTANT
    results = training.results | {label: log_result(tracker, problem, label, recipe, refit, run_id)}
    if version and not as_logged:
        predict = partial(predict_table, packaged(name), problem.sample.classes)
        details = gather_details(problem, name, results, predict)
    board = gather_board(problem, results)
    findings, command = problem.origin.findings, workspace.options.command
    evidence.log_evidence(tracker, run_id, Report(board, reported, details, findings, command))

    # 4. Record the verdict, and move the stages.
    event = Event("challenge", run_id=run_id, data=data, key=key, verdict=evidence.brief(verdict))
    registry.conclude(version, event, against=against, promote=promote, seen=len(history))
    return evidence.announce(tracker, Decision(run_id, board, reported))


def _replay(workspace: Workspace, earlier: Event, champion: int | None) -> Decision | None:
    """The decision that this very input got before, unless its evidence or its model is lost."""
    tracker, registry, run_id = workspace.tracker, workspace.registry, str(earlier.run_id)
    decision = evidence.load_decision(tracker, run_id)
    if decision is None or decision.verdict is None:
        return None
    if not evidence.was_announced(tracker, run_id):
        # The command that reached this verdict failed before it could report it.
        return evidence.announce(tracker, decision)
    notes = Verdict.from_dict(earlier.verdict or {}).notes
    verdict = replace(decision.verdict, notes=notes, repeated=True, promoted_version=None)
    if earlier.passed and earlier.version not in (None, champion):
        if not workspace.loads(earlier.version):
            return None
        promote = not workspace.options.no_promote
        if promote:
            registry.promote(earlier.version)
        return replace(decision, verdict=with_outcome(verdict, earlier.version, champion, promote))
    verdict = verdict.adding("This input was judged before, so nothing changed.")
    return replace(decision, verdict=with_outcome(verdict, None, champion, promote=False))


def challenge_studies(plans: list[Plan], options: Options) -> None:
    """The command: challenge with a training run's models, or with any logged `--model`."""
    runs = {}
    if not (options.model and plans):
        runs, plans = recorded_plans(plans, options)

    def step(workspace: Workspace, plan: Plan, problem: Problem) -> Decision:
        if options.model:
            training, as_logged = enter_logged_model(workspace, plan, problem)
            return hold_challenge(workspace, problem, plan.study.gate, training, as_logged)
        stored = load_training(workspace.tracker, runs[problem.name], problem)
        training = stored or train_once(workspace, problem, candidates_of(plan, problem), plan)
        return hold_challenge(workspace, problem, plan.study.gate, training)

    for_each_study(plans, options, step)


def challenge(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    name: str,
    scoring: Scoring = None,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    holdout: float = 0.2,
    promote: bool = True,
    alpha: float = 0.05,
    margin: float = 0.0,
    equivalence: float | None = None,
    refresh_margin: float | None = None,
    guardrails: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Verdict:
    """Log an estimator, test it against the registered champion, and promote it if it wins."""
    models = arguments.named_estimators(estimator)
    classify = arguments.are_classifiers(models)
    settings = {"alpha": alpha, "margin": margin, "equivalence": equivalence}
    settings |= {"refresh_margin": refresh_margin, "guardrails": guardrails or {}}
    gate = validated(GateSpec, settings, "challenge")
    if refusal := arguments.refuse_unrefittable(models):
        return refusal
    command = f"ensembles.challenge(estimator, X, y, name={name!r})"
    options = Options(command=command, jobs=n_jobs, no_promote=not promote)
    with opened(name, options, Screen(silent=True)) as workspace:
        champion = workspace.champion()
        problem = arguments.problem_from_arrays(
            name,
            X,
            y,
            classify,
            holdout=validated(Holdout, {"share": holdout}, "holdout").share,
            scoring=scoring or arguments.default_scoring(models, champion and champion.predictor),
            cv=cv,
            groups=groups,
            time=time,
            sample_weight=sample_weight,
        )
        check_guardrails(problem, gate.guardrails)
        training = train_once(workspace, problem, arguments.as_candidates(models, problem))
        verdict = hold_challenge(workspace, problem, gate, training).verdict
    assert verdict is not None
    return verdict
