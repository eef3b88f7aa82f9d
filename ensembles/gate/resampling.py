"""A challenger's gain over the folds and the holdout, with its standard error.

The corrected resampled t-test widens the error of the mean for the training rows that folds share.
A handful of folds measure that error badly, so here most of it is measured between blocks of rows
within the folds. The holdout counts as one more fold.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .ttest import ROUNDING, Estimate, differences, overlap

Design = Literal["shuffled", "grouped", "ordered"]

# Factors on the test's n_test/n_train term. They were set by simulation: see docs/calibration.md.
DEPENDENCE = {"shuffled": 1.05, "grouped": 1.3, "ordered": 2.4}
# On more rows than this their noise is small, so the luck of a fit counts for more beside it.
MANY_ROWS, DEPENDENCE_ON_MANY_ROWS = 5_000, 1.4
# Folds that vary this many times more than their rows explain differ in their fits as well.
CHANCE = 2
# The share of the variance between folds that counts even where their rows explain it.
FOLD_SHARE = 0.3


@dataclass(frozen=True)
class Merits:
    """One model's scores on the folds and on the holdout, turned so that higher is better.

    `without_block` has an array for each fold of the first repeat, and then one for the holdout:
    the scores on those rows, with each block of them left out in turn.
    """

    folds: np.ndarray
    holdout: float
    without_block: Sequence[np.ndarray]


@dataclass(frozen=True)
class _Noise:
    """One source of error in a mean gain, as residuals whose squares add up to its variance."""

    residuals: np.ndarray
    df: int

    @property
    def variance(self) -> float:
        return float(self.residuals @ self.residuals)

    def times(self, factor: float) -> "_Noise":
        return _Noise(self.residuals * math.sqrt(factor), self.df)


@dataclass(frozen=True)
class Resampling:
    """How the folds were drawn, and their mean sizes. `n_holdout` is 0 unless it is tested."""

    count: int
    repeats: int
    n_train: float
    n_test: float
    n_holdout: int
    design: Design

    def mean(self, values: np.ndarray) -> float:
        """The mean of one value for each fold and the holdout, in which each row counts once."""
        folds = values[: self.count * self.repeats].sum() / self.repeats
        return float(folds + self._holdout * values[-1]) / (self.count + self._holdout)

    def tested(self, merits: Merits) -> np.ndarray:
        """The scores on each fold, and then on the holdout if it is tested."""
        return np.append(merits.folds, merits.holdout) if self.n_holdout else merits.folds

    def estimate(self, challenger: Merits, champion: Merits) -> tuple[Estimate, np.ndarray]:
        """The challenger's gain, and residuals whose squares add up to that of its error."""
        gains = differences(self.tested(challenger), self.tested(champion))
        gain = self.mean(gains)
        # Each of the first repeat's folds, and then the holdout if it is tested.
        places = [*range(self.count), -1][: self.count + bool(self.n_holdout)]
        blocks = [
            _block_residuals(challenger.without_block[at], champion.without_block[at])
            for at in places
        ]
        dependence = self._dependence
        if self.design == "ordered":
            sources = [_between_stretches(gains[places], blocks).times(1 + dependence)]
            most_df = sources[0].df
        else:
            folds, rows = self._between_folds(gains - gain), self._within_folds(blocks)
            unexplained = max(0, 1 - CHANCE * rows.variance / (folds.variance or 1))
            # Where the rows explain nothing, this is the corrected t-test on the folds alone.
            weight = (1 - unexplained) * FOLD_SHARE + unexplained * (1 + dependence)
            sources = [folds.times(weight), rows.times(dependence)]
            # Only the folds show the luck of a fit, and a few of them can agree by chance.
            most_df = min(2 * (len(places) - 1), (len(places) - 1) ** 2)
        variance = sum(source.variance for source in sources)
        residuals = np.concatenate([source.residuals for source in sources])
        if math.sqrt(variance) <= ROUNDING * abs(gain):
            return Estimate(gain, 0.0, len(gains) - 1), 0 * residuals
        # Satterthwaite's degrees of freedom for a sum of variances.
        df = 1 / sum((source.variance / variance) ** 2 / source.df for source in sources)
        return Estimate(gain, math.sqrt(variance), min(df, most_df)), residuals

    @property
    def _holdout(self) -> float:
        """The holdout's size, in folds."""
        return self.n_holdout / self.n_test

    @property
    def _dependence(self) -> float:
        """What shared training rows add to the mean's variance, in units of that variance."""
        factor = DEPENDENCE[self.design]
        if self.n_train + self.n_test > MANY_ROWS:
            factor = max(factor, DEPENDENCE_ON_MANY_ROWS)
        return factor * self.count * overlap(self.n_train, self.n_test)

    def _between_folds(self, residuals: np.ndarray) -> _Noise:
        """The mean's noise if the folds were independent, from how they differ."""
        holdout, df = self._holdout, len(residuals) - 1
        # A small holdout is noisier than a fold. A large one still rests on a single fit.
        sizes = np.append(np.ones(self.count * self.repeats), min(holdout, 1))[: df + 1]
        squared_weights = (self.count + holdout**2) / (self.count + holdout) ** 2
        return _Noise(residuals * np.sqrt(sizes * squared_weights / df), df)

    def _within_folds(self, blocks: list[np.ndarray]) -> _Noise:
        """The mean's noise if the rows were independent, from how blocks of them differ."""
        sizes = [*[1.0] * self.count, self._holdout]
        residuals = [
            one * math.sqrt(size / len(one)) for one, size in zip(blocks, sizes, strict=False)
        ]
        df = max(1, sum(len(one) - 1 for one in blocks if not np.isnan(one).any()))
        noise = _Noise(np.nan_to_num(np.concatenate(residuals)), df)
        return noise.times(1 / (df * (self.count + self._holdout)))


def _block_residuals(challenger: np.ndarray, champion: np.ndarray) -> np.ndarray:
    """Each block's gain less its fold's, by the jackknife. NaN if some score is undefined."""
    if len(champion) < 2:
        return np.zeros(1)
    gains = differences(challenger, champion)
    return (len(gains) - 1) * (gains.mean() - gains)


def _between_stretches(gains: np.ndarray, blocks: list[np.ndarray]) -> _Noise:
    """The mean's noise if stretches of time were independent. Shorter blocks would not be."""
    stretches = np.concatenate(
        [gain + np.nan_to_num(one) for gain, one in zip(gains, blocks, strict=True)]
    )
    count = len(stretches)
    # A fold that could not be cut is one observation, whatever its length.
    df = sum(1 if np.isnan(one).any() else len(one) for one in blocks) - 1
    return _Noise((stretches - stretches.mean()) / math.sqrt(count * df), df)
