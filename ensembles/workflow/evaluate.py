"""`evaluate`: score the served models on later rows, and say whether to change the champion."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.sources import Source
from ..errors import Incomparable, UserError
from ..evaluation.fingerprints import digest
from ..evaluation.result import Result
from ..gate.verdict import Verdict
from ..promotion.advice import CHALLENGER, CHAMPION, PREVIOUS, Evaluation, advised
from ..promotion.attempts import describe_data
from ..promotion.guardrails import broken_guardrail
from ..promotion.precedent import was_displaced
from ..promotion.review import Review
from ..promotion.safeguards import breaks_callers, fails_to_reproduce, needs_new_inputs
from ..promotion.served import inputs_of, predict_rows
from ..report.screen import Screen
from ..tracking.contract import Contract, contract_of
from ..tracking.evidence import brief
from ..tracking.history import Event, latest_test
from ..tracking.isolation import without_autologging
from ..tracking.layout import RECIPE_TAG
from ..tracking.loading import LoggedModel, Unloadable
from ..tracking.model_run import latency_ms
from ..tracking.monitoring import open_series, promise_in
from ..tracking.registry import Outdated
from .batch import Batch
from .options import Options
from .workspace import Workspace, opened

Reader = Callable[[LoggedModel, Contract | None], Batch]


def evaluate_table(
    name: str, source: Source, target: str | None, accept: list[str], screen: Screen
) -> None:
    """The command: evaluate on a table, which may lack its target."""
    # A study's own metric lies beside the study, which this command is not given.
    sys.path.append(str(Path.cwd()))
    evaluation = _evaluate(
        name, lambda champion, contract: Batch.read(champion, contract, source, target), accept
    )
    for sentence in evaluation.sentences():
        screen.say(sentence)
    screen.note(f"MLflow run {evaluation.run_id}")
    screen.record(evaluation.to_dict())


@without_autologging()
def evaluate(
    name: str,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    accept: list[str] | None = None,
) -> Evaluation:
    """Score the champion, the challenger and the previous champion on rows that came later.

    Evidence adds up over calls, and no row counts twice. Nothing is trained or promoted, but a
    challenger that wins is recorded as having passed, so that `ensembles promote` takes it.

    Parameters
    ----------
    name : str
        The registered model, in MLflow's current registry.
    X : DataFrame or array-like
        The rows. Those that a model was trained on are left out of its score.
    y : array-like, optional
        Their labels, missing where they are not yet known. Without any, only the checks run.
    groups, time, sample_weight : array-like, optional
        By default, the columns of `X` that the champion's contract names.
    accept : list of str, optional
        Columns, or the target, whose change is intended.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from ensembles import challenge
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> _ = challenge(Ridge(0.1), X[:300], y[:300], name="progress", n_jobs=1)
    >>> evaluation = evaluate("progress", X, y)
    >>> evaluation.rows, round(evaluation.scores["champion"]["rmse"]), evaluation.advice
    (142, 53, 'Keep the champion.')
    """
    given = {"group": groups, "time": time, "weight": sample_weight}
    accepted = [accept] if isinstance(accept, str) else list(accept or [])
    return _evaluate(name, lambda _, contract: Batch.of(contract, X, y, given), accepted)


def _evaluate(name: str, read: Reader, accepted: list[str]) -> Evaluation:
    with opened(name, Options(), Screen(silent=True)) as workspace:
        tracker, history = workspace.tracker, workspace.registry.history()
        models, notes = _served_models(workspace)
        contract = contract_of(tracker, models[CHAMPION])
        batch = read(models[CHAMPION], contract)
        try:
            checked, scored = batch.problems(name, list(models.values()), contract, accepted)
            metric = scored.metric.name if scored else None
            promises = {role: promise_in(tracker, one, metric) for role, one in models.items()}
            with open_series(tracker) as series:
                review = Review(checked, scored, models, contract, promises, series.ledger, notes)
                evaluation = replace(review.evaluation(), run_id=series.run_id)
                evaluation = advised(_settled(workspace, history, review, evaluation))
                series.extend(
                    review.ledger_after(),
                    evaluation.figures(),
                    evaluation.sentences(),
                    batch.origin.source,
                )
        except Incomparable as error:
            raise UserError(f"The champion cannot be evaluated, as {error}.") from None
    return evaluation


def _served_models(workspace: Workspace) -> tuple[dict[str, LoggedModel], list[str]]:
    """The models by role, and a note on each that is left out because it does not load."""
    registry, champion = workspace.registry, workspace.champion()
    if champion is None:
        raise UserError(f"{registry.name!r} has no champion. Check --name, or run `ensembles run`.")
    models, notes = {CHAMPION: champion}, []
    for role, version in (CHALLENGER, registry.challenger()), (PREVIOUS, registry.previous()):
        try:
            if version and (model := workspace.pull(version)).predictor is not None:
                models[role] = model
        except Unloadable as error:
            notes.append(f"The {role} version is left out. {error}")
    return models, notes


def _settled(
    workspace: Workspace, history: list[Event], review: Review, evaluation: Evaluation
) -> Evaluation:
    """Record the challenger's win once it clears the safeguards, or its loss of an earlier pass."""
    verdict = evaluation.verdicts.get(CHALLENGER)
    if verdict is None or verdict.outcome == "inconclusive":
        return evaluation
    challenger, champion = review.models[CHALLENGER], review.models[CHAMPION]
    latest = latest_test(history, challenger.number)
    standing = latest.champion == champion.number and (latest.passed or bool(latest.new_inputs))
    if verdict.passed and evaluation.findings:
        return _with_verdict(evaluation, replace(verdict, passed=False))
    if verdict.passed and standing and latest.passed:
        return evaluation

    new_inputs = []
    if verdict.passed:
        if objection := _objection(workspace, review):
            return _with_verdict(evaluation, _blocked(verdict, objection))
        if objection := needs_new_inputs(challenger, champion):
            offered = champion.columns or []
            new_inputs = [name for name in challenger.columns or () if name not in offered]
            verdict = _blocked(verdict, objection)
    if standing != (verdict.passed or bool(new_inputs)):
        event = Event(
            "challenge",
            run_id=evaluation.run_id,
            data=describe_data(review.problem),
            key=digest(challenger.identity, champion.identity, len(history)),
            verdict=brief(verdict),
            new_inputs=new_inputs,
        )
        version = workspace.registry.version(challenger.number or 0)
        try:
            workspace.registry.conclude(
                version, event, against=champion.number, promote=False, seen=len(history)
            )
        except Outdated:
            verdict = _blocked(verdict, "the registry changed meanwhile, so evaluate again")
    return _with_verdict(evaluation, verdict)


