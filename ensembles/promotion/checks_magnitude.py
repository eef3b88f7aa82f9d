"""What a model remembers of a numeric column's magnitude, so that other units can be noticed."""

from dataclasses import dataclass

import numpy as np

from .checks_gaps import FEWEST_ROWS
from .checks_steps import WINDOWS, Window, jumps, measure_windows, rolling_sizes, size_of

# How many values stand for a column's recent past.
FAR = WINDOWS[-1]
MOST_DECIMALS, MOST_LEVELS = 6, 20


@dataclass(frozen=True)
class Magnitude:
    """The magnitude of a column's values other than zero. See `size_of` for sizes."""

    count: int
    mean: float
    spread: float
    size: float
    # The range of sizes over stretches of the column, and the median size of the last values.
    lowest_size: float
    highest_size: float
    last_median: float
    # The size of the changes from one value to the next: of all, and of the last ones.
    change: float
    last_change: float
    # How many decimals the latest values have: -2 for whole hundreds, None if they are not rounded.
    decimals: int | None
    # Its values, if it has only a few, as a code or a rating does.
    levels: list[float]
    # Whether it hardly ever turns back, as a counter or a sorted column does not.
    monotone: bool
    windows: list[Window]
    # The standard errors that its own steps seldom exceed.
    roughness: float


def measure_magnitude(column: np.ndarray) -> Magnitude | None:
    """None for a column that has no units to speak of: a flag, or one that seldom changes."""
    values = column[has_size(column)]
    changes = np.diff(values)
    rises, falls = (changes > 0).sum(), (changes < 0).sum()
    if len(values) < 2 * FEWEST_ROWS or rises + falls < max(10, len(values) / 50):
        return None
    windows, sizes = measure_windows(values), rolling_sizes(values, min(FAR, len(values)) // 2)
    from_the_start = [Window(w.length, size_of(values[: w.length]), w.noise) for w in windows]
    levels = np.unique(values)
    places = range(-MOST_DECIMALS, MOST_DECIMALS + 1)
    return Magnitude(
        count=len(values),
        mean=float(values.mean()),
        spread=float(values.std()),
        size=size_of(values),
        lowest_size=float(sizes.min()),
        highest_size=float(sizes.max()),
        last_median=median_size(values[-FAR:]),
        change=size_of(changes),
        last_change=size_of(changes[-FAR:]),
        decimals=next((n for n in places if is_rounded(values[-1000:], n).mean() > 0.98), None),
        levels=levels.tolist() if len(levels) <= MOST_LEVELS else [],
        monotone=bool(min(rises, falls) < 0.02 * (rises + falls)),
        windows=windows,
        roughness=max(2.0, float(np.quantile(np.abs(jumps(values, from_the_start)[1]), 0.995))),
    )


def median_size(values: np.ndarray) -> float:
    return float(np.log(np.median(np.abs(values))))


def is_rounded(values: np.ndarray, decimals: int) -> np.ndarray:
    scaled = values * 10.0**decimals
    whole = np.round(scaled)
    return np.asarray((np.abs(scaled - whole) < 1e-3) & (whole != 0))


def has_size(column: np.ndarray) -> np.ndarray:
    """Which cells tell anything about units: zero is the same in most."""
    return np.isfinite(column) & (column != 0)
