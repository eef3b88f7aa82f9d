"""Reading a pandas column of any type as numbers, dates, durations or hashes of text.

Typed cells keep their value, and text goes through the grammar. Nothing here learns from the data.
"""

import unicodedata
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrays import Array, trimmed
from .date_cells import read_dates, read_durations
from .number_cells import read_numbers
from .spelling import DATE, DURATION, LOST_WORDS, NUMBER, Spelling, Unreadable

BLANK_CODE = -1.0
SECONDS = "s"
_PLAIN_NUMBERS, _ISO_DATES = Spelling(NUMBER), Spelling(DATE)
_SECOND = np.timedelta64(1, "s")


def numbers(column: pd.Series, spelling: Spelling = _PLAIN_NUMBERS) -> np.ndarray:
    """The cells as booleans, integers or floats. Gaps are NaN, and durations are seconds."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return without_codes(column.to_numpy(), spelling)
    column = plain(column)
    if column.dtype.kind in "iu" and not column.hasnans:
        return without_codes(np.asarray(column), spelling)
    if column.dtype.kind in "biuf":
        return without_codes(column.to_numpy(dtype=float, na_value=np.nan), spelling)
    if column.dtype.kind == "m":
        return np.asarray(column.to_numpy() / _SECOND)
    if isinstance(column.dtype, pd.StringDtype):
        text = trimmed(pa.array(column.array), spelling.gaps)
        return without_codes(numbers_in(text, spelling), spelling)
    # The marks of the training file say nothing about a cell that is already a number.
    cells = column.to_numpy(dtype=object, na_value=np.nan)
    if pd.api.types.infer_dtype(cells, skipna=False) == "integer":
        with suppress(OverflowError):
            return without_codes(cells.astype(np.int64), spelling)
    written = np.array([isinstance(cell, str) for cell in cells], bool)
    values = np.empty(len(cells))
    values[~written] = [_number(cell) for cell in cells[~written]]
    if written.any():
        text = trimmed(pa.array(cells[written], pa.string()), spelling.gaps)
        values[written] = numbers_in(text, spelling)
    return without_codes(values, spelling)


def numbers_in(text: Array, spelling: Spelling) -> np.ndarray:
    """The numbers that trimmed cells of text stand for. A column of seconds takes durations too."""
    try:
        return read_numbers(text, spelling).to_numpy(zero_copy_only=False)
    except Unreadable:
        if spelling.unit != SECONDS:
            raise
        return np.asarray(read_durations(text) / _SECOND)


def without_codes(values: np.ndarray, spelling: Spelling) -> np.ndarray:
    """The numbers with NaN in place of the column's missing-value codes."""
    if spelling.missing and (coded := np.isin(values, spelling.missing_numbers)).any():
        return np.where(coded, np.nan, values)
    return values


def dates(column: pd.Series, spelling: Spelling = _ISO_DATES) -> np.ndarray:
    """The cells as datetimes in UTC, without a zone. A period counts as its start."""
    column = plain(column)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind == "M":
        naive = isinstance(column.dtype, np.dtype)
        return np.asarray(column.array if naive else column.array.tz_convert(None))
    # A CSV reader has made a number of 01022024, and dropped its zero.
    width = len(f"{datetime(2000, 1, 1):{spelling.layout}}") if "%" in spelling.layout else 0
    return read_dates(trimmed(_as_text(column, width), spelling.gaps), spelling)


def durations(column: pd.Series) -> np.ndarray:
    """The cells as timedeltas."""
    column = plain(column)
    if column.dtype.kind == "m":
        return column.to_numpy()
    return read_durations(trimmed(_as_text(column), Spelling(DURATION).gaps))


def days(column: pd.Series) -> np.ndarray:
    """The cells as days since 1970."""
    return np.asarray((dates(column) - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def text_codes(column: pd.Series, blanks: Collection[str] = LOST_WORDS) -> np.ndarray:
    """A hash of each cell, so that categories are numbers before any vocabulary is learnt.

    Stored fingerprints of rows depend on these hashes.
    """
    try:
        codes, cells = pd.factorize(plain(column).array)
    except TypeError:  # Lists and dictionaries.
        codes, cells = pd.factorize(plain(column).map(_nested_text, na_action="ignore").array)
    return np.array([*(_text_code(cell, blanks) for cell in cells.tolist()), BLANK_CODE])[codes]


def plain(column: pd.Series) -> pd.Series:
    """The column in one of pandas's usual types, if it has an Arrow or sparse one."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return pa.array(column.array).to_pandas().set_axis(column.index).rename(column.name)
    return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column


def text_of(cell: Any) -> str:
    """A cell as trimmed text. Readers turn the code 7 into 7.0 in a column with gaps."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return unicodedata.normalize("NFC", str(cell)).strip()


def _number(cell: Any) -> float:
    if hasattr(cell, "total_seconds"):
        return float(cell.total_seconds())
    try:
        return float(cell)
    except (TypeError, ValueError):
        raise Unreadable(cell, "is not a number.") from None


def _as_text(column: pd.Series, width: int = 0) -> Array:
    """The cells as text, with zeros before any number that is narrower than `width`."""
    if isinstance(column.dtype, pd.StringDtype):
        return pa.array(column.array)
    codes, cells = pd.factorize(column)
    text = [
        text_of(cell).zfill(width if isinstance(cell, int | float) else 0)
        for cell in cells.tolist()
    ]
    return pa.array(text, pa.string()).take(pa.array(codes, mask=codes < 0))


def _nested_text(cell: Any) -> str:
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def _text_code(cell: Any, blanks: Collection[str]) -> float:
    text = text_of(cell)
    if text in blanks:
        return BLANK_CODE
    # Readers turn the code 007 into 7 on the way here.
    if text.isdigit():
        text = text.lstrip("0")
    # Six bytes fit a float exactly.
    return float(int.from_bytes(blake2b(text.encode(), digest_size=6).digest()))
