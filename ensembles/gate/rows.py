"""Judging two fitted models on rows that neither has seen."""

import math
from collections.abc import Callable

import numpy as np

from .decision import Gain, Terms
from .ttest import Estimate
from .verdict import DEFAULT_RULE, Rule, Verdict

MIN_ROWS, MIN_ORDERED_ROWS, MIN_GROUPS = 50, 100, 10
BLOCKS = 40
# Stretches of time are few and long, so that neighbours are nearly independent.
STRETCHES = 8
# The gate widens the error by CAUTION + SKEW / √units: the first leaves room for later
# attempts, the second for rare large losses that a small sample misses. See docs/calibration.md.
CAUTION, SKEW = 1.2, 4.2
# In time order, a model's good spell can also outlast a stretch.
ORDERED_CAUTION = 1.82
# A gain this small is floating-point rounding.
NOTHING = 1e-14


def judge_rows(
    name: str,
    gain_on: Callable[[np.ndarray], float],
    n_rows: int,
    *,
    metric: str,
    score: float = math.nan,
    rule: Rule = DEFAULT_RULE,
    groups: np.ndarray | None = None,
    ordered: bool = False,
    non_inferiority: float | None = None,
    attempt: int = 1,
    opponent: str = "the champion",
) -> Verdict:
    """Test a challenger's gain in any metric, by a jackknife over blocks of rows.

    `gain_on` gives the gain on some row positions, which with `ordered` run forward in time.
    `score` is the opponent's on them all. With `non_inferiority`, the challenger passes if it is
    shown to lose less than that.
    """
    terms = Terms(
        metric,
        opponent,
        rule,
        "unseen_rows" if non_inferiority is None else "non_inferiority",
        attempt,
        non_inferiority=non_inferiority,
    )
    rows = np.arange(n_rows)
    units = rows if groups is None else np.unique(groups, return_inverse=True)[1]
    n_units = len(np.unique(units))
    for count, needed, kind in (
        (n_rows, MIN_ORDERED_ROWS if ordered else MIN_ROWS, "rows"),
        (n_units, MIN_GROUPS, "groups"),
    ):
        if count < needed:
            return terms.blocked(
                f"Too few {kind} are new to both {name} and {opponent} ({count}): "
                f"supply at least {needed} that neither was trained on.",
                name,
            )
    partitions = [rows * STRETCHES // n_rows] if ordered else []
    if groups is not None or not ordered:
        # Shuffled, because dealing out sorted rows in turn would hide their variance.
        partitions.append(np.random.default_rng(0).permutation(n_units)[units] % BLOCKS)
    estimates = [_jackknife(gain_on, blocks) for blocks in partitions]
    if not all(math.isfinite(estimate.error) for estimate in estimates):
        return terms.blocked(
            f"The gain in {metric} is undefined on the unseen rows or on a part of them: "
            "supply more rows, with several of every class, or test on another metric.",
            name,
        )
    widest = max(estimates, key=lambda estimate: estimate.detectable(0, rule.alpha))
    caution = (ORDERED_CAUTION if ordered else CAUTION) + SKEW / math.sqrt(n_units)
    return terms.decide({name: Gain(widest, widest.widened(caution))}, score, n_rows)


def _jackknife(gain_on: Callable[[np.ndarray], float], blocks: np.ndarray) -> Estimate:
    count = int(blocks.max()) + 1
    # No block is numbered -1, so the first gain is on all the rows.
    gains = np.array([gain_on(np.flatnonzero(blocks != block)) for block in range(-1, count)])
    if not np.isfinite(gains).all():
        return Estimate(math.nan, math.nan, count - 1)
    gains = np.where(np.abs(gains) <= NOTHING, 0.0, gains)
    variance = (count - 1) * np.mean((gains[1:] - gains[0]) ** 2)
    return Estimate(float(gains[0]), math.sqrt(variance), count - 1)
