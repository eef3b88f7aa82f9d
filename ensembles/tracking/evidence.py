"""What a run shows of its results: the leaderboard, the tests, the chart and the report."""

import json
import math
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..evaluation.problem import Problem
from ..gate.verdict import Verdict
from ..report.chart import leaderboard_png
from ..report.markdown import render_markdown
from ..report.page import render_page
from ..report.records import Board, Report, Standing
from ..report.tables import leaderboard_csv, ttest_csv
from .history import Event
from .layout import DECISION_FILE, DESCRIPTION, OUTCOME_TAG, REPORT_FILE, TRAINING_RUN_TAG
from .parameters import study_parameters
from .runs import Record, Tracker

FORMAT = 1


@dataclass(frozen=True)
class Decision:
    """The result of a verb for one registered model. Training alone has no verdict."""

    run_id: str
    board: Board
    verdict: Verdict | None = None

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON, as `--json` prints it."""
        board = asdict(self.board)
        entries = board.pop("entries")
        verdict = self.verdict and self.verdict.to_dict()
        record = {**board, "run_id": self.run_id, "leaderboard": entries, "verdict": verdict}
        return dict(json.loads(json.dumps(record), parse_constant=lambda _: None))


def log_board(tracker: Tracker, run_id: str, board: Board) -> None:
    """Show a leaderboard that has no verdict yet. Evidence is never overwritten."""
    if not holds_evidence(tracker, run_id):
        files = _board_files(board, None)
        tracker.log(
            run_id,
            Record(metrics=_best(board), tags={DESCRIPTION: str(files["summary.md"])}, files=files),
        )
        log_standings(tracker, board, None)


def log_standings(
    tracker: Tracker, board: Board, verdict: Verdict | None, only: str | None = None
) -> None:
    """Give each model's run, or `only` one's, its rank and its gain over the opponent."""
    tested = {test.name: test.gain for test in verdict.tests} if verdict else {}
    sign, opponent = 1 if board.higher_is_better else -1, board.opponent
    for rank, entry in enumerate(board.ranked(), 1):
        if entry.scored and entry.run_id and only in (None, entry.name):
            metrics: dict[str, float] = {"rank": rank}
            if opponent and opponent.scored:
                lead = sign * (entry.mean - opponent.mean)
                metrics["gain"] = lead if entry is opponent else tested.get(entry.name, lead)
            tracker.log(entry.run_id, Record(metrics=metrics))


def run_for_evidence(
    tracker: Tracker, problem: Problem, training_run: str, history: list[Event]
) -> str:
    """The training's parent run, or a new one if that is the evidence of an earlier verdict."""
    cited = any(event.run_id == training_run for event in history)
    if not (cited or holds_evidence(tracker, training_run)):
        return training_run
    with tracker.run(f"{problem.name} challenge", problem) as run_id:
        tracker.log(
            run_id, Record(study_parameters(problem), tags={TRAINING_RUN_TAG: training_run})
        )
    return run_id


def brief(verdict: Verdict) -> dict[str, Any]:
    """What the history keeps of a verdict."""
    record = replace(verdict, headline="").to_dict()
    return {key: value for key, value in record.items() if key not in ("tests", "notes")}


def log_evidence(tracker: Tracker, run_id: str, report: Report) -> None:
    """Write a verdict's files. This comes before the registry hears of the verdict."""
    board, verdict = report.board, report.verdict
    decision = {"format": FORMAT, "board": asdict(board), "verdict": verdict.to_dict()}
    files = _board_files(board, verdict) | {
        REPORT_FILE: render_page(report),
        "ttest.csv": ttest_csv(verdict, board.synthetic),
        DECISION_FILE: json.dumps(decision),
    }
    figures = {name: getattr(verdict, name) for name in ("gain", "p", "p_adjusted")}
    metrics = {name: value for name, value in figures.items() if math.isfinite(value)}
    tracker.log(run_id, Record(metrics=_best(board) | metrics, files=files))


def announce(tracker: Tracker, decision: Decision) -> Decision:
    """Put the verdict in the run's description and tags, once the registry has it too."""
    assert decision.verdict is not None
    summary = render_markdown(decision.board, decision.verdict)
    # Right after the headline, because the UI folds a description after its first lines.
    link = f"[Open the report]({tracker.report_link(decision.run_id)})."
    summary = summary.replace(".** ", f".** {link} ", 1)
    tags = {DESCRIPTION: summary, OUTCOME_TAG: decision.verdict.outcome}
    tracker.log(decision.run_id, Record(tags=tags))
    return decision


def was_announced(tracker: Tracker, run_id: str) -> bool:
    return OUTCOME_TAG in (tracker.tags(run_id) or {})


def holds_evidence(tracker: Tracker, run_id: str) -> bool:
    return tracker.read(run_id, DECISION_FILE) is not None


def load_decision(tracker: Tracker, run_id: str) -> Decision | None:
    """The run's decision, or None if it is gone or in a format that this release does not know."""
    content = tracker.read(run_id, DECISION_FILE)
    if content is None or (stored := json.loads(content))["format"] > FORMAT:
        return None
    entries = [Standing(**entry) for entry in stored["board"]["entries"]]
    board = Board(**{**stored["board"], "entries": entries})
    return Decision(run_id, board, Verdict.from_dict(stored["verdict"]))


def _best(board: Board) -> dict[str, float]:
    """The best mean, under its models' key. The UI compares runs only on metrics that all have."""
    best = next(iter(board.ranked()), None)
    return {f"cv_mean_{board.metric}": best.mean if best else math.nan}


def _board_files(board: Board, verdict: Verdict | None) -> dict[str, str | bytes]:
    return {
        "leaderboard.csv": leaderboard_csv(board),
        "leaderboard.png": leaderboard_png(board),
        "summary.md": render_markdown(board, verdict),
    }
