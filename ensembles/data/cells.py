"""A table's cells as they were saved, before any text is taken for a number or a date."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import UserError
from ..models.arrays import Array


@dataclass(frozen=True)
class Cells:
    """The columns of a table, or of one chunk of it, as Arrow arrays."""

    name: str
    columns: dict[str, pa.ChunkedArray]
    # Says where a row is in the source, such as "line 7". Only errors call it, so it may be slow.
    place: Callable[[int], str]
    # What was found out about the file: the fields of a Reading.
    form: dict = field(default_factory=dict)
    # The first row of a text file with its spaces, from which the names were trimmed.
    headings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    """One column's text, trimmed, with null for missing cells."""

    name: str
    text: Array
    table: Cells

    def refuse(self, faulty: Array, problem: str) -> NoReturn:
        """Stop at the first faulty cell, and say where it is."""
        row = pc.index(faulty, True).as_py()
        raise UserError(
            f"{self.table.name}, {self.table.place(row)}: "
            f"{self.text[row].as_py()[:60]!r} in column {self.name!r} {problem}"
        )

    def refuse_strays(self, strays: Array, kind: str) -> NoReturn:
        """Stop at the first cell that is not of the column's kind."""
        self.refuse(
            strays,
            f"is not a {kind} like the rest. Correct it, or delete the row if it holds units or "
            "totals. Or, under `read` in a study, add the value to `missing` or the column to "
            "`text`.",
        )
