"""Reading dates from text, without ever guessing between day first and month first."""

from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import UserError
from .cells import Column, count, matches, sample

ISO = "ISO8601"
_ISO_SHAPE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?"
_SHAPE = (
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4})(?:[T ]\d.*)?"
)
_DAYS = [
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
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def read_dates(
    column: Column, given: str | None, earlier: str | None
) -> tuple[pd.Series, str] | None:
    """The dates and their format, or None if the column holds something else.

    `given` is the user's format, and `earlier` the one that the training file had.
    """
    present = sample(column.text.drop_null())
    if given is None and 2 * count(matches(present, _SHAPE)) <= len(present):
        return None
    codes, distinct = pd.factorize(column.text.to_pandas())
    if 2 * count(matches(present, _ISO_SHAPE)) > len(present) and not (given or "").startswith(
        "%Y"
    ):
        parsed = {ISO: _parse(distinct, [ISO])}
    elif given:
        parsed = {given: _parse(distinct, [given])}
    else:
        parsed = {
            day: _parse(distinct, [day + time for time in _TIMES])
            for day in _plausible_days(present[:: max(1, len(present) // 5)].to_pylist())
        }
    most = max((dates.count() for dates in parsed.values()), default=0)
    if given is None and 2 * most < len(distinct):
        return None
    best = [day for day, dates in parsed.items() if dates.count() == most]
    # The training file settles the order of day and month, even if it has other punctuation.
    best = [day for day in best if earlier and day[:2] == earlier[:2]] or best
    dates = pd.Series(parsed[best[0]].array.take(codes, allow_fill=True))
    if most < len(distinct):
        strays = pc.and_(pa.array(dates.isna()), column.text.is_valid())
        column.refuse_strays(strays, f"date ({best[0]})")
    if not parsed[best[0]].equals(parsed[best[-1]]):
        column.refuse(
            column.text.is_valid(),
            "could be day first or month first. Write dates as 2024-01-31, or under `read` in a "
            f"study set `dates: {{{column.name!r}: {best[0]!r}}}` (or {best[-1]!r}).",
        )
    return dates, best[0]


def _plausible_days(examples: list[str]) -> list[str]:
    days = {example.split(":")[0].rsplit(" ", ":" in example)[0] for example in examples}
    return [layout for layout in _DAYS if any(_fits(day, layout) for day in days)]


def _fits(text: str, layout: str) -> bool:
    try:
        datetime.strptime(text, layout)
    except ValueError:
        return False
    return True


def _parse(texts: pd.Index, layouts: list[str]) -> pd.Series:
    """Each text by the first layout that fits it. Times with an offset become UTC."""
    dates = pd.Series(pd.NaT, index=range(len(texts)), dtype="datetime64[us]")
    for layout in layouts:
        if (left := dates.isna().to_numpy()).any():
            try:
                parsed = pd.to_datetime(texts[left], format=layout, errors="coerce", utc=True)
            except ValueError as error:
                raise UserError(f"{layout!r} in `dates` is not a date format: {error}") from error
            dates[left] = parsed.tz_localize(None).as_unit("us")
    return dates
