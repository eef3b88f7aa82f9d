"""Reporting a verdict: writing its evidence, or replaying that of an input judged before."""

from dataclasses import replace
from functools import partial

from ..evaluation.result import Result
from ..gate.verdict import Verdict
from ..models.decisions import threshold_of
from ..promotion.outcome import with_outcome
from ..promotion.served import predict_table
from ..report.gathering import gather_board, gather_details
from ..report.records import Report
from ..studies.schema import CHAMPION, CONSTANT
from ..tracking import evidence
from ..tracking.evidence import Decision
from ..tracking.history import Event
from ..tracking.loading import LoggedModel
from .finalists import Finalists
from .workspace import Workspace


def write_evidence(
    finalists: Finalists, label: str, run_id: str, verdict: Verdict, version: int | None = None
) -> Decision:
    """Log a verdict's report. `label` is the opponent, `version` the challenger's."""
    workspace, problem, refit = finalists.workspace, finalists.problem, finalists.refit
    results, name, details = {**finalists.training.results, label: refit}, verdict.challenger, None
    if name in results and (best := results[name]).folds:
        packaged = workspace.load(best.uri)
        predict = partial(predict_table, packaged, problem.sample.classes)
        sample, threshold = finalists.sample_of(name), threshold_of(packaged.estimator)
        details = gather_details(problem, name, results, predict, sample, threshold)
    if finalists.champion and verdict.comparison not in ("refit", "none"):
        # The served champion was tested, so its row shows that score. Beside a refresh, the
        # refit's folds are the retrained model's own.
        kept = refit if name == CHAMPION else Result(role="champion", run_id=refit.run_id)
        results[label] = replace(kept, served_score=verdict.champion_score)
    # A study's own constant learner is the constant predictor, which needs no second row.
    if label == CONSTANT and (twin := _twin(refit, finalists.training.results)):
        results[twin] = replace(results[twin], role=results.pop(label).role)
    board = gather_board(problem, results, _statuses(verdict, version, finalists.champion))
    report = Report(board, verdict, details, problem.origin.findings, workspace.options.command)
    evidence.log_evidence(workspace.tracker, run_id, report)
    # A training's own runs keep the standings of its first verdict.
    first = run_id == finalists.training.run_id
    evidence.log_standings(workspace.tracker, board, verdict, None if first else label)
    return Decision(run_id, board, verdict)


def _twin(refit: Result, results: dict[str, Result]) -> str | None:
    alike = (name for name, one in results.items() if one.role == "learner" and one.equals(refit))
    return next(alike, None)


def _statuses(
    verdict: Verdict, version: int | None, champion: LoggedModel | None
) -> dict[str, str]:
    """Where the champion's and the challenger's versions are, once the verdict is carried out."""
    promoted, statuses = verdict.promoted_version, {}
    if champion:
        statuses[CHAMPION] = (
            f"version {champion.number}, {'archived' if promoted else 'in Production'}"
        )
    if version and (promoted or verdict.challenger != CHAMPION):
        stage = "Production" if promoted else "Staging"
        statuses[str(verdict.challenger)] = f"version {version}, in {stage}"
    return statuses


def replay(workspace: Workspace, earlier: Event | None, champion: int | None) -> Decision | None:
    """The decision that the earlier challenge reached, unless it has to be reached again."""
    tracker, options = workspace.tracker, workspace.options
    decision = earlier and evidence.load_decision(tracker, str(earlier.run_id))
    if not (earlier and decision and decision.verdict) or options.dry_run:
        return None
    # A refresh may have happened only because a winner needed new inputs.
    if options.allow_new_inputs and decision.verdict.challenger == CHAMPION:
        return None
    waiting = earlier.passed and earlier.version not in (None, champion)
    if waiting and not workspace.loads(earlier.version):
        return None
    # Evidence is written first, so it may tell of a promotion that a failure then prevented.
    if not waiting and decision.verdict.promoted_version not in (None, champion):
        return None
    if not (waiting or evidence.was_announced(tracker, decision.run_id)):
        # The command that reached this verdict failed before it could report it.
        return evidence.announce(tracker, decision)
    notes = Verdict.from_dict(earlier.verdict or {}).notes
    verdict = replace(decision.verdict, notes=notes, repeated=True, promoted_version=None)
    if promote := waiting and not options.no_promote:
        workspace.registry.promote(earlier.version)
    else:
        verdict = replace(verdict, notes=["This input was judged before.", *notes])
    version = earlier.version if waiting else None
    verdict = with_outcome(verdict, tracker.name, version, champion, promote)
    return replace(decision, verdict=verdict)
