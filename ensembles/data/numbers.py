"""Reading numbers from text, whichever way they are punctuated."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Column, count, matches, sample, without

_OTHER = {".": ",", ",": "."}
_GAPS = " \u00a0\u202f\u2009'\u2019"
# 1,234 is a little over one in some countries and over a thousand in others.
_AMBIGUOUS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_UNIT = re.compile(
    r"[-+−(]?(?P<before>[$€£¥₹] ?)?[-+−]?[\d.,' \u00a0\u202f]*\d\)?"
    r"(?P<after>\s?(?:[%$€£¥₹]|°[CF]?|[kmc][gml])|\s[^\W\d][^\s\d]{0,7})?"
)
# A column of 0, 1, 2 and "3+" is a set of categories.
_FEW_CATEGORIES = 12


def _grammar(decimal: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[decimal]}{_GAPS}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    digits = rf"(?:\d+|{grouped}{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


_NUMBER = {decimal: _grammar(decimal) for decimal in _OTHER}
_ANY_NUMBER = "|".join(_NUMBER.values())


def proven_decimal(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """The decimal mark, if the columns of numbers have cells that only one mark explains."""
    proven = set()
    for text in columns:
        if not count(pc.match_substring_regex(text, r"[.,]\d")):
            continue
        point, comma = (matches(text, _NUMBER[mark]) for mark in ".,")
        if 2 * count(pc.or_(point, comma)) > len(text) - text.null_count:
            votes = {".": count(pc.and_not(point, comma)), ",": count(pc.and_not(comma, point))}
            if any(votes.values()):
                proven.add(max(votes, key=votes.__getitem__))
    return proven.pop() if len(proven) == 1 else None


@dataclass
class NumberReader:
    """Reads one file's columns, and notes the marks that it met."""

    decimal: str | None
    # Whether the user gave the decimal mark, so that no column may use the other.
    fixed: bool
    # The decimal mark to assume when a cell such as 1,234 is all there is, by that cell's mark.
    assumed: dict[str, str]
    grouping: bool = True
    thousands: str | None = None
    units: dict[str, str] = field(default_factory=dict)

    def read(self, column: Column) -> np.ndarray | None:
        """The column as numbers, or None if it is a column of text."""
        text = column.text
        present = sample(text.drop_null())
        if not count(pc.match_substring_regex(present, r"\d")):
            return None
        if (plain := self._cast_plain(text)) is not None:
            return None if _is_code(text, plain) else plain.to_numpy()
        unit = _shared_unit(present)
        if 2 * count(matches(_tidy(present, unit), _ANY_NUMBER)) < len(present):
            return None
        if unit or count(matches(present, _ANY_NUMBER)) < len(present):
            text = _tidy(text, unit)
        values = self._parse(column, text)
        if unit and values is not None:
            self.units[column.name] = unit
        return values

    def _cast_plain(self, text: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """The quick way, for a column with no mark but the file's decimal one."""
        if self.decimal != "." and count(pc.match_substring(text, ".")):
            return None
        return _cast(pc.replace_substring(text, ",", ".") if self.decimal == "," else text)

    def _parse(self, column: Column, text: pa.ChunkedArray) -> np.ndarray | None:
        decimal = self.decimal or self._decimal_of(column, text)
        strays = pc.invert(matches(text, self._pattern(decimal)))
        if count(strays):
            text = _tidy(text, "")
            strays = pc.invert(matches(text, self._pattern(decimal)))
        if count(strays):
            if self.fixed or count(pc.invert(matches(text, self._pattern(_OTHER[decimal])))):
                if _are_slips(text, strays):
                    column.refuse_strays(strays, "number")
                return None
            decimal = _OTHER[decimal]
        for mark in _OTHER[decimal] + _GAPS:
            if count(pc.match_substring(text, mark)):
                self.thousands = mark
                text = pc.replace_substring(text, mark, "")
        text = pc.replace_substring(text, ",", ".")
        values = _cast(text)
        return None if values is None or _is_code(text, values) else values.to_numpy()

    def _pattern(self, decimal: str) -> str:
        ungrouped = rf"[-+]?(?:\d+[{decimal}]?\d*|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
        return _NUMBER[decimal] if self.grouping else ungrouped

    def _decimal_of(self, column: Column, text: pa.ChunkedArray) -> str:
        marks = [mark for mark in ",." if count(pc.match_substring(text, mark))]
        if not marks:
            return "."
        decimal = proven_decimal([text]) or self.assumed.get(marks[0])
        if decimal is None and count(ambiguous := matches(text, _AMBIGUOUS)):
            column.refuse(
                ambiguous,
                "could have a decimal mark or a thousands mark. Set `decimal` to '.' or ',' "
                "under `read` in a study, or save the file without thousands marks.",
            )
        self.decimal = decimal
        return decimal or "."


def _cast(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Integers if they are written so, or else floats; None if any cell is not a plain number."""
    # A cast that fails is slow, so a few cells are tried first.
    for cells in (sample(text), text):
        try:
            values = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
    whole = pc.all(pc.equal(values, pc.floor(values))).as_py()
    if whole and count(matches(text, r"-?\d{1,18}")) == len(text):
        return text.cast(pa.int64())
    return values


def _is_code(text: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    """Whether reading as numbers would lose leading zeros, or digits of a long serial number."""
    if not pc.all(pc.equal(values, pc.floor(values))).as_py():
        return False
    lossy = r"0\d+" if pa.types.is_integer(values.type) else r"0\d+|\d{16,}"
    return count(matches(text, lossy)) > 0


def _shared_unit(present: pa.ChunkedArray) -> str:
    """The currency sign or unit beside most of the numbers, if there is just one."""
    found = [_UNIT.fullmatch(cell[:60]) for cell in present[:50].to_pylist()]
    units = [(m["before"] or m["after"]).strip() for m in found if m and m.lastgroup]
    return units[0] if len(set(units)) == 1 and 2 * len(units) > len(found) else ""


def _tidy(text: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    """Without the unit, and with −5, (5) and 5- as -5."""
    if unit:
        text = pc.utf8_trim_whitespace(pc.replace_substring(text, unit, ""))
        text = without(text, pc.equal(text, ""))
    text = pc.replace_substring(text, "−", "-")
    return pc.replace_substring_regex(text, r"^\((\d[\d., ]*)\)$|^(\d[\d., ]*)-$", r"-\1\2")


def _are_slips(text: pa.ChunkedArray, strays: pa.ChunkedArray) -> bool:
    """Whether the cells that are not numbers are faults, rather than codes or categories."""
    _, times = np.unique(text.filter(strays).to_numpy(), return_counts=True)
    if pc.count_distinct(text).as_py() <= _FEW_CATEGORIES and times.min() > 2:
        return False
    # A damaged row counter is an ID either way, so it need not stop anything.
    counter = text.filter(matches(text, r"\d{1,18}")).cast(pa.int64()).to_numpy()
    if (np.diff(counter) == 1).sum() >= max(20, 0.9 * len(text)):
        return False
    punctuated = count(matches(text, r".*\d[.,]\d.*"))
    present = len(text) - text.null_count
    return len(times) <= 3 or 10 * times.sum() <= present or 2 * punctuated > present