def _objection(workspace: Workspace, review: Review) -> str | None:
    """What stands against serving the challenger in the champion's place, but for its inputs."""
    problem, rows = review.problem, review.problem.usable_rows[-1000:]
    challenger, champion = review.models[CHALLENGER], review.models[CHAMPION]
    displaced = [(workspace.pull(one), event) for one, event in workspace.registry.displaced()]
    one_row = inputs_of(problem, challenger).table.take(rows[:1]).raw()
    size = Result(
        size_bytes=challenger.size_bytes,
        latency_ms=latency_ms(challenger.predictor.predict, one_row),
    )
    ours, theirs = (model.tags.get(RECIPE_TAG, "") for model in (challenger, champion))
    return (
        was_displaced(problem, ours, displaced, theirs)
        or broken_guardrail(review.guardrails, size, review.guardrails_so_far())
        or breaks_callers(problem, challenger, champion)
        or fails_to_reproduce(problem, challenger, rows, predict_rows(problem, challenger, rows))
    )


def _blocked(verdict: Verdict, objection: str) -> Verdict:
    return replace(verdict, outcome="blocked", passed=False).adding(f"But {objection}.")


def _with_verdict(evaluation: Evaluation, verdict: Verdict) -> Evaluation:
    return replace(evaluation, verdicts=evaluation.verdicts | {CHALLENGER: verdict})
