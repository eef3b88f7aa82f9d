"""Turning one column of raw cells into floats. Nothing here learns from the data."""

import unicodedata
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

# What pandas reads as missing: a client that used it must get the same prediction.
BLANKS = frozenset(
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "NaT"]
)
BLANK_CODE = -1.0
_TRUTH = {"true": "1", "false": "0"}


def numbers(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    codes, cells = pd.factorize(column)
    return np.array([*(_number(cell, column.name) for cell in cells), np.nan])[codes]


def dates(column: pd.Series, spelling: str | None = None) -> pd.Series:
    """Dates in the given strptime spelling or in ISO 8601, as naive UTC."""
    if column.dtype.kind == "M":
        return column if column.dt.tz is None else column.dt.tz_convert(None)
    text = column.astype("str").str.strip()
    text = text.mask(text.isin(BLANKS))
    parsed = pd.to_datetime(text, format=spelling or "ISO8601", errors="coerce", utc=True)
    if spelling and parsed.hasnans:
        parsed = parsed.fillna(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True))
    if len(unread := text[parsed.isna() & text.notna()]):
        raise ValueError(
            f"Column {column.name!r} holds {unread.iloc[0]!r}, which is not a date. "
            "Write dates as YYYY-MM-DD."
        )
    return parsed.dt.tz_convert(None)


def days(column: pd.Series) -> np.ndarray:
    return (dates(column).to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def text_codes(column: pd.Series) -> np.ndarray:
    """A hash of each cell, so that categories are numbers before any vocabulary is learnt."""
    codes, cells = pd.factorize(column.array)
    return np.array([*map(_text_code, cells.tolist()), BLANK_CODE])[codes]


def _number(cell: Any, column: object) -> float:
    text = str(cell).strip()
    try:
        return np.nan if text in BLANKS else float(_TRUTH.get(text.lower(), text))
    except ValueError:
        raise ValueError(f"Column {column!r} holds {cell!r}, which is not a number.") from None


def _text_code(cell: Any) -> float:
    # Clients turn the code 007 into 7 or 7.0 on the way here.
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = unicodedata.normalize("NFC", str(cell)).strip()
    if text in BLANKS:
        return BLANK_CODE
    if text.isdigit():
        text = text.lstrip("0")
    # Six bytes fit a float exactly.
    return float(int.from_bytes(blake2b(text.encode(), digest_size=6).digest()))
