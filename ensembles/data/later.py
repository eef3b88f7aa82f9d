"""Reading a later table, such as one to predict, as the training table was spelt.

Each cell goes through the grammar that the served model uses. A file can also prove that it has
another decimal mark or order of dates than the training file had, which a lone request cannot.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..models import cells as grammar
from ..models.arrays import Array, count, is_text, sample, trimmed
from ..models.date_cells import read_dates, read_durations
from ..models.number_cells import OTHER_MARK, doubtful
from ..models.spelling import DATE, DURATION, NUMBER, TEXT, Spelling, Unreadable
from .cells import Cells, Column
from .columns import as_booleans, as_text, own_values
from .dates import find_dates
from .numbers import proven_decimal, shared_unit


@dataclass
class LaterReader:
    """Reads the chunks of one table in turn. `spelling` takes in what the table proves."""

    spelling: dict[str, Spelling]
    # The decimal mark that the latest chunk proves for each column, by its own cells or others'.
    _proven: dict[str, str] = field(default_factory=dict)
    # Columns in which cells that could mean two things have been read, so that it is too late to
    # change their spelling.
    _settled: set[str] = field(default_factory=set)

    def start(self, chunk: Cells) -> None:
        """Look for proof of the decimal marks, before the chunk's columns are read."""
        samples = {
            name: sample(cells)
            for name, cells in chunk.columns.items()
            if name in self.spelling and self.spelling[name].kind == NUMBER and is_text(cells)
        }
        self._proven = {}
        if all(
            self.spelling[name].decimal == "." and not count(pc.match_substring(text, ","))
            for name, text in samples.items()
        ):
            return
        shown: dict[str, set[str]] = defaultdict(set)
        for name, cells in samples.items():
            if mark := proven_decimal([trimmed(cells, self.spelling[name].gaps)]):
                self._proven[name] = mark
                shown[self.spelling[name].decimal].add(mark)
        # Semicolons are the sign of a file that still has its decimal commas.
        if chunk.form.get("separator") == ";" and not shown[","]:
            shown[","].add(",")
        for name in samples.keys() - self._proven.keys():
            if len(marks := shown[self.spelling[name].decimal]) == 1:
                self._proven[name] = min(marks)

    def read(self, name: str, cells: Array, chunk: Cells) -> pd.Series:
        """One column of the chunk, or an error that says where a cell is not certain."""
        spelling = self.spelling[name]
        if spelling.kind == TEXT:
            return as_text(cells, spelling)
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if spelling.kind == DURATION and pa.types.is_duration(cells.type):
            return cells.to_pandas()
        if (typed := own_values(cells)) and typed[1].kind == spelling.kind:
            if spelling.unit == "%" and chunk.form["format"] == "workbook":
                _refuse_fractions(typed[0], Column(name, trimmed(cells, ()), chunk))
            return without_codes(typed[0], spelling)
        column = Column(name, trimmed(cells, spelling.gaps), chunk)
        try:
            if spelling.kind == NUMBER:
                return without_codes(self._numbers(column), spelling)
            return pd.Series(
                self._dates(column) if spelling.kind == DATE else read_durations(column.text)
            )
        except Unreadable as fault:
            column.refuse(pc.equal(column.text, fault.cell), fault.problem)

    def _numbers(self, column: Column) -> pd.Series:
        name, text = column.name, column.text
        if (flags := as_booleans(text)) is not None:
            return flags
        spelling = self.spelling[name]
        if spelling.unit is None and text.null_count < len(text):
            spelling = replace(spelling, unit=shared_unit(sample(text.drop_null())))
        if mark := self._proven.get(name):
            if mark != spelling.decimal and name in self._settled:
                column.refuse(
                    pc.match_substring_regex(text, r"\d"),
                    f"starts rows with the decimal mark {mark!r}, but the rows above were read "
                    f"with {spelling.decimal!r}. Write all the numbers alike.",
                )
            spelling = replace(spelling, decimal=mark, thousands=OTHER_MARK[mark])
        elif spelling.thousands == "." and column.table.form["format"] != "text":
            # A typed source writes 8.883 for a number among words.
            spelling = replace(spelling, thousands=None)
        self.spelling[name] = spelling
        if name not in self._settled and count(doubtful(text, ".,")):
            self._settled.add(name)
        return pd.Series(grammar.numbers_in(text, spelling))

    def _dates(self, column: Column) -> np.ndarray:
        name, spelling = column.name, self.spelling[column.name]
        try:
            dates = read_dates(column.text, spelling)
        except Unreadable:
            if name in self._settled or not (found := find_dates(column)):
                raise
            dates, self.spelling[name] = found[0], replace(spelling, layout=found[1])
        if not np.isnat(dates).all():
            self._settled.add(name)
        return dates


def without_codes(values: pd.Series, spelling: Spelling) -> pd.Series:
    """The column with NaN in place of its missing-value codes, if it holds numbers."""
    if spelling.missing and values.dtype.kind in "if":
        return pd.Series(grammar.without_codes(values.to_numpy(), spelling))
    return values


def _refuse_fractions(values: pd.Series, column: Column) -> None:
    """A workbook holds a cell that shows 84% as 0.84, and does not say so."""
    if 0 < values[values != 0].abs().median() <= 1:
        column.refuse(
            pa.array(values.abs() > 0),
            "looks like a cell in percent format, but the training table wrote 84% as text, "
            "which is read as 84. Save the sheet as CSV.",
        )
