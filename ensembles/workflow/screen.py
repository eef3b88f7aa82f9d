"""What the verbs print. Standard output has the results alone, and under --json only JSON."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from ..report.terminal import print_result, progress_bar
from ..report.text import SYNTHETIC, one_line

if TYPE_CHECKING:
    from ..evaluation.runner import Tally
    from .evidence import Decision
    from .problem import Problem


class Screen:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._errors = Console(stderr=True)
        self._results = self._errors if as_json else Console()

    def say(self, text: str) -> None:
        self._results.print(Text(one_line(text)), soft_wrap=True)

    def note(self, text: str) -> None:
        self._errors.print(Text(one_line(text), "dim"), soft_wrap=True)

    def record(self, record: dict[str, Any]) -> None:
        if self.as_json:
            print(json.dumps(record), flush=True)

    def findings(self, problem: "Problem") -> None:
        for finding in [SYNTHETIC] * problem.synthetic + problem.findings:
            self.say(f"{problem.name}: {finding}")

    def progress(self, name: str) -> AbstractContextManager[Callable[[int, int], None]]:
        return progress_bar(self._errors, f"{name}: fitting")

    def result(self, decision: "Decision", tally: "Tally") -> None:
        print_result(self._results, decision.board, decision.verdict)
        self.note(f"MLflow run {decision.run_id}")
        self.record({**decision.to_dict(), "fits": asdict(tally)})
