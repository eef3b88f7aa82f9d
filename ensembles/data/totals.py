"""Catching a row of totals, which a model would take for one enormous case."""

import re

import numpy as np
import pandas as pd

from ..errors import UserError
from .cells import Cells

_LABEL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\b.{0,12}", re.IGNORECASE)


def refuse_totals(frame: pd.DataFrame, cells: Cells) -> None:
    """Raise if the last row is the sum or the mean of the rows above it."""
    if len(frame) < 3:
        return
    last = frame.iloc[-1]
    labels = [
        value
        for name, value in last.items()
        if isinstance(value, str) and _LABEL.fullmatch(value) and (frame[name] == value).sum() == 1
    ]
    compared, totals = 0, []
    for name, column in frame.items():
        if column.dtype.kind not in "if" or not np.isfinite(last[name]):
            continue
        above = column.iloc[:-1]
        if above.max() > above.min() and np.count_nonzero(above) > 1:
            compared += 1
            summaries = [above.sum(), above.mean()] if labels else [above.sum()]
            if last[name] and np.isclose(last[name], summaries, rtol=1e-3, atol=0).any():
                totals.append(name)
    # In a few rows of small numbers, one column can add up by chance.
    unlikely = 2 * len(totals) >= compared and len(totals) * len(frame) >= 12
    if totals and (labels or unlikely):
        raise UserError(
            f"{cells.name}, {cells.place(len(frame) - 1)}: {last[totals[0]]:.12g} in column "
            f"{totals[0]!r} sums up the rows above. Delete this row of totals."
        )
