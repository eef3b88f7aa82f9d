"""Finding stretches of a numeric column that are in other units.

A season moves a column gradually, and a burst passes. Other units arrive at once, last, and scale
the values and their changes from row to row alike. Factors are handled as logarithms throughout.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy import log

from .checks_gaps import FEWEST_ROWS, LONGEST_BULK, densest_stretch
from .checks_magnitude import FAR, Magnitude, has_size, is_rounded, median_size
from .checks_steps import Step, find_steps, size_of

# Labels on each side of a step that show it at once.
NEAR = 48
# Smaller steps are taken to be real, unless the values also stop being rounded.
LEAST_FEATURE_STEP, LEAST_TARGET_STEP = log(1.5), log(1.7)


@dataclass(frozen=True)
class UnitChange:
    """A stretch of rows whose values are about `factor` times those before it.

    Labels can clear a feature whose change is `likely`, and must confirm one that is `possible`.
    """

    rows: slice
    factor: float
    belief: Literal["certain", "likely", "possible"] = "certain"


def changed_units(
    column: np.ndarray, known: Magnitude, continues: bool, expected: np.ndarray | None = None
) -> UnitChange | None:
    """The clearest stretch of new rows that is in other units, if there is one.

    With `continues`, the rows follow the training rows directly. Otherwise a season may have
    passed in between. `expected` is the champion's predictions, where the column is the target.
    """
    for one in _stretches(column, known, expected):
        if one.is_certain or one.is_likely(continues):
            return one.as_change()
    return None


def rewritten_units(
    column: np.ndarray, known: Magnitude, expected: np.ndarray
) -> UnitChange | None:
    """A stretch of the champion's own training labels that is now in other units."""
    for one in _stretches(column, known, expected):
        # A step that the champion was trained on lies within the known sizes.
        unknown = one.outside > log(1.1) and one.unexpected > log(1.5)
        if unknown and (one.is_certain or one.is_likely(continues=False)):
            return one.as_change()
    sized = has_size(column)
    if sized.sum() < FEWEST_ROWS:
        return None
    shift = size_of(column[sized]) - known.size
    misfit = np.sign(shift) * _excess(column[sized], expected[sized])
    everywhere = UnitChange(slice(0, len(column)), float(np.exp(shift)))
    return everywhere if abs(shift) > log(1.3) and misfit > log(1.5) else None


def _stretches(
    column: np.ndarray, known: Magnitude, expected: np.ndarray | None
) -> Iterator["_Stretch"]:
    places = np.flatnonzero(has_size(column))
    values, expected = column[places], None if expected is None else expected[places]
    suspect = None
    if known.decimals is not None:
        unrounded, length = densest_stretch(~is_rounded(values, known.decimals), 0)
        suspect = unrounded if length >= FEWEST_ROWS else None
    for step in find_steps(values, known.windows, suspect):
        yield _Stretch(step, values, expected, places, len(column), known)


