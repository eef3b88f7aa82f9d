"""Logarithmic pooling: multiplies members' probabilities, each raised to a power of its own.

The powers weigh the members and calibrate the result at once. A forest's timid probabilities get a
large one, and a net's bold ones a small one.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

# Added to each probability, so that no member can rule a class out.
FLOOR = 1e-5
# How strongly few rows hold the powers to an even share of one, in units of one row's log loss.
RESTRAINT = 1.0


def pool(probabilities: list[np.ndarray], powers: np.ndarray) -> np.ndarray:
    """Return the normalised product of the probabilities, each raised to its power."""
    pairs = zip(probabilities, powers, strict=True)
    return np.asarray(softmax(sum(power * np.log(one + FLOOR) for one, power in pairs), axis=1))


def best_powers(
    probabilities: list[np.ndarray], y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Find the powers, none below zero, whose pool has the least log loss on classes `y`."""
    # Members, classes, rows: sums over a few classes are quick when rows lie side by side.
    logs, rows = np.log([one.T + FLOOR for one in probabilities]), np.arange(len(y))
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    actual, even = logs[:, y, rows] @ shares, np.full(len(logs), 1 / len(logs))

    def loss_and_slopes(powers: np.ndarray) -> tuple[float, np.ndarray]:
        pooled = log_softmax(np.tensordot(powers, logs, 1), axis=0)
        stray = powers - even
        pull = RESTRAINT / len(y) * (stray + stray.sum())
        slopes = np.tensordot(logs, np.exp(pooled) * shares, 2) - actual
        return stray @ pull - pooled[y, rows] @ shares, slopes + 2 * pull

    bounds = [(0, None)] * len(logs)
    powers = minimize(loss_and_slopes, even, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
    return powers if powers.any() else even
