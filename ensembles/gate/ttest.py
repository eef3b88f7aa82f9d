"""The corrected resampled t-test of Nadeau and Bengio, and the t-test underneath it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr, stdtr, stdtrit

from ..errors import UserError

# Differences below this share of the scores are floating-point rounding.
ROUNDING = 1e-9
POWER = 0.8


@dataclass(frozen=True)
class TTest:
    """The result of a t-test that a gain exceeds a margin.

    `p` is one-sided, `interval` is two-sided at 95%, and `detectable` is the smallest true gain
    that the test finds four times in five.
    """

    t: float
    p: float
    p_two_sided: float
    gain: float
    interval: tuple[float, float]
    detectable: float
    df: float


@dataclass(frozen=True)
class Estimate:
    """A gain with its standard error. NaN in, NaN out."""

    gain: float
    error: float
    df: float

    def t(self, margin: float) -> float:
        excess = self.gain - margin
        if abs(excess) <= ROUNDING * abs(margin):
            return 0.0
        return excess / self.error if self.error else excess * math.inf

    def p_above(self, margin: float) -> float:
        return float(stdtr(self.df, -self.t(margin)))

    def p_two_sided(self, margin: float) -> float:
        return 2 * float(stdtr(self.df, -abs(self.t(margin))))

    def reach(self, level: float) -> float:
        """How far a one-sided confidence bound at `level` lies from the gain."""
        return float(-stdtrit(self.df, level)) * self.error

    def widened(self, factor: float) -> "Estimate":
        return Estimate(self.gain, self.error * factor, self.df)

    def detectable(self, margin: float, alpha: float) -> float:
        """The smallest true gain that a one-sided test at `alpha` finds with 80% power."""
        return margin + _errors_needed(self.df, alpha) * self.error

    def test(self, margin: float, alpha: float) -> TTest:
        reach = self.reach(0.025)
        return TTest(
            t=self.t(margin),
            p=self.p_above(margin),
            p_two_sided=self.p_two_sided(margin),
            gain=self.gain,
            interval=(self.gain - reach, self.gain + reach),
            detectable=self.detectable(margin, alpha),
            df=self.df,
        )


def corrected_ttest(
    challenger_scores: ArrayLike,
    champion_scores: ArrayLike,
    n_train: float,
    n_test: float,
    *,
    margin: float = 0.0,
    alpha: float = 0.05,
) -> TTest:
    """Test whether a challenger beats a champion, from their scores on the same folds.

    This is the corrected resampled t-test of Nadeau and Bengio, which allows for the training
    rows that folds share.

    Parameters
    ----------
    challenger_scores, champion_scores : array-like of shape (folds,)
        One score for each fold. Higher must be better, so negate a loss.
    n_train, n_test : float
        The mean number of rows that a fold trains on, and that it tests.
    margin : float, default=0.0
        The gain that the challenger must be shown to exceed.
    alpha : float, default=0.05
        The level at which `detectable` is worked out.

    Returns
    -------
    TTest
        With `t`, the one-sided `p`, `p_two_sided`, `gain`, its 95% `interval`, `detectable` and
        `df`. Any score that is not finite makes the figures NaN.

    Examples
    --------
    >>> champion = [0.70, 0.60, 0.80, 0.65, 0.75]
    >>> test = corrected_ttest([0.71, 0.62, 0.83, 0.69, 0.80], champion, 400, 100)
    >>> round(test.gain, 3), round(test.t, 2), round(test.p, 3)
    (0.03, 2.83, 0.024)
    """
    if not 0 < alpha < 0.5:
        raise UserError(f"alpha is {alpha}. Give a level above 0 and below 0.5, such as 0.05.")
    challenger = np.asarray(challenger_scores, dtype=float)
    champion = np.asarray(champion_scores, dtype=float)
    if champion.ndim != 1 or challenger.shape != champion.shape or len(champion) < 2:
        raise UserError(
            f"The challenger's scores have shape {challenger.shape} and the champion's "
            f"{champion.shape}. Give each one score per fold, on the same two or more folds."
        )
    gains = differences(challenger, champion)
    return corrected_estimate(gains, overlap(n_train, n_test)).test(margin, alpha)


def differences(challenger: np.ndarray, champion: np.ndarray) -> np.ndarray:
    """The challenger's scores less the champion's: 0 within rounding, NaN where either failed."""
    gains = np.where(np.isfinite(challenger) & np.isfinite(champion), challenger, np.nan) - champion
    return np.where(np.abs(gains) <= ROUNDING * np.abs(champion), 0.0, gains)


def overlap(n_train: float, n_test: float) -> float:
    """What shared training rows add to the mean's variance, in units of one fold's variance."""
    if not (0 < n_train < math.inf and 0 < n_test < math.inf):
        raise UserError(
            f"n_train is {n_train} and n_test is {n_test}. Give the mean number of rows in a "
            "fold's training and test parts."
        )
    return n_test / n_train


def corrected_estimate(gains: np.ndarray, overlap: float) -> Estimate:
    """The mean of the folds' gains, with Nadeau and Bengio's standard error."""
    gain, spread = float(gains.mean()), float(gains.std(ddof=1))
    if spread <= ROUNDING * abs(gain):
        spread = 0.0
    return Estimate(gain, spread * math.sqrt(1 / len(gains) + overlap), len(gains) - 1)


def _errors_needed(df: float, alpha: float) -> float:
    """How many standard errors a true gain must span to be found with POWER."""
    # SciPy's `nctdtrinc` stalls at low df and tiny alpha.
    spreads = np.sqrt(chdtri(df, (np.arange(50) + 0.5) / 50) / df)
    bars = -stdtrit(df, alpha) * spreads
    return float(brentq(lambda shift: ndtr(shift - bars).mean() - POWER, 0, bars.max() + 1))
