"""`challenge`: test challengers against the champion, and move the registry only on a win."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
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
from ..promotion.outcome import as_dry_run, to_stage, with_outcome
from ..promotion.precedent import overruled, standing_verdict, was_displaced
from ..promotion.served import respelt
from ..report.screen import Screen
from ..studies.files import validated
from ..studies.plan import Plan
from ..studies.schema import CHAMPION, CONSTANT, GateSpec, Holdout
from ..tracking import evidence
from ..tracking.contract import Contract, contract_of
from ..tracking.evidence import Decision
from ..tracking.history import Event
from ..tracking.isolation import without_autologging
from ..tracking.model_run import log_result
from ..tracking.registry import Outdated, Version
from ..tracking.training_run import Training
from . import arguments
from .challengers import enter_logged_model, recorded_plans, recorded_training
from .finalists import Finalists
from .options import Options
from .prepare import contract_for
from .reporting import replay, write_evidence
from .train import train_once
from .workspace import Workspace, for_each_study, opened

MAX_RETESTS = 20


def hold_challenge(
    workspace: Workspace, problem: Problem, gate: GateSpec, contract: Contract, training: Training
) -> Decision:
    """Decide on the training's challengers, and act. Every way to challenge comes through here."""
    for _ in range(MAX_RETESTS):
        # Somebody else's challenge got in first, so this one is tested again.
        with suppress(Outdated):
            return _challenge_once(workspace, problem, gate, contract, training)
    raise UserError(f"The champion of {problem.name!r} keeps changing. Try again later.")


def _challenge_once(
    workspace: Workspace, problem: Problem, gate: GateSpec, contract: Contract, training: Training
) -> Decision:
    tracker, registry, options = workspace.tracker, workspace.registry, workspace.options
    history, champion = registry.history(), workspace.champion()
    against = champion.number if champion else None

    # 1. An input that was judged before gets the same verdict.
    key = digest(training.key, problem.key, problem.origin.accepted, gate)
    if again := replay(workspace, standing_verdict(history, against, key), against):
        return again

    # 2. Refit the champion on the challengers' folds.
    run_id = evidence.run_for_evidence(tracker, problem, training.run_id, history)
    recipe = training.baseline or opponent(problem, champion, training.candidates.values())
    label = CHAMPION if champion or training.baseline else CONSTANT
    refit = workspace.evaluate_champion(problem, recipe)
    refit = replace(refit, role="champion" if champion else "opponent")
    refit = log_result(tracker, problem, label, recipe, refit, run_id, training.results)

    # 3. Decide. A winner is fitted on every row and its package checked only when `decide` asks.
    finalists = Finalists(workspace, problem, contract, champion, training, recipe, refit)
    data = describe_data(problem)

    def displaced(name: str) -> str | None:
        """A person's decision stands until a person or new rows change it."""
        ousted = [(workspace.pull(version), event) for version, event in registry.displaced()]
        recipe = training.results.get(name, refit).recipe
        twin = partial(finalists.is_on_other_terms, name)
        objection = was_displaced(problem, recipe, ousted, refit.recipe, twin)
        return objection or overruled(history, against, key)

    case = Case(
        problem,
        gate,
        training.challengers,
        champion,
        refit,
        objection=lambda name: displaced(name) or finalists.objection(name),
        retrain=finalists.retrain,
        contract=contract,
        inherited=contract_of(tracker, champion),
        attempt=attempt_number(history, against, data, key),
        as_logged=training.as_logged,
        stand_in="the baseline" if training.baseline else "the constant predictor",
    )
    ruling = decide(case)
    if options.dry_run:
        decision = write_evidence(finalists, label, run_id, as_dry_run(ruling.verdict))
        return evidence.announce(tracker, decision)

    # 4. Register the model that is to be staged or promoted, and write the evidence.
    verdict, version = ruling.verdict, finalists.register(to_stage(ruling.verdict))
    number = version.number if version else None
    promote = verdict.passed and not options.no_promote and number != against
    reported = with_outcome(verdict, problem.name, number, against, promote)
    decision = write_evidence(finalists, label, run_id, reported, number)

    # 5. Record the verdict. Only now do the alias and the stages move.
    def conclude(one: Verdict, version: Version | None, promote: bool, seen: int) -> None:
        brief, needs = evidence.brief(one), finalists.new_inputs.get(str(one.challenger), [])
        event = Event("challenge", None, None, run_id, data, key, brief, new_inputs=needs)
        registry.conclude(version, event, against=against, promote=promote, seen=seen)

    # Beside a refresh, a challenger that led goes to Staging, where later rows can prove it.
    also_staged = bool(promote and ruling.refresh and ruling.challenge.gain > 0)
    if also_staged:
        runner_up = finalists.register(ruling.challenge.challenger)
        conclude(ruling.challenge, runner_up, False, len(history))
    conclude(verdict, version, promote, len(history) + also_staged)
    return evidence.announce(tracker, decision)


