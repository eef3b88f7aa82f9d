"""What the verbs print. Standard output has the results alone, and under --json only JSON."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from ..gate.verdict import Verdict
from .records import Board
from .terminal import print_result, progress_bar
from .text import SYNTHETIC, one_line

if TYPE_CHECKING:
    from ..evaluation.problem import Problem


class Screen:
    """The terminal. The Python functions use a `silent` one."""

    def __init__(self, as_json: bool = False, silent: bool = False) -> None:
        self.as_json, self.silent = as_json, silent
        self._errors = Console(stderr=True, quiet=silent)
        self._results = self._errors if as_json else Console(quiet=silent)

    def say(self, text: str) -> None:
        self._results.print(Text(one_line(text)), soft_wrap=True)

    def note(self, text: str) -> None:
        self._errors.print(Text(one_line(text), "dim"), soft_wrap=True)

    def record(self, record: dict[str, Any]) -> None:
        if self.as_json:
            print(json.dumps(record), flush=True)

    def findings(self, problem: "Problem") -> None:
        for finding in [SYNTHETIC] * problem.origin.synthetic + problem.origin.findings:
            self.say(f"{problem.name}: {finding}")

    def progress(self, name: str) -> AbstractContextManager[Callable[[int, int], None]]:
        return progress_bar(self._errors, f"{name}: fitting")

    def result(self, board: Board, verdict: Verdict | None, run_id: str) -> None:
        print_result(self._results, board, verdict)
        self.note(f"MLflow run {run_id}")
