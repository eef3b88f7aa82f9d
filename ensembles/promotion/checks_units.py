"""Finding stretches of a numeric column that are in other units.

A season moves a column gradually and leaves the steps between its values alone. Other units
arrive at once, and scale the values, their changes from row to row and their steps alike.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import log

# Values in a block. Small blocks find short stretches, and large ones small factors.
BLOCK_SIZES = (20, 80, 320)
MOST_BLOCKS = 500


@dataclass(frozen=True)
class Scale:
    """What a column's blocks of one size were like. Sizes and changes are mean logarithms."""

    block: int
    lowest_size: float
    highest_size: float
    last_size: float
    largest_jump: float
    change: float
    lowest_change: float
    highest_change: float
    # The spacing of the grid that the values lie on, or 0 if they lie on none.
    step: float


@dataclass(frozen=True)
class Units:
    """The magnitude of a column's values. Zeros are left out, being the same in most units."""

    mean: float
    spread: float
    # Whether it hardly ever turns back, as a counter or a sorted column does not.
    monotone: bool
    scales: list[Scale]


@dataclass(frozen=True)
class UnitChange:
    """A stretch whose values are about `factor` times those before it.

    Unless it is `certain`, the column alone cannot tell it from a real change.
    """

    rows: slice
    factor: float
    certain: bool


def measure_units(column: np.ndarray) -> Units | None:
    """None for a column that has no units to speak of: a flag, or one that seldom changes."""
    values = column[_telling(column)]
    changes = np.diff(values)
    rises, falls = (changes > 0).sum(), (changes < 0).sum()
    if len(values) < 2 * BLOCK_SIZES[0] or rises + falls < max(10, len(values) / 50):
        return None
    scales = []
    for size in (size for size in BLOCK_SIZES if 2 * size <= len(values)):
        blocks = _Blocks(values, size)
        steps = blocks.steps(slice(-MOST_BLOCKS, None))
        # The latest grid counts, and none does where a change of units has been accepted.
        step = float(np.median(steps[-3:]))
        figures = (
            blocks.sizes.min(),
            blocks.sizes.max(),
            blocks.sizes[-1],
            np.quantile(np.abs(np.diff(blocks.sizes)), 0.95),
            np.nanmean(blocks.changes),
            *np.nanquantile(blocks.changes, [0.05, 0.95]),
            step if np.isclose(steps[steps > 0], step, rtol=0.01).sum() > 0.7 * len(steps) else 0,
        )
        scales.append(Scale(size, *map(float, figures)))
    monotone = bool(min(rises, falls) < 0.02 * (rises + falls))
    return Units(float(values.mean()), float(values.std()), monotone, scales)


