"""Finding the places where a numeric column's values suddenly grow or shrink.

The size of some values is the logarithm of their typical magnitude, so a factor is a difference
of sizes. Zeros are left out by the caller, being the same in most units.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy import log
from scipy.signal import find_peaks

from .checks_gaps import FEWEST_ROWS

# Values on each side of a step. Short windows suit a smooth column, and long ones a noisy one.
WINDOWS = (4, 16, 64, 256)
# Steps that are closer than this many values are one step.
APART = 64
LEAST_STEP, LEAST_ERRORS, MOST_STEPS = log(1.25), 3, 8


@dataclass(frozen=True)
class Window:
    """For one length of window: the size of the last one, and how much neighbours differ."""

    length: int
    last_size: float
    noise: float


@dataclass(frozen=True)
class Step:
    """The values from `start` to `stop` begin with a `jump` in size, of so many standard errors.

    `before` is the size of the values that precede them. Steady growth also sets long windows
    apart, but is not `sudden`.
    """

    start: int
    stop: int
    jump: float
    errors: float
    before: float
    sudden: bool


def size_of(values: np.ndarray) -> float:
    """The size of some values. Square roots keep both spikes and tiny values from deciding it."""
    return float(2 * log(_roots(values).mean() + 1e-150))


def rolling_sizes(values: np.ndarray, length: int) -> np.ndarray:
    sums = np.append(0, _roots(values).cumsum())
    return _size(sums[length:] - sums[:-length], length)


def measure_windows(values: np.ndarray) -> list[Window]:
    windows, noise = [], 2e-4
    for length in (length for length in WINDOWS if 2.5 * length <= len(values)):
        sizes = rolling_sizes(values, length)
        # A quantile, so that a change that was accepted does not hide the next one.
        measured = np.quantile(np.abs(sizes[length:] - sizes[:-length]), 0.9) / 1.645
        # Few long windows measure little, and four times the values can only halve the noise.
        noise = max(float(measured), noise / 2)
        windows.append(Window(length, float(sizes[-1]), noise))
    return windows


def jumps(values: np.ndarray, windows: list[Window]) -> tuple[np.ndarray, np.ndarray]:
    """At each value, the size from there on less the size before, and that in standard errors.

    Each length of window gives an estimate, and the more precise ones count for more.
    """
    count, roots = len(values), _roots(values)
    total, precision = np.zeros(count), np.zeros(count)
    for window in windows:
        length = window.length
        trained = np.full(length, np.exp(window.last_size / 2))
        sums = np.concatenate([np.zeros(1), trained, roots, np.zeros(length)]).cumsum()
        within = sums[length:] - sums[:-length]
        following = np.minimum(length, np.arange(count, 0, -1))
        jump = _size(within[length:][:count], following) - _size(within[:count], length)
        weight = 2 / (window.noise**2 * (1 + length / following))
        total += weight * jump
        precision += weight
    return total / precision, total / precision**0.5


def find_steps(values: np.ndarray, windows: list[Window], suspect: slice | None) -> Iterator[Step]:
    """The clearest steps in `values`, which follow the values that `windows` were measured on.

    A stretch that is `suspect` for another reason comes first, however unclear its step.
    """
    if len(values) < FEWEST_ROWS:
        return
    jump, errors = jumps(values, windows)
    heights = np.where(np.abs(jump) > LEAST_STEP, np.abs(errors), 0)[: 1 - FEWEST_ROWS]
    near, far = windows[-2:]

    def step(start: int, stop: int | None = None) -> Step:
        before = _size_before(values, start, far)
        stop = stop or start + _length(values[start:], jump[start:], before)
        ahead, behind = values[start:stop], _size_before(values, start, near)
        soon, later = size_of(ahead[: near.length]) - behind, size_of(ahead[: far.length]) - before
        return Step(start, stop, jump[start], heights[start], before, abs(soon) > 0.6 * abs(later))

    if suspect and heights[suspect.start]:
        yield step(suspect.start, suspect.stop)
    starts = find_peaks(np.pad(heights, 1), LEAST_ERRORS, distance=APART)[0] - 1
    yield from map(step, sorted(starts.tolist(), key=lambda at: -heights[at])[:MOST_STEPS])


def _size_before(values: np.ndarray, start: int, window: Window) -> float:
    earlier = values[max(0, start - window.length) : start]
    trained = np.full(window.length - len(earlier), np.exp(window.last_size))
    return size_of(np.append(trained, earlier))


def _length(values: np.ndarray, jump: np.ndarray, before: float) -> int:
    """How many values stay nearer the new size than the old: all, or up to a step back."""
    halfway = np.exp((before + jump[0] / 2) / 2)
    lead = np.append(0, np.sign(jump[0]) * (_roots(values) - halfway).cumsum())
    may_stop = np.append(jump / jump[0] < -0.6, True)
    may_stop[-FEWEST_ROWS:-1] = may_stop[:FEWEST_ROWS] = False
    return int(np.where(may_stop, lead, -np.inf).argmax())


def _roots(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.abs(values)))


def _size(sums: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    # A running sum loses tiny values that follow huge ones.
    return np.asarray(2 * log(np.maximum(sums / count, 1e-150)))
