"""The grammar of dates and durations. It never guesses between day first and month first."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from .arrays import Array, count, factorized, matches
from .spelling import ISO, Spelling, Unreadable

DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    "%d.%m.%Y",
    *(
        mark.join([*order, year])
        for mark in "/-"
        for year in ("%Y", "%y")
        for order in (("%d", "%m"), ("%m", "%d"), ("%d", "%b"))
    ),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
_TIMES = [" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_NO_DATE = np.datetime64("NaT", "us")


def read_dates(text: Array, spelling: Spelling) -> np.ndarray:
    """Each trimmed cell as naive UTC, or `Unreadable` for the first that is not certain.

    >>> import pyarrow as pa
    >>> day_first = Spelling("date", layout="%d/%m/%Y")
    >>> read_dates(pa.array(["01/02/2024 13:55", "2024-02-01"]), day_first).astype("M8[h]")
    array(['2024-02-01T13', '2024-02-01T00'], dtype='datetime64[h]')
    """
    distinct, places = factorized(text)
    dates = parse(distinct, spelling.layout)
    if spelling.layout != ISO and (left := np.isnat(dates)).any():
        dates[left] = parse(distinct.filter(left), ISO)
    if (left := np.isnat(dates)).any():
        dates[left] = _parse_others(distinct.filter(left), spelling.layout)
    return spread(dates, places)


def parse(text: Array, layout: str) -> np.ndarray:
    """The cells as dates in one layout, with NaT where it does not fit. Offsets become UTC."""
    cells = text.to_numpy(zero_copy_only=False)
    dates = np.full(len(cells), _NO_DATE)
    # pandas also takes "today" for a date, and a bare 2024 for an ISO one.
    shape = r"^(?:\d{4}[-/.]\d|\d{8})" if layout == ISO else r"\d"
    possible = pc.match_substring_regex(text, shape).to_numpy(zero_copy_only=False)
    timed = layout in DAYS and count(pc.match_substring(text, ":"))
    for time in ["", *_TIMES] if timed else [""]:
        if (left := possible & np.isnat(dates)).any():
            parsed = pd.to_datetime(
                cells[left], format=layout + time, errors="coerce", utc=True, cache=False
            )
            dates[left] = parsed.tz_convert(None).to_numpy()
    return dates


def spread(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The dates or durations at the given places, with NaT for -1."""
    return np.append(values, np.array("NaT", values.dtype))[places]


def read_durations(text: Array) -> np.ndarray:
    """Cells such as `1 days 02:00:00` or `P1DT2H`, or `Unreadable` for the first other one."""
    distinct, places = factorized(text)
    spans = pd.to_timedelta(distinct.to_numpy(zero_copy_only=False), errors="coerce")
    # pandas would take a bare number for nanoseconds.
    unitless = matches(distinct, r"[-+\d.,eE ]*").to_numpy(zero_copy_only=False)
    if (unread := spans.isna() | unitless).any():
        problem = "is not a duration. Write durations as 1 days 02:30:00 or P1DT2H30M."
        raise Unreadable(distinct.filter(unread)[0].as_py(), problem)
    return spread(spans.to_numpy(), places)


def _parse_others(text: Array, trained: str) -> np.ndarray:
    """Dates in other layouts than the training one, where all that fit a cell agree."""
    marks = {mark for mark in "-/. " if count(pc.match_substring(text, mark))}
    dates, unsure = np.full(len(text), _NO_DATE), np.zeros(len(text), bool)
    for layout in DAYS:
        # One month-first cell after day-first training casts doubt on every other, so it is
        # refused. So is a two-digit year, which may come first, unless training settled the order.
        settled = _order(layout) == _order(trained) != ""
        opposite = _order(layout) and _order(trained) and not settled
        if layout[2] in marks and not opposite and (settled or "%y" not in layout):
            parsed = parse(text, layout)
            unsure |= ~np.isnat(dates) & ~np.isnat(parsed) & (dates != parsed)
            dates = np.where(np.isnat(dates), parsed, dates)
    if (unread := unsure | np.isnat(dates)).any():
        first = int(unread.argmax())
        problem = (
            "could be day first or month first"
            if unsure[first]
            else f"is not a date like the training table's ({trained})"
        )
        raise Unreadable(text[first].as_py(), f"{problem}. Write dates as 2024-01-31.")
    return dates


def _order(layout: str) -> str:
    """Which of two numbers, day and month, comes first; "" if the layout leaves no doubt."""
    return layout[:2] if layout[:2] in ("%d", "%m") and "%m" in layout else ""