def unit_changes(column: np.ndarray, known: Units, least: float) -> Iterator[UnitChange]:
    """Stretches that may be in other units; doubtful ones only from a factor of `least`."""
    places = np.flatnonzero(_telling(column))
    values = column[places]
    for scale in (scale for scale in reversed(known.scales) if scale.block <= len(values)):
        blocks = _Blocks(values, scale.block)
        jump, certain, doubtful = _suspects(blocks, scale, known, least)
        for at in (int(found.argmax()) for found in (certain, doubtful) if found.any()):
            first, last = _extent(
                values, blocks.starts[at], scale.block, blocks.sizes[at], jump[at]
            )
            rise = partial(_rise, values[: last + 1], first, scale.last_size)
            # Steady growth also sets blocks apart, but has no step where the stretch begins.
            if certain[at] or rise(scale.block // 4) / jump[at] > 0.6:
                rows = slice(int(places[first]), int(places[last]) + 1)
                yield UnitChange(rows, float(np.exp(rise(BLOCK_SIZES[-1]))), bool(certain[at]))


def _suspects(
    blocks: "_Blocks", scale: Scale, known: Units, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each block's jump in size, and whether it is certainly or else possibly in other units."""
    sizes = blocks.sizes
    # The block before may itself be partly converted.
    before = np.concatenate([[scale.last_size] * 2, sizes])
    near, far = sizes - before[1:-1], sizes - before[:-2]
    jump = np.where(np.abs(near) > np.abs(far), near, far)
    way, sudden = np.sign(jump), np.abs(jump) - scale.largest_jump
    outside = way * (sizes - np.clip(sizes, scale.lowest_size, scale.highest_size))
    change = blocks.changes - scale.change

    # Far beyond all that is known. Real bursts are short, so a small block must show more.
    burst = log(3) if scale.block == BLOCK_SIZES[0] else 0
    far_off = (outside > log(2) + burst) & (sudden > log(4) + burst) & (way * change > log(2))

    # From another zero, as kelvins are.
    remote = np.abs(blocks.values - known.mean).min(axis=1) > 8 * known.spread
    shifted = remote & (np.abs(change) < log(2.5)) & (sudden > 0) & (outside > 0)
    shifted &= not known.monotone

    # On another grid. Rounding changes the grid too, but leaves the size alone.
    regridded = np.zeros(len(sizes), dtype=bool)
    if scale.step and len(moved := np.flatnonzero(np.abs(jump) > log(1.25))):
        steps = blocks.steps(moved)
        ratio = log(np.where(steps > 0, steps / scale.step, 1))
        follows = np.abs(change[moved] - ratio) < np.maximum(np.abs(change[moved]), log(1.5))
        resized = np.abs(jump[moved]) > np.abs(ratio) / 2
        regridded[moved] = (np.abs(ratio) > log(1.3)) & follows & resized

    usual = np.clip(blocks.changes, scale.lowest_change, scale.highest_change)
    rescaled = (way * change > log(1.4)) & (way * (blocks.changes - usual) > log(1.1))
    doubtful = (outside > log(1.1)) & (sudden > log(least) + scale.largest_jump) & rescaled
    certain = far_off | shifted | regridded
    return jump, certain, doubtful & ~certain & (not burst)


def _rise(values: np.ndarray, first: int, last_size: float, count: int) -> float:
    """The size of `count` values from `first` on, less that of those before them."""
    before, after = log(np.abs(values[max(first - count, 0) : first])), values[first:][:count]
    earlier = before.mean() if len(before) >= BLOCK_SIZES[0] else last_size
    return float(log(np.abs(after)).mean() - earlier)


def _extent(
    values: np.ndarray, start: int, block: int, size: float, jump: float
) -> tuple[int, int]:
    """The first and last of the values around a block that are nearer its size than the old."""
    nearer = np.clip((log(np.abs(values)) - size) / jump + 0.5, -1, 1)
    middle = start + block // 2
    back, on = nearer[:middle][::-1].cumsum(), nearer[middle:].cumsum()
    return middle - 1 - int(back.argmax()), middle + int(on.argmax())


def _telling(column: np.ndarray) -> np.ndarray:
    return np.isfinite(column) & (column != 0)


class _Blocks:
    """Consecutive blocks of values. The last one overlaps, so as to end with the last value."""

    def __init__(self, values: np.ndarray, size: int) -> None:
        self.starts = np.append(np.arange(0, len(values) - size, size), len(values) - size)
        self.values = np.lib.stride_tricks.sliding_window_view(values, size)[self.starts]
        self.sizes = log(np.abs(self.values)).mean(axis=1)
        with warnings.catch_warnings(action="ignore"):  # A constant block has no changes.
            self.changes = np.nanmean(log(_gaps(self.values)), axis=1)

    def steps(self, blocks: np.ndarray | slice) -> np.ndarray:
        """For each block, the spacing of the grid that its values lie on, or 0."""
        gaps = _gaps(np.sort(self.values[blocks], axis=1))
        smallest = np.fmin.reduce(gaps, axis=1, keepdims=True)
        off_grid = np.abs(gaps / smallest - np.round(gaps / smallest)) > 0.05
        # A few values lie on some coarser grid by chance.
        enough = np.isfinite(gaps).sum(axis=1) >= 10
        return np.where(enough & ~off_grid.any(axis=1), smallest[:, 0], 0)


def _gaps(blocks: np.ndarray) -> np.ndarray:
    """Distances between neighbours, or NaN where they are equal but for rounding."""
    gaps = np.abs(np.diff(blocks, axis=1))
    return np.where(gaps > 1e-9 * np.abs(blocks[:, 1:]), gaps, np.nan)
