"""Allowing for several challengers and for repeated attempts, as factors on p-values."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from .verdict import Verdict

# Given some challengers' positions and a p-value: how many separate tries they amount to.
Tries = Callable[[np.ndarray, float], float]

DRAWS = 256
# Beyond this depth in the tail, t quantiles overflow and the number of tries no longer matters.
TAIL = 1e-30
# A challenger that is behind with a p above this is a clear loser.
CLEAR_LOSS = 0.7


def attempt_cost(attempt: int) -> float:
    """The factor on the p-value of an attempt: attempt k is tested at alpha / k²."""
    return attempt**2


def spends_an_attempt(verdict: Verdict) -> bool:
    """Whether a verdict makes the next challenge on the same rows harder.

    A refresh, a tie and a try that reached no test had no chance of a lucky win. A clear loser is
    discarded, as in ADDIS-Spending (Tian and Ramdas): a model that is as good as the champion
    seldom loses clearly, so this gives few extra chances to those that could be promoted wrongly.
    """
    if verdict.comparison not in ("refit", "unseen_rows") or verdict.interval == (0, 0):
        return False
    return not (verdict.outcome == "worse" or (verdict.gain < 0 and verdict.p > CLEAR_LOSS))


def holm_tries(family: np.ndarray, p: float) -> float:
    """Count every challenger as a whole try, which is Holm's correction."""
    return len(family)


def max_t_tries(gains: np.ndarray, residuals: np.ndarray) -> Tries:
    """Count correlated challengers as fewer tries, by a rotation test of the largest t.

    `gains` has each challenger's gain less the margin, and `residuals` a row for each, whose
    length is its standard error. Together they make a vector whose t depends only on its angle to
    one axis, and under the null that axis points anywhere. So p is the area of a cap around one
    vector, and the family's p is the area of the union of all the caps. No correlation matrix is
    estimated, which keeps the test valid with few folds.
    """
    df = residuals.shape[1]
    vectors = _unit(np.nan_to_num(np.column_stack([gains / math.sqrt(df), residuals])))
    cosines = vectors @ vectors.T
    # sideways[j, k, draw]: the part along vector k of a random direction at right angles to j.
    along = vectors @ _directions(df + 1)
    sideways = along - cosines[:, :, None] * along[:, None]
    sideways /= np.sqrt(1 - along**2)[:, None]
    depths = np.append((np.arange(DRAWS) + 0.5) / DRAWS, 1)

    def tries(family: np.ndarray, p: float) -> float:
        if len(family) == 1 or not TAIL < p < 0.5:
            return len(family)
        t = -stdtrit(df, p * depths)
        angles = np.arctan2(math.sqrt(df), t)
        inside, edge = angles[:-1], angles[-1]
        pairs = np.ix_(family, family)
        reach = cosines[pairs][..., None] * np.cos(inside) + sideways[pairs] * np.sin(inside)
        # Sample every cap; a point that lies in c caps adds 1/c to the union.
        caps = (reach >= np.cos(edge)).sum(axis=1).clip(min=1)
        return max(1.0, float((1 / caps).mean(axis=1).sum()))

    return tries


def step_down(
    p: np.ndarray, tries: Tries, unscored: int, cost: float, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each challenger's adjusted p, and the level that its own p had to meet.

    Each `unscored` challenger counts as a whole try, the most it could.
    """
    adjusted, levels, running = np.ones(len(p)), np.zeros(len(p)), 0.0
    order = np.argsort(p, kind="stable")
    for rank, index in enumerate(order):
        factor = (tries(order[rank:], p[index]) + unscored) * cost
        if running <= alpha:
            # The first challenger to fail sets the level for all that follow.
            levels[order[rank:]] = alpha / factor
        running = max(running, p[index] * factor)
        if running >= 1:
            break
        adjusted[index] = running
    return adjusted, levels


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


@lru_cache
def _directions(dimensions: int) -> np.ndarray:
    """Random unit vectors. They are seeded, so that the same scores always get the same p."""
    return _unit(np.random.default_rng(0).standard_normal((DRAWS, dimensions))).T
