"""Working out what each column of a table holds: numbers, booleans, dates or text."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..models.arrays import Array, count, matches, trimmed
from ..models.cells import SECONDS
from ..models.spelling import DATE, NUMBER, TEXT, Spelling
from .cells import Cells, Column
from .dates import find_dates
from .numbers import NumberReader


@dataclass
class ColumnReader:
    """Reads columns that nothing is known of. `codes` and `layouts` are the user's options."""

    table: Cells
    numbers: NumberReader
    codes: tuple[str, ...]
    layouts: dict[str, str]

    def text(self, cells: Array) -> tuple[pd.Series, Spelling]:
        """The column as text, whatever it looks like."""
        spelling = Spelling(TEXT, self.codes)
        return as_text(cells, spelling), spelling

    def read(self, name: str, cells: Array) -> tuple[pd.Series, Spelling | None]:
        """The column's values and their spelling. An empty column has no spelling."""
        if pa.types.is_dictionary(cells.type):
            return self.text(cells)
        given = self.layouts.get(name)
        if (not given or pa.types.is_temporal(cells.type)) and (typed := own_values(cells)):
            return typed
        column = Column(name, trimmed(cells, Spelling(NUMBER, self.codes).gaps), self.table)
        if column.text.null_count == len(cells):
            return pd.Series(float("nan"), index=range(len(cells))), None
        if not given:
            if numbers := self.numbers.read(column):
                return pd.Series(numbers[0]), numbers[1]
            if (flags := as_booleans(column.text)) is not None:
                return flags, Spelling(NUMBER)
        if dates := find_dates(column, given):
            return pd.Series(dates[0]), Spelling(DATE, self.codes, layout=dates[1])
        return self.text(cells)


def as_text(cells: Array, spelling: Spelling) -> pd.Series:
    """Any cells as trimmed text in one Unicode form."""
    text = trimmed(cells, spelling.gaps)
    values = text.to_pandas().astype("str")
    plain = count(pc.string_is_ascii(text)) == len(text) - text.null_count
    return values if plain else values.str.normalize("NFC").str.replace("\u00a0", " ")


def as_booleans(text: Array) -> pd.Series | None:
    """The column as booleans, or None unless every cell is true or false."""
    present = text.drop_null()
    first = present[0].as_py().lower() if len(present) else ""
    if first in ("true", "false") and count(matches(present, "(?i:true|false)")) == len(present):
        return _booleans(pc.equal(pc.utf8_lower(text), "true"))
    return None


def own_values(cells: Array) -> tuple[pd.Series, Spelling] | None:
    """The values of a column whose source already gave it a type, or None for one of text."""
    kind = cells.type
    if pa.types.is_boolean(kind):
        return _booleans(cells), Spelling(NUMBER)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us"), safe=False).to_pandas(), Spelling(DATE)
    if pa.types.is_duration(kind):
        return cells.to_pandas().dt.total_seconds(), Spelling(NUMBER, unit=SECONDS)
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return cells.cast(pa.int64()).to_pandas(), Spelling(NUMBER)
    if pa.types.is_decimal(kind) and kind.scale > 0:
        # By way of text, which rounds to the nearest float.
        return cells.cast(pa.string()).cast(pa.float64()).to_pandas(), Spelling(NUMBER)
    if pa.types.is_floating(kind):
        return cells.cast(pa.float64()).to_pandas(), Spelling(NUMBER)
    return None


def _booleans(flags: Array) -> pd.Series:
    """NumPy's booleans cannot be missing, so a column with gaps holds 1, 0 and NaN."""
    return (flags.cast(pa.float64()) if flags.null_count else flags).to_pandas()
