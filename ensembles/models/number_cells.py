"""The grammar of numbers: marks, signs, currencies and units."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Array, count, matches, sample, without
from .spelling import Spelling, Unreadable

OTHER_MARK = {".": ",", ",": "."}
SPACERS = " \u00a0\u202f\u2009'\u2019"
_CURRENCIES = "$€£¥₹"
_UNIT = re.compile(
    rf"[-+−(]?(?P<before>[{_CURRENCIES}] ?)?[-+−(]?[\d.,' \u00a0\u202f]*\d\)?"
    rf"(?P<after>\s?(?:[%{_CURRENCIES}]|°[CF]?|[kmc][gml])|\s[^\W\d][^\s\d)]{{0,7}})?\)?"
)
# Units of one quantity, each with its power of ten.
_METRIC = (
    {"mg": -3, "g": 0, "kg": 3},
    {"mm": -3, "cm": -2, "m": 0, "km": 3},
    {"ml": -3, "mL": -3, "cl": -2, "dl": -1, "l": 0, "L": 0},
)


def _pattern(decimal: str) -> str:
    groups = "|".join(rf"(?:[{marks}]\d{{3}})+" for marks in (OTHER_MARK[decimal], SPACERS))
    grouped = rf"[1-9]\d{{0,2}}(?:{groups})"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    digits = rf"(?:\d+|{grouped}{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


PATTERNS = {decimal: _pattern(decimal) for decimal in OTHER_MARK}


def read_numbers(text: Array, spelling: Spelling) -> Array:
    """The value of each trimmed cell, or `Unreadable` for the first that is not certain.

    A cell may be spelt unlike its column, as long as it can mean only one number.

    >>> kilos = Spelling("number", decimal=",", unit="kg")
    >>> read_numbers(pa.array(["1.234,5 kg", "1234.5", "(12)", "5000 g"]), kilos).to_pylist()
    [1234.5, 1234.5, -12.0, 5.0]
    """
    if (values := cast_plain(text, spelling.decimal)) is not None:
        return values
    mark = OTHER_MARK[spelling.decimal]
    if mark != spelling.thousands and count(flags := doubtful(text, mark)):
        raise Unreadable(
            text.filter(flags)[0].as_py(),
            "could have a decimal mark or a thousands mark. Write it without a thousands mark, "
            f"and with {spelling.decimal!r} before any decimals.",
        )
    plain = rewrite(text, spelling.decimal, spelling.unit or "")
    if plain.null_count > text.null_count:
        others = pc.unique(text.filter(plain.is_null()).drop_null())
        rewritten = _rewrite_others(others, spelling).cast(plain.type)
        plain = pc.coalesce(plain, rewritten.take(pc.index_in(text, others)))
    return cast(plain)


def cast_plain(text: Array, decimal: str | None) -> Array | None:
    """The quick way, for cells with no mark but the decimal one. None if there are others."""
    if decimal != "." and count(pc.match_substring(text, ".")):
        return None
    if decimal == ",":
        text = pc.replace_substring(text, ",", ".")
    try:
        # A cast that fails is slow, so a few cells are tried first.
        if (some := sample(text)) is not text:
            some.cast(pa.float64())
        return cast(text)
    except pa.ArrowInvalid:
        return None


def cast(plain: Array) -> Array:
    """Numbers written as Python does: integers if every cell is written as one, or else floats."""
    values = plain.cast(pa.float64())
    if plain.null_count or (len(plain) and not plain[0].as_py().lstrip("-").isdigit()):
        return values
    return plain.cast(pa.int64()) if count(matches(plain, r"-?\d{1,18}")) == len(plain) else values


def rewrite(text: Array, decimal: str, unit: str) -> Array:
    """Each cell as Python writes numbers, or null if it is no number with this mark and unit."""
    text = _without_unit(text, unit)
    strays = pc.invert(matches(text, PATTERNS[decimal]))
    if count(strays):
        text = _with_plain_sign(text)
        text = without(text, pc.invert(matches(text, PATTERNS[decimal])))
    if count(pc.match_substring_regex(text, f"[{SPACERS}]")):
        for spacer in SPACERS:
            text = pc.replace_substring(text, spacer, "")
    text = pc.replace_substring(text, OTHER_MARK[decimal], "")
    return pc.replace_substring(text, ",", ".") if decimal == "," else text


def bare(text: Array, unit: str) -> Array:
    """The cells without their unit, and with −5, (5) and 5- as -5."""
    return _with_plain_sign(_without_unit(text, unit))


def doubtful(text: Array, mark: str) -> Array:
    """Which cells are like 1,234: a little over one in some countries, or over a thousand."""
    return matches(text, rf"[^\d.,]*[1-9]\d{{0,2}}[{mark}]\d{{3}}[^\d.,]*")


def unit_of(cell: str) -> str | None:
    """The currency sign or unit beside a number; "" if it has none, None if it is no number."""
    found = _UNIT.fullmatch(cell[:60])
    return found and (found["before"] or found["after"] or "").strip()


def _without_unit(text: Array, unit: str) -> Array:
    if not unit:
        return text
    # 1m50 is not 150.
    inside = pc.match_substring_regex(text, rf"\d\s?\Q{unit}\E\s?\d")
    return pc.utf8_trim_whitespace(pc.replace_substring(without(text, inside), unit, ""))


def _with_plain_sign(text: Array) -> Array:
    text = pc.replace_substring(text, "−", "-")
    negative = rf"^\(\s*(\d[\d.,{SPACERS}]*?)\s*\)$|^(\d[\d.,{SPACERS}]*?)\s*-$"
    return pc.replace_substring_regex(text, negative, r"-\1\2")


def _rewrite_others(text: pa.Array, spelling: Spelling) -> pa.Array:
    """Rewrite cells with the other decimal mark, another unit, or true and false."""
    cells = text.to_pylist()
    units = [unit_of(cell) or "" for cell in cells]
    plain = {}
    for unit in dict.fromkeys(units):
        alike = text.filter(pa.array([one == unit for one in units]))
        marks = spelling.decimal, OTHER_MARK[spelling.decimal]
        numbers = pc.coalesce(*(rewrite(alike, mark, unit) for mark in marks))
        for cell, number in zip(alike.to_pylist(), numbers.to_pylist(), strict=True):
            number = number or {"true": "1", "false": "0"}.get(cell.lower())
            if number is None:
                raise Unreadable(cell, "is not a number. Correct it or leave it empty.")
            power = _power_of_ten(cell, float(number), unit, spelling)
            plain[cell] = f"{number}e{power}" if power else number
    return pa.array([plain[cell] for cell in cells])


def _power_of_ten(cell: str, number: float, unit: str, spelling: Spelling) -> int:
    """What turns a number in `unit` into one in the training column's unit."""
    trained = spelling.unit
    if unit in ("", trained) or (not trained and unit in _CURRENCIES):
        return 0
    # 0.5% could be a fraction's 0.005, or the 0.5 of a column of small percentages.
    if unit == "%" and not trained and spelling.fractions and not 0 < abs(number) < 1:
        return -2
    for powers in _METRIC:
        if unit in powers and trained in powers:
            return powers[unit] - powers[trained]
    had = f"was in {trained!r}" if trained else "had plain numbers"
    raise Unreadable(cell, f"is in {unit!r}, but the training table {had}. Convert it.")
