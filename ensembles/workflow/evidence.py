"""What a run shows of its results: the leaderboard, the tests, the chart and the report."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

from ..gate.verdict import Verdict
from ..report.chart import leaderboard_png
from ..report.markdown import render_markdown
from ..report.page import render_page
from ..report.records import Board, Report, Standing
from ..report.tables import leaderboard_csv, ttest_csv
from ..tracking.runs import DESCRIPTION, Record, Tracker

FORMAT = 1
DECISION_FILE, OUTCOME_TAG = "decision.json", "ensembles.outcome"


@dataclass(frozen=True)
class Decision:
    """The result of a verb for one model. Training alone has no verdict."""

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


def log_board(tracker: Tracker, run_id: str, board: Board, verdict: Verdict | None = None) -> None:
    summary = render_markdown(board, verdict)
    files: dict[str, str | bytes] = {
        "leaderboard.csv": leaderboard_csv(board),
        "leaderboard.png": leaderboard_png(board),
        "summary.md": summary,
    }
    tracker.log(run_id, Record(tags={DESCRIPTION: summary}, files=files))


def log_report(tracker: Tracker, run_id: str, report: Report) -> None:
    board, verdict = report.board, report.verdict
    log_board(tracker, run_id, board, verdict)
    decision = {"format": FORMAT, "board": asdict(board), "verdict": verdict.to_dict()}
    files = {
        "report.html": render_page(report),
        "ttest.csv": ttest_csv(verdict, board.synthetic),
        DECISION_FILE: json.dumps(decision),
    }
    figures = {name: getattr(verdict, name) for name in ("gain", "p", "p_adjusted")}
    metrics = {name: value for name, value in figures.items() if math.isfinite(value)}
    tracker.log(run_id, Record(metrics=metrics, tags={OUTCOME_TAG: verdict.outcome}, files=files))


def load_decision(tracker: Tracker, run_id: str) -> Decision | None:
    """None if it is gone, or in a format that this release does not know."""
    content = tracker.read(run_id, DECISION_FILE)
    if content is None or (stored := json.loads(content))["format"] > FORMAT:
        return None
    entries = [Standing(**entry) for entry in stored["board"]["entries"]]
    board = Board(**{**stored["board"], "entries": entries})
    return Decision(run_id, board, Verdict.from_dict(stored["verdict"]))
