"""Finding the header among a file's first rows, and naming the columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import UserError
from .names import fold, listed
from .spec import ReadOptions

# A row that is not blank: its line number and its cells.
Record = tuple[int, list[str]]
HEAD_ROWS = 200
# A row of nothing but these is blank, or a rule under the header.
FILLER = " \t\r\n\u00a0-"
_FIGURES = re.compile(r"[-+−]?[.,]?\d[\d.,:/ -]*(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Header:
    """A table's column names, and where they stand among the file's first records."""

    names: list[str]  # "" for a column without a name
    titles: int  # records above the table
    present: bool

    @property
    def first_row(self) -> int:
        """How many records come before the data."""
        return self.titles + self.present

    def last_line(self, head: list[Record]) -> int:
        """The line on which the last record before the data starts, or 0."""
        return head[self.first_row - 1][0] if self.first_row else 0


def is_blank(cells: Iterable[object]) -> bool:
    return not any(str(cell).strip(FILLER) for cell in cells)


def is_rule(cells: Iterable[object]) -> bool:
    """Whether a row is a drawn line. A single dash in each cell means missing values instead."""
    return is_blank(cells) and any("---" in str(cell) for cell in cells)


def has_figures(cells: list[str]) -> bool:
    return any(_FIGURES.fullmatch(cell.strip()) for cell in cells)


def find_header(head: list[Record], options: ReadOptions, table: str) -> Header:
    if not head:
        raise UserError(f"{table} is empty. Export it again, or check `skip_rows` and `sheet`.")
    rows = [[cell.strip() for cell in cells] for _, cells in head]
    headless = options.header is False or (options.header is None and bool(options.names))
    titles = 0 if options.skip_rows is not None else _count_titles(rows, headless)
    first, body = rows[titles], rows[titles + 1 :]
    width = _width(first)

    if options.names:
        # A file to predict may bring its own header, with other columns or in another order.
        if 2 * len({*map(fold, first)} & {*map(fold, options.names)}) > width:
            return Header(first, titles, True)
        width = max(map(_width, rows[titles:]))
        if not width <= len(options.names) <= max(map(len, rows[titles:])):
            raise UserError(
                f"`names` lists {len(options.names)} columns, but {table} has {width}. "
                "Give one name for each column, or add a header to the file."
            )
        present = _heads_figures(first, body) if options.header is None else options.header
        return Header(options.names, titles, present)
    if options.header is False:
        return Header([""] * len(first), titles, False)
    if options.header is None and _is_data(first, body):
        raise UserError(
            f"{table} seems to have no header: line {head[titles][0]} holds {listed(first, 4)}. "
            "Add a line of column names, or list them as `names` under `read` in a study. "
            "If that line is the header, set `header: true` there."
        )
    return Header(first, titles, True)


def name_columns(names: list[str], table: str) -> list[str]:
    """Trimmed, distinct names; a column without one is named after its position."""
    names = [
        unicodedata.normalize("NFC", name.strip()) or f"column_{number}"
        for number, name in enumerate(names, 1)
    ]
    for name, times in Counter(names).items():
        if times > 1:
            raise UserError(
                f"The header of {table} has {times} columns called {name!r}. Rename them; or, if "
                "the real header is further down, set `skip_rows` under `read` in a study."
            )
    return names


def _width(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _count_titles(rows: list[list[str]], headless: bool) -> int:
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[len(filled) * 3 // 4]
    if headless:
        # Any row could be data with gaps, so only a lone phrase counts as a title.
        titles = [n == 1 < usual and not has_figures(r) for n, r in zip(filled, rows, strict=True)]
        return titles.index(False)
    for number, cells in enumerate(rows[:-1]):
        if filled[number] >= usual:
            if not has_figures(cells) and has_figures(rows[number + 1]):
                return number
            break
    # An index column, as pandas and R write it, has no name.
    return next(n for n, cells in enumerate(rows) if 2 * filled[n] + (not cells[0]) > usual)


def _tops_of_figures(first: list[str], body: list[list[str]]) -> list[str]:
    """The cells of the first row that stand above numbers or dates."""
    tops = []
    for number, top in enumerate(first):
        below = [cells[number] for cells in body[:30] if number < len(cells) and cells[number]]
        if top and 2 * sum(has_figures([cell]) for cell in below) > len(below):
            tops.append(top)
    return tops


def _heads_figures(first: list[str], body: list[list[str]]) -> bool:
    tops = _tops_of_figures(first, body)
    return not has_figures(tops) and any(fold(top) not in ("na", "nan", "?") for top in tops)


def _is_data(first: list[str], body: list[list[str]]) -> bool:
    if tops := _tops_of_figures(first, body):
        figures = [top for top in tops if has_figures([top])]
        numbered = len(figures) > 2 and figures == [str(n) for n in range(len(figures))]
        return 2 * len(figures) > len(tops) and not numbered
    repeated = sum(any(cells[n : n + 1] == [top] for cells in body) for n, top in enumerate(first))
    return 2 * repeated > len(first)
