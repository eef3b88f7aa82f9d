"""Reporting a verdict: writing its evidence, or replaying that of an input judged before."""

from dataclasses import replace
from functools import partial

from ..evaluation.result import Result
from ..gate.verdict import Verdict
from ..promotion.outcome import with_outcome
from ..promotion.served import predict_table
from ..report.gathering import gather_board, gather_details
from ..report.records import Report
from ..studies.schema import CHAMPION
from ..tracking import evidence
from ..tracking.evidence import Decision
from ..tracking.history import Event
from .finalists import Finalists
from .workspace import Workspace


def write_evidence(finalists: Finalists, label: str, run_id: str, verdict: Verdict) -> Decision:
    """Log the report and the tables of a verdict. `label` names the opponent's row."""
    workspace, problem, refit = finalists.workspace, finalists.problem, finalists.refit
    results, name, details = {**finalists.training.results, label: refit}, verdict.challenger, None
    if name in results and (best := results[name]).folds:
        predict = partial(predict_table, workspace.load(best.uri), problem.sample.classes)
        details = gather_details(problem, name, results, predict, finalists.sample_of(name))
    if finalists.champion and verdict.comparison not in ("refit", "none"):
        # The served champion was tested, so its row shows that score. Beside a refresh, the
        # refit's folds are the retrained model's own.
        kept = refit if name == CHAMPION else Result(role="champion", run_id=refit.run_id)
        results[label] = replace(kept, served_score=verdict.champion_score)
    board = gather_board(problem, results)
    report = Report(board, verdict, details, problem.origin.findings, workspace.options.command)
    evidence.log_evidence(workspace.tracker, run_id, report)
    return Decision(run_id, board, verdict)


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
