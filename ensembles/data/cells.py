"""A table's cells as they were saved, before any text is taken for a number or a date."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import UserError


@dataclass(frozen=True)
class Cells:
    name: str
    columns: dict[str, pa.ChunkedArray]
    # Says where a row is in the source, such as "line 7". Only errors call it, so it may be slow.
    place: Callable[[int], str]
    # What was found out about the file: the fields of a Reading.
    form: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Column:
    """One column's text, trimmed, with null for missing cells."""

    name: str
    text: pa.ChunkedArray
    table: Cells

    def refuse(self, faulty: pa.ChunkedArray, problem: str) -> NoReturn:
        """Stop at the first faulty cell."""
        row = pc.index(faulty, True).as_py()
        raise UserError(
            f"{self.table.name}, {self.table.place(row)}: "
            f"{self.text[row].as_py()[:60]!r} in column {self.name!r} {problem}"
        )

    def refuse_strays(self, strays: pa.ChunkedArray, kind: str) -> NoReturn:
        self.refuse(
            strays,
            f"is not a {kind} like the rest. Correct it, or delete the row if it holds units or "
            "totals. Or, under `read` in a study, add the value to `missing` or the column to "
            "`text`.",
        )


def is_text(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def matches(text: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Whether each whole cell matches; null stays null."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def count(flags: pa.ChunkedArray) -> int:
    return pc.sum(flags).as_py() or 0


def without(text: pa.ChunkedArray, unwanted: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells, with null in place of the unwanted ones."""
    return pc.if_else(unwanted, None, text) if count(unwanted) else text


def sample(text: pa.ChunkedArray, size: int = 500) -> pa.ChunkedArray:
    """Cells from all along the column. Slices, because `take` would copy the whole column."""
    if len(text) <= size:
        return text
    starts = np.linspace(0, len(text) - size // 10, 10).astype(int)
    runs = [chunk for start in starts for chunk in text.slice(start, size // 10).chunks]
    return pa.chunked_array([pa.concat_arrays(runs)])
