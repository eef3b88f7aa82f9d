"""Detecting numbers, such as -999, that a table uses as codes for a missing value."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

# Smaller negative numbers, -1 above all, are too often real values.
_HIGHEST_CODE = -9


def stands_apart(values: np.ndarray, code: float) -> bool:
    """Whether all other values lie far above a negative code."""
    return not ((values <= code / 4) & (values != code)).any()


def suspected_code(values: np.ndarray) -> float | None:
    """The column's minimum, if it is a repeated, whole, negative number far from the rest."""
    low = float(np.fmin.reduce(values, initial=0))
    if low > _HIGHEST_CODE or not low.is_integer() or (values == low).sum() < 2:
        return None
    # Settings such as -10, 0 and 10 are evenly spaced, not isolated.
    rest = np.unique(values[values > low])
    if len(rest) < 3 or rest[0] - low < 3 * np.median(np.diff(rest)):
        return None
    return low if stands_apart(values, low) else None


def shared_codes(numbers: Iterable[pd.Series]) -> list[str]:
    """The suspected codes that several columns agree on."""
    votes = Counter(suspected_code(column.to_numpy()) for column in numbers)
    return [f"{code:.0f}" for code, columns in votes.items() if code and columns > 1]
