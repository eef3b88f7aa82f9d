"""Giving each column its type: numbers, booleans, dates or text."""

from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from . import missing
from .cells import Cells, Column, count, is_text, matches, sample, without
from .dates import read_dates
from .numbers import NumberReader


def trimmed(cells: pa.ChunkedArray, blanks: list[str]) -> pa.ChunkedArray:
    """Any cells as text without surrounding space, with null for the `blanks`."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if not is_text(cells):
        cells = cells.cast(pa.string())
    text = pc.utf8_trim_whitespace(cells)
    return without(text, pc.is_in(text, pa.array(blanks, text.type)))


@dataclass
class ColumnReader:
    """Reads one file's columns, and notes the date formats that it met."""

    table: Cells
    numbers: NumberReader
    codes: list[str]
    given_dates: dict[str, str]
    earlier_dates: dict[str, str]
    dates: dict[str, str] = field(default_factory=dict)

    def as_text(self, cells: pa.ChunkedArray) -> pd.Series:
        text = trimmed(cells, missing.BLANKS + self.codes)
        values = text.to_pandas().astype("str")
        plain = count(pc.string_is_ascii(text)) == len(text) - text.null_count
        return values if plain else values.str.normalize("NFC").str.replace("\u00a0", " ")

    def read(self, name: str, cells: pa.ChunkedArray) -> pd.Series:
        if pa.types.is_dictionary(cells.type):
            return self.as_text(cells)
        if name not in self.given_dates or pa.types.is_temporal(cells.type):
            values = _typed(cells)
            if values is not None:
                return values
        column = Column(
            name, trimmed(cells, missing.BLANKS + missing.WORDS + self.codes), self.table
        )
        text = column.text
        if text.null_count == len(text):
            return pd.Series(float("nan"), index=range(len(text)))
        if name not in self.given_dates:
            if (numbers := self.numbers.read(column)) is not None:
                return pd.Series(numbers)
            if all(pc.all(matches(t, "(?i:true|false)")).as_py() for t in (sample(text), text)):
                return _booleans(pc.equal(pc.utf8_lower(text), "true"))
        found = read_dates(column, self.given_dates.get(name), self.earlier_dates.get(name))
        if found is None:
            return self.as_text(cells)
        dates, self.dates[name] = found
        return dates


def _typed(cells: pa.ChunkedArray) -> pd.Series | None:
    """The values of a column whose source already gave it a type."""
    kind = cells.type
    if pa.types.is_boolean(kind):
        return _booleans(cells)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cells.cast(pa.timestamp("us"), safe=False).to_pandas()
    if pa.types.is_duration(kind):
        return cells.to_pandas().dt.total_seconds()
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return cells.cast(pa.int64()).to_pandas()
    if pa.types.is_floating(kind):
        return cells.cast(pa.float64()).to_pandas()
    return None


def _booleans(flags: pa.ChunkedArray) -> pd.Series:
    """NumPy's booleans cannot be missing, so a column with gaps holds 1, 0 and NaN."""
    return (flags.cast(pa.float64()) if flags.null_count else flags).to_pandas()