@dataclass(frozen=True)
class _Stretch:
    """The values that follow a step. Each measure is positive in the direction of the step."""

    step: Step
    column: np.ndarray
    expected: np.ndarray | None
    places: np.ndarray
    rows: int
    known: Magnitude

    @cached_property
    def is_certain(self) -> bool:
        if self._changes_outrun:
            return False
        huge = self._from_another_zero or self._far_off
        return self._left_the_grid or (huge and not self._is_natural)

    def is_likely(self, continues: bool) -> bool:
        # After a break, only values far beyond all seasons are surely no other season.
        seasons = self.known.highest_size - self.known.lowest_size
        if not (continues or self.step.start > FAR / 2 or self.outside > seasons):
            return False
        least = LEAST_FEATURE_STEP if self.expected is None else LEAST_TARGET_STEP
        if self._lasting < least or not self._lasts or self._is_natural or self._was_predicted:
            return False
        return self._stands_out or self._defies_the_champion or self._evidence > 0

    def as_change(self) -> UnitChange:
        first, last = self.places[[self.step.start, self.step.stop - 1]]
        factor = np.exp(size_of(self._values[:FAR]) - self.step.before)
        rows = slice(int(first), int(last) + 1)
        if self.is_certain:
            return UnitChange(rows, float(factor))
        clear = self._stands_out or self._clarity > 3.5
        return UnitChange(rows, float(factor), "likely" if clear else "possible")

    # The signs for and against other units.

    @property
    def _left_the_grid(self) -> bool:
        """Whether rounded values gave way to unrounded ones of another size."""
        if (decimals := self.known.decimals) is None or self._lasting < log(1.35):
            return False
        # Some columns are measured more finely when they are low, and then move more too.
        if min(self._changes, self._unusual_changes) < -log(1.5):
            return False
        earlier = self._earlier[:-FEWEST_ROWS]
        was_rounded = not len(earlier) or is_rounded(earlier, decimals).mean() > 0.9
        return was_rounded and is_rounded(self._values, decimals).mean() < 0.5

    @property
    def _from_another_zero(self) -> bool:
        """Whether the values moved far away and vary as before, as kelvins do."""
        known = self.known
        remote = np.quantile(np.abs(self._values - known.mean), 0.1) > 8 * known.spread
        varies_alike = abs(self._unusual_changes) < log(2.5)
        return bool(remote and varies_alike and self.step.sudden and not known.monotone)

    @property
    def _far_off(self) -> bool:
        """Whether the factor is too large for nature. Bursts are short, so short ones need more."""
        if self._unusual_changes < log(2) or self._clarity < 1:
            return False
        if self._lasts and min(abs(self.step.jump), self._lasting, self._changes) > log(4):
            return True
        steady = self._changes < self._lasting + log(3)
        return steady and self._lasting > log(12) and self.outside > log(6)

    @property
    def _stands_out(self) -> bool:
        """Whether the step dwarfs the column's own, and leads beyond the known sizes."""
        scaled = min(self._changes, self._unusual_changes) > log(1.3) and not self._changes_outrun
        return scaled and self.step.sudden and self._clarity > 2.5 and self.outside > log(1.25)

    @property
    def _defies_the_champion(self) -> bool:
        """Whether the labels step away from the predictions, at once and for long."""
        if self.expected is None or abs(self._changes - self._lasting) > 0.5:
            return False
        at_once, for_long = self._step_from_expected(NEAR), self._step_from_expected(FAR)
        return min(at_once, self.unexpected) > log(1.5) and for_long > log(1.75)

    @property
    def _changes_outrun(self) -> bool:
        """Whether the changes are scaled far more than the values, as in a sorted batch."""
        most = max(self._lasting + log(2), 1.6 * self._lasting)
        return min(self._changes, self._unusual_changes) > most

    @property
    def _is_natural(self) -> bool:
        """Whether the step is steady growth, a few spikes, or a new mix of known values."""
        first_half, second_half = np.array_split(self._values, 2)
        growth = self._way * (size_of(second_half) - size_of(first_half))
        before = median_size(self._earlier) if self._has_past else self.known.last_median
        median = self._way * (median_size(self._values) - before)
        familiar = np.isin(self._values, self.known.levels).mean()
        grows = growth > 0.4 * self._lasting and abs(self.step.jump) < 1.1 * self._lasting
        return bool(grows or median < self._lasting / 3 or familiar > 0.95)

    @property
    def _was_predicted(self) -> bool:
        """Whether the labels keep to the predictions across the step, so features explain it."""
        if self.expected is None:
            return False
        at_once, for_long = self._step_from_expected(NEAR), self._step_from_expected(FAR)
        return at_once < log(1.4) and for_long < log(1.75)

    @property
    def _evidence(self) -> float:
        """Above 0 if several weaker signs add up, in a column that has large steps by nature.

        The weights are a logistic regression's, on real streams: see docs/evaluate.md.
        """
        factors = abs(self.step.jump), self._lasting, self._changes
        if self._clarity < 1.25:
            return -np.inf
        return float(
            6.7 * min(*factors[:2], 0.8)
            - 4.8 * np.ptp(factors)
            + 4.1 * np.clip(self._unusual_changes, 0, 0.7)
            + 3.9 * min(self.outside, 0.5)
            + 3.4 * np.clip(log(len(self._values) / 600), -1, 0)
            + 0.2 * min(self._clarity, 5)
            - 6.5
        )

    # What they rest on.

    @cached_property
    def outside(self) -> float:
        """How far the size lies beyond those that the champion knows."""
        size, known = size_of(self._values), self.known
        return max(0, size - known.highest_size if self._way > 0 else known.lowest_size - size)

    @cached_property
    def unexpected(self) -> float:
        """How much larger the labels are than the champion's predictions."""
        return self._misfit(self.step.start, self.step.stop)

    @cached_property
    def _lasting(self) -> float:
        """The size of the whole stretch, less the size before it."""
        return self._way * (size_of(self._values) - self.step.before)

    @cached_property
    def _changes(self) -> float:
        """The size of the changes from value to value, less that before the step."""
        before = size_of(np.diff(self._earlier)) if self._has_past else self.known.last_change
        return self._way * (size_of(np.diff(self._values)) - before)

    @cached_property
    def _unusual_changes(self) -> float:
        """The size of the changes from value to value, less that in all the training rows."""
        return self._way * (size_of(np.diff(self._values)) - self.known.change)

    @property
    def _clarity(self) -> float:
        """The step, as a multiple of the column's own large steps."""
        return self.step.errors / self.known.roughness

    @property
    def _lasts(self) -> bool:
        return len(self._values) >= min(max(LONGEST_BULK, self.known.count / 25), 0.8 * self.rows)

    @property
    def _way(self) -> float:
        return float(np.sign(self.step.jump))

    @property
    def _values(self) -> np.ndarray:
        return self.column[self.step.start : self.step.stop]

    @property
    def _earlier(self) -> np.ndarray:
        return self.column[max(0, self.step.start - FAR) : self.step.start]

    @property
    def _has_past(self) -> bool:
        """Whether enough new values precede the step to stand in for the last known ones."""
        return self.step.start > 100

    def _step_from_expected(self, length: int) -> float:
        start = self.step.start
        # The champion is taken to fit the end of its own training rows.
        before = self._misfit(max(0, start - length), start) if start > FEWEST_ROWS else 0
        return self._misfit(start, min(start + length, self.step.stop)) - before

    def _misfit(self, start: int, stop: int) -> float:
        assert self.expected is not None
        return self._way * _excess(self.column[start:stop], self.expected[start:stop])


def _excess(actual: np.ndarray, expected: np.ndarray) -> float:
    """The logarithm of the labels' slope on their predictions, which a new cause leaves at 1."""
    slope = (actual * np.sign(expected)).mean() / (np.abs(expected).mean() or np.inf)
    return float(log(max(slope, 1e-300)))
