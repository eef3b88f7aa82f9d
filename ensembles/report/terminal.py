"""What the terminal shows: progress, the leaderboard and the verdict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from ..gate.verdict import Verdict
from .records import Board
from .standings import TEST_HEADER, bar, challenger_rows, score_header, score_rows, served_note
from .text import SYNTHETIC, design_label, metric_label, one_line, shorten

OnProgress = Callable[[int, int], None]

_STYLES = {
    "Production": "yellow",
    "better": "green",
    "passed": "green",
    "worse": "red",
    "blocked": "red",
}
_REDRAW_SECONDS = 0.1
_PLAIN_LINE_SECONDS = 30


def print_result(console: Console, board: Board, verdict: Verdict | None) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(one_line(text), style), soft_wrap=True)

    console.print()
    say(f"{board.model}: {metric_label(board)}", "bold")
    say(design_label(board), "dim")
    if board.synthetic:
        say(SYNTHETIC, "yellow")
    console.print("", _table(score_header(board), score_rows(board, board.ranked())))
    if note := served_note(board, verdict):
        say(note, "dim")
    for entry in board.entries:
        if entry.error:
            say(f"{entry.name}: {shorten(entry.error, 300)}", "red")
    if verdict is None:
        return
    if tests := challenger_rows(board, verdict):
        console.print("", _table(TEST_HEADER, tests))
        say(bar(verdict), "dim")
    console.print()
    say(verdict.reason, f"bold {_STYLES.get(verdict.outcome, '')}")


def _table(header: list[str], rows: list[list[str]]) -> Table:
    """Rows of a name, a role or outcome, and numbers. Only the name gives way when narrow."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(header[0], overflow="fold")
    table.add_column(header[1], no_wrap=True)
    for title in header[2:]:
        table.add_column(title, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row), style=_STYLES.get(row[1]))
    return table


@contextmanager
def progress_bar(console: Console, label: str) -> Iterator[OnProgress]:
    """Yields `update(done, total)`. Starts no thread, so the caller is free to fork."""
    if not console.is_interactive:
        yield _plain_progress(console, one_line(label))
        return
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
        console=console,
        auto_refresh=False,
        transient=True,
        # Redirected, standard output would land on this console and forked workers would redraw.
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = progress.add_task(shorten(label, 40), total=None, left="")
    started = monotonic()
    next_redraw = 0.0

    def update(done: int, total: int) -> None:
        nonlocal next_redraw
        progress.update(task, completed=done, total=total, left=_left(started, done, total))
        if monotonic() >= next_redraw:
            progress.refresh()
            next_redraw = monotonic() + _REDRAW_SECONDS

    with progress:
        yield update


def _plain_progress(console: Console, label: str) -> OnProgress:
    """A line every half minute, which is all that a log needs."""
    started = shown = monotonic()

    def update(done: int, total: int) -> None:
        nonlocal shown
        if monotonic() - shown >= _PLAIN_LINE_SECONDS:
            shown = monotonic()
            line = f"{label}: {done}/{total} {_left(started, done, total)}"
            console.print(Text(line.rstrip()), soft_wrap=True)

    return update


def _left(started: float, done: int, total: int) -> str:
    """The time that the planned fits still need, once a run is long enough to tell."""
    elapsed = monotonic() - started
    if elapsed < 5 or not 0 < done < total:
        return ""
    seconds = elapsed * (total - done) / done
    return f"about {seconds:.0f} s left" if seconds < 90 else f"about {seconds / 60:.0f} min left"
