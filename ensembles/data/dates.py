"""Working out whether a column of text holds dates, and in which layout."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import UserError
from ..models.arrays import count, factorized, matches, sample
from ..models.date_cells import DAYS, parse, spread
from ..models.spelling import ISO
from .cells import Column

_ISO_SHAPE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?"
_SHAPE = (
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9} \d{1,2}, \d{4})(?:[T ]\d.*)?"
)


def find_dates(column: Column, given: str | None = None) -> tuple[np.ndarray, str] | None:
    """The dates and their layout, or None if the column holds something else.

    `given` is the user's layout. Day first or month first is never guessed.
    """
    present = sample(column.text.drop_null())
    if given is None and 2 * count(matches(present, _SHAPE)) <= len(present):
        return None
    mostly_iso = 2 * count(matches(present, _ISO_SHAPE)) > len(present)
    if mostly_iso and not (given or "").startswith("%Y"):
        layouts = [ISO]
    elif given:
        layouts = [given]
    else:
        layouts = _plausible_days(present[:: max(1, len(present) // 5)].to_pylist())
    distinct, places = factorized(column.text)
    try:
        parsed = {layout: parse(distinct, layout) for layout in layouts}
    except ValueError as error:
        raise UserError(f"{given!r} in `dates` is not a date format: {error}") from error
    read = {layout: np.count_nonzero(~np.isnat(dates)) for layout, dates in parsed.items()}
    most = max(read.values(), default=0)
    if given is None and 2 * most < len(distinct):
        return None
    best = [layout for layout in layouts if read[layout] == most]
    dates = spread(parsed[best[0]], places)
    if most < len(distinct):
        strays = pc.and_(pa.array(np.isnat(dates)), column.text.is_valid())
        column.refuse_strays(strays, f"date ({best[0]})")
    if not np.array_equal(parsed[best[0]], parsed[best[-1]]):
        column.refuse(
            column.text.is_valid(),
            "could be day first or month first. Write dates as 2024-01-31, or under `read` in a "
            f"study set `dates: {{{column.name!r}: {best[0]!r}}}` (or {best[-1]!r}).",
        )
    return dates, best[0]


def _plausible_days(examples: list[str]) -> list[str]:
    days = {example.split(":")[0].rsplit(" ", ":" in example)[0] for example in examples}
    return [layout for layout in DAYS if any(_fits(day, layout) for day in days)]


def _fits(text: str, layout: str) -> bool:
    try:
        datetime.strptime(text, layout)
    except ValueError:
        return False
    return True
