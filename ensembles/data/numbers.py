"""Working out whether a column of text holds numbers, and how it spells them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..models.arrays import Array, count, matches, sample, without
from ..models.number_cells import (
    OTHER_MARK,
    PATTERNS,
    SPACERS,
    bare,
    cast,
    cast_plain,
    doubtful,
    rewrite,
    unit_of,
)
from ..models.spelling import NUMBER, Spelling
from .cells import Column

_ANY_NUMBER = "|".join(PATTERNS.values())
# A column of 0, 1, 2 and "3+" is a set of categories.
_FEW_CATEGORIES = 12


def proven_decimal(columns: Iterable[Array]) -> str | None:
    """The decimal mark, if the columns of numbers have cells that only one mark explains."""
    proven = set()
    for text in columns:
        if not count(pc.match_substring_regex(text, r"[.,]\d")):
            continue
        if unit := shared_unit(text.drop_null()):
            text = bare(text, unit)
        point, comma = (matches(text, PATTERNS[mark]) for mark in ".,")
        if 2 * count(pc.or_(point, comma)) > len(text) - text.null_count:
            votes = {".": count(pc.and_not(point, comma)), ",": count(pc.and_not(comma, point))}
            if any(votes.values()):
                proven.add(max(votes, key=votes.__getitem__))
    return proven.pop() if len(proven) == 1 else None


def shared_unit(present: Array) -> str:
    """The currency sign or unit beside most of the numbers, if there is just one."""
    found = [unit_of(cell) for cell in present[:50].to_pylist()]
    units = [unit for unit in found if unit]
    return units[0] if len(set(units)) == 1 and 2 * len(units) > len(found) else ""


@dataclass
class NumberReader:
    """Reads the columns of one training file, and notes the marks that the file uses."""

    decimal: str | None
    # Whether the user gave the decimal mark, so that no column may use the other.
    fixed: bool
    # The decimal mark to assume when a cell such as 1,234 is all there is, by that cell's mark.
    assumed: dict[str, str]
    grouping: bool = True
    thousands: str | None = None

    def read(self, column: Column) -> tuple[np.ndarray, Spelling] | None:
        """The column's numbers and their spelling, or None if it is a column of text."""
        text = column.text
        present = sample(text.drop_null())
        if not count(pc.match_substring_regex(present, r"\d")):
            return None
        if (values := cast_plain(text, self.decimal)) is not None:
            return _unless_codes(text, values, Spelling(NUMBER, decimal=self.decimal or "."))
        unit = shared_unit(present)
        present = bare(present, unit)
        if 2 * count(matches(present, _ANY_NUMBER)) < len(present):
            return None
        decimal = self.decimal or self._decimal_of(column, bare(text, unit))
        plain = self._rewritten(text, decimal, unit)
        if plain.null_count > text.null_count:
            other = self._rewritten(text, OTHER_MARK[decimal], unit)
            if self.fixed or other.null_count > text.null_count:
                strays = pc.and_(plain.is_null(), text.is_valid())
                if _are_slips(text, strays):
                    column.refuse_strays(strays, "number")
                return None
            decimal, plain = OTHER_MARK[decimal], other
        mark = OTHER_MARK[decimal]
        marks = [one for one in SPACERS if count(pc.match_substring(present, one))]
        grouped = count(pc.match_substring(text, mark))
        self.thousands = mark if grouped else next(iter(marks), self.thousands)
        # A CSV reader misreads 8.883, so only a column that has such cells expects them.
        expected = grouped and (mark == "," or unit or count(doubtful(text, mark)))
        spelling = Spelling(NUMBER, (), decimal, mark if expected else None, unit)
        return _unless_codes(plain, cast(plain), spelling)

    def _rewritten(self, text: Array, decimal: str, unit: str) -> Array:
        if not self.grouping:
            marks = f"[{OTHER_MARK[decimal]}{SPACERS}]"
            text = without(text, pc.match_substring_regex(text, rf"\d{marks}\d"))
        return rewrite(text, decimal, unit)

    def _decimal_of(self, column: Column, text: Array) -> str:
        marks = [mark for mark in ",." if count(pc.match_substring(text, mark))]
        if not marks:
            return "."
        decimal = proven_decimal([text]) or self.assumed.get(marks[0])
        if decimal is None and count(unsure := doubtful(text, ".,")):
            column.refuse(
                unsure,
                "could have a decimal mark or a thousands mark. Set `decimal` to '.' or ',' "
                "under `read` in a study, or save the file without thousands marks.",
            )
        self.decimal = decimal
        return decimal or "."


def _unless_codes(
    text: Array, values: Array, spelling: Spelling
) -> tuple[np.ndarray, Spelling] | None:
    """None if reading as numbers would lose leading zeros, or digits of a long serial number."""
    integers = pa.types.is_integer(values.type)
    if integers or pc.all(pc.equal(values, pc.floor(values))).as_py():
        lossy = r"0\d+" if integers else r"0\d+|\d{16,}"
        if count(matches(text, lossy)):
            return None
    return values.to_numpy(zero_copy_only=False), spelling


def _are_slips(text: Array, strays: Array) -> bool:
    """Whether the cells that are not numbers are faults, rather than codes or categories."""
    times = pc.value_counts(text.filter(strays)).field("counts").to_numpy()
    if pc.count_distinct(text).as_py() <= _FEW_CATEGORIES and times.min() > 2:
        return False
    # A damaged row counter is an ID either way, so it need not stop anything.
    counter = text.filter(matches(text, r"\d{1,18}")).cast(pa.int64()).to_numpy()
    if (np.diff(counter) == 1).sum() >= max(20, 0.9 * len(text)):
        return False
    punctuated = count(matches(text, r".*\d[.,]\d.*"))
    present = len(text) - text.null_count
    return len(times) <= 3 or 10 * times.sum() <= present or 2 * punctuated > present