def challenge_studies(plans: list[Plan], options: Options) -> None:
    """The command: challenge with a training run's models, or with any logged `--model`."""
    runs: dict[str, str] = {}
    if not (options.model and plans):
        runs, plans = recorded_plans(plans, options)

    def step(workspace: Workspace, plan: Plan, problem: Problem) -> Decision:
        if options.model:
            training = enter_logged_model(workspace, plan, problem)
        else:
            training = recorded_training(workspace, plan, problem, runs[problem.name])
        contract = contract_for(plan, problem)
        return hold_challenge(workspace, problem, plan.study.gate, contract, training)

    for_each_study(plans, options, step, judges=True)


@without_autologging()
def challenge(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    name: str,
    scoring: Scoring = None,
    positive: Any = None,
    costs: Mapping[Any, Mapping[Any, float]] | None = None,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    holdout: float = 0.2,
    promote: bool = True,
    dry_run: bool = False,
    alpha: float = 0.05,
    margin: float = 0.0,
    equivalence: float | None = None,
    refresh: bool = True,
    refresh_margin: float | None = None,
    guardrails: Mapping[str, Any] | None = None,
    accept: list[str] | None = None,
    allow_new_inputs: bool = False,
    n_jobs: int | None = None,
) -> Verdict:
    """Log an estimator, test it against the registered champion, and promote it if it wins.

    If it does not win and `X` has new rows, the champion is retrained instead. What is registered
    is a copy fitted on every row. Left out, `scoring`, `positive`, `costs`, `groups`, `time`,
    `sample_weight` and `guardrails` are inherited from the champion.

    Parameters
    ----------
    estimator : estimator or dict of str to estimator
        The challenger or challengers.
    X, y, scoring, positive, costs, cv, alpha, margin, equivalence, n_jobs
        As for `compare`.
    name : str
        The registered model, in MLflow's current registry.
    groups, time, sample_weight : array-like or False, optional
        As for `compare`. False drops what the champion's contract has.
    holdout : float, default=0.2
        The share of rows that is kept out of the folds. None is if `cv` lists its splits.
    promote : bool, default=True
        False leaves a winner or a refresh in Staging.
    dry_run : bool, default=False
        Give the verdict, but register nothing, spend no attempt and leave the holdout untouched.
    refresh : bool, default=True
        False never retrains the champion.
    refresh_margin : float, optional
        Demand proof that a retrained champion loses less than this.
    guardrails : dict, optional
        What a winner must not make worse, as in a study's ``gate``.
    accept : list of str, optional
        Columns, or ``"y"``, whose change in the new rows is intended.
    allow_new_inputs : bool, default=False
        Let a winner need columns that the champion does not.

    Returns
    -------
    Verdict
        Its ``promoted_version`` is set if this call changed the champion.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> verdict = challenge(Ridge(0.1), X, y, name="diabetes", n_jobs=1)
    >>> verdict.headline, verdict.promoted_version
    ('Promoted', 1)
    """
    command = arguments.call_as_text(challenge, dict(locals()))
    models = arguments.named_estimators(estimator)
    classify = arguments.are_classifiers(models)
    share = validated(Holdout, {"share": holdout}, "holdout").share
    if refusal := arguments.refuse_unrefittable(models):
        return refusal
    options = Options(
        command=command,
        jobs=n_jobs,
        no_promote=not promote,
        dry_run=dry_run,
        allow_new_inputs=allow_new_inputs,
    )
    given = {"metric": scoring, "positive": positive, "costs": costs, "guardrails": guardrails}
    given |= {"group": groups, "time": time, "weight": sample_weight}
    with opened(name, options, Screen(silent=True)) as workspace:
        workspace.restore_champion()
        champion = workspace.champion()
        y = respelt(y, champion) if classify else y
        terms = arguments.inherit(workspace.tracker, champion, given, models, X, y)
        settings = {"alpha": alpha, "margin": margin, "equivalence": equivalence}
        settings |= {"refresh": refresh, "refresh_margin": refresh_margin}
        rails = terms.pop("guardrails") or {}
        gate = validated(GateSpec, {**settings, "guardrails": rails}, "challenge")
        problem = arguments.problem_from_arrays(
            name, X, y, classify, share, cv, accept or [], **terms
        ).for_a_run(dry_run)
        check_guardrails(problem, gate.guardrails)
        stated = {term for term, value in given.items() if value is not None}
        contract = Contract.of(problem, gate, stated, terms["metric"])
        training = train_once(workspace, problem, arguments.as_candidates(models, problem))
        verdict = hold_challenge(workspace, problem, gate, contract, training).verdict
        arguments.pass_on_warnings(workspace.runner)
    assert verdict is not None
    return verdict
