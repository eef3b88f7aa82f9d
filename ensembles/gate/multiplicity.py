"""Allowing for several challengers and for repeated attempts, as factors on p-values."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

# Given some challengers' positions and a p-value: how many separate tries they amount to.
Tries = Callable[[np.ndarray, float], float]

DRAWS = 256
# Beyond this depth in the tail, t quantiles overflow and the number of tries no longer matters.
TAIL = 1e-30


def attempt_cost(attempt: int) -> float:
    """The factor on the p-value of an attempt: attempt k is tested at alpha / k²."""
    return attempt**2


def holm_tries(family: np.ndarray, p: float) -> float:
    """Count every challenger as a whole try, which is Holm's correction."""
    return len(family)


def max_t_tries(gains: np.ndarray, variance_factor: float) -> Tries:
    """Count correlated challengers as fewer tries, by a rotation test of the largest t.

    `gains` is (challengers, folds), less the margin. Its mean over folds has `variance_factor`
    times one fold's variance. Scaled to match its residuals, each row is a vector whose t depends
    only on its angle to one axis, and under the null that axis points anywhere. So p is the area
    of a cap around one vector, and the family's p is the area of the union of all the caps. No
    correlation matrix is estimated, which keeps the test valid with few folds.
    """
    folds = gains.shape[1]
    mean = gains.mean(axis=1, keepdims=True)
    vectors = _unit(gains - mean + mean / math.sqrt(variance_factor * folds))
    cosines = vectors @ vectors.T
    # sideways[j, k, draw]: the part along vector k of a random direction at right angles to j.
    along = vectors @ _directions(folds)
    sideways = along - cosines[:, :, None] * along[:, None]
    sideways /= np.sqrt(1 - along**2)[:, None]
    depths = np.append((np.arange(DRAWS) + 0.5) / DRAWS, 1)

    def tries(family: np.ndarray, p: float) -> float:
        if len(family) == 1 or not TAIL < p < 0.5:
            return len(family)
        t = -stdtrit(folds - 1, p * depths)
        angles = np.arctan2(math.sqrt(folds - 1), t)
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
def _directions(folds: int) -> np.ndarray:
    """Seeded, so that the same scores always get the same p."""
    return _unit(np.random.default_rng(0).standard_normal((DRAWS, folds))).T
