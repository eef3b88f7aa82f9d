"""Comparing two served models batch after batch, with bounds that hold however often one looks.

The question is Choe and Ramdas's ("Comparing Sequential Forecasters"): which model has done better
on average so far? Their bounds need bounded losses. These are the normal-mixture bounds of a
t-statistic, which suit any metric, with an error that allows for autocorrelation and groups.
"""

import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from scipy.fft import dct

from .rows import MIN_ROWS, NOTHING, SKEW
from .ttest import Estimate
from .verdict import DEFAULT_RULE, UNKNOWN, Outcome, Rule, Verdict
from .wording import explained, percent, roughly

# The contender's and the opponent's higher-is-better scores on some positions of a batch.
MeritsOn = Callable[[np.ndarray], tuple[float, float]]

STRETCHES, BUCKETS = 64, 32
# The error of the mean gain is measured on the slowest waves in the series of gains, or on the
# very slowest if those are larger.
WAVES, SLOWEST_WAVES = 24, 6
# The mixture's variance at the first look, in squared standard errors. The bounds are then nearly
# as tight there as after fifty more looks of that size.
SPREAD = 6


@dataclass(frozen=True)
class Tally:
    """The gains of one model over another so far, in a space that does not grow with the rows.

    A part of the rows is kept as [rows, total gain]. `stretches` are consecutive parts, and
    `buckets` hold whole groups. `first_look` is the number of rows when there were first enough.
    """

    stretches: list[list[float]] = field(default_factory=list)
    buckets: list[list[float]] = field(default_factory=list)
    opponent_total: float = 0.0
    first_look: int = 0

    @property
    def rows(self) -> int:
        """The number of rows counted."""
        return int(sum(rows for rows, _ in self.stretches))

    def adding(self, merits_on: MeritsOn, n_rows: int, groups: Any = None) -> "Tally":
        """The tally after a batch, whose positions run in the order that its rows arose.

        `groups` are labels, spelt alike in every batch. A batch on which the metric is undefined
        is not counted.
        """
        places = np.arange(n_rows)
        ours, theirs = merits_on(places) if n_rows else UNKNOWN
        if not math.isfinite(ours - theirs):
            return self
        rows = self.rows + n_rows
        count = min(n_rows, max(8, STRETCHES * n_rows // rows))
        added = _parts(merits_on, places * count // n_rows, count)
        buckets = np.reshape(self.buckets, (-1, 2))
        if groups is not None:
            labels, codes = np.unique(np.asarray(groups, dtype=str), return_inverse=True)
            hashes = np.array([zlib.crc32(label.encode()) for label in labels])
            earlier = buckets if len(buckets) else 0
            buckets = earlier + _parts(merits_on, hashes[codes] % BUCKETS, BUCKETS)
        return Tally(
            _merged(self.stretches + added.tolist()),
            buckets.tolist(),
            self.opponent_total + n_rows * float(theirs),
            self.first_look or rows * (rows >= MIN_ROWS),
        )

    def to_dict(self) -> dict[str, Any]:
        """The tally as strict JSON."""
        return asdict(self)

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Tally":
        """The inverse of `to_dict`."""
        return cls(**record)


def judge_tally(
    name: str,
    tally: Tally,
    *,
    metric: str,
    rule: Rule = DEFAULT_RULE,
    opponent: str = "the champion",
) -> Verdict:
    """Say whether `name` or its opponent is shown to be ahead by more than the rule's margin.

    The chance of a false call, for either side and at any look, is the rule's alpha.
    """
    rows, margin = tally.rows, rule.margin
    if not rows:
        note = f"No rows have been counted for {name} against {opponent}."
        return Verdict("inconclusive", name, notes=[note], comparison="later_rows", metric=metric)
    gain = sum(total for _, total in tally.stretches) / rows
    reach = p = math.nan
    if tally.first_look:
        spread = SPREAD * rows / tally.first_look
        estimates = [_over_time(np.array(tally.stretches), gain)]
        if tally.buckets:
            estimates.append(_over_groups(np.array(tally.buckets), gain))
        reach = max(_reach(one, spread, rule.alpha) for one in estimates)
        p = max(_p(one, spread, margin) for one in estimates)
    outcome: Outcome = "inconclusive"
    needed = None
    if abs(gain) - reach > margin:
        outcome = "better" if gain > 0 else "worse"
    elif math.isfinite(reach) and abs(gain) > margin:
        needed = roughly(rows * ((reach / (abs(gain) - margin)) ** 2 - 1))
    bounds = (gain - reach, gain + reach) if math.isfinite(reach) else UNKNOWN
    verdict = Verdict(
        outcome,
        name,
        metric=metric,
        gain=gain,
        gain_percent=percent(gain, tally.opponent_total / rows),
        interval=bounds,
        bounds=bounds,
        alpha=rule.alpha,
        margin=margin,
        p_adjusted=p,
        allowed_for=["every look so far"],
        rows_needed=needed,
        comparison="later_rows",
        passed=outcome == "better",
    )
    if math.isfinite(reach):
        return explained(verdict, opponent)
    lacking = "groups" if tally.first_look else "rows"
    return verdict.adding(f"There are too few {lacking} so far to compare {name} with {opponent}.")


def _parts(merits_on: MeritsOn, part: np.ndarray, count: int) -> np.ndarray:
    """[rows, total gain] for each part of a batch. A total is what the batch loses without it.

    These are the jackknife's pseudo-values, which also remove most of the bias that a metric such
    as RMSE has on a small batch.
    """

    def total(kept: np.ndarray) -> float:
        ours, theirs = merits_on(np.flatnonzero(kept)) if kept.any() else (0.0, 0.0)
        return 0.0 if abs(ours - theirs) <= NOTHING else float(kept.sum() * (ours - theirs))

    sizes, whole = np.bincount(part, minlength=count), total(part >= 0)
    totals = np.array([whole - total(part != at) if sizes[at] else 0.0 for at in range(count)])
    # A part without which the metric is undefined holds all that is known of the gain.
    vital = ~np.isfinite(totals)
    if vital.any():
        totals = whole * vital / vital.sum()
    return np.column_stack([sizes, totals])


def _merged(stretches: list[list[float]]) -> list[list[float]]:
    """At most STRETCHES stretches, by joining the smallest neighbours."""
    while len(stretches) > STRETCHES:
        sizes = np.array(stretches)[:, 0]
        at = int((sizes[1:] + sizes[:-1]).argmin())
        stretches[at : at + 2] = [np.add(stretches[at], stretches[at + 1]).tolist()]
    return stretches


def _over_time(stretches: np.ndarray, gain: float) -> Estimate:
    """The gain with an error from its slowest waves, scaled up for what is slower still."""
    sizes, totals = stretches.T
    residuals, count = totals - sizes * gain, len(sizes)
    if not np.ptp(residuals):
        return Estimate(gain, 0.0, WAVES)
    power = dct(residuals, norm="ortho")[1:] ** 2
    cosines = np.cos(np.pi * np.arange(1, count) / count)
    # The correlation between neighbours, which comes out too low by about (1 + 4 memory) / count.
    memory = np.average(cosines, weights=power)
    memory = float(np.clip(memory + (1 + 4 * memory) / count, 0, 0.97))
    # Under that correlation, this makes every wave as large as the slowest possible.
    power *= (1 + memory**2 - 2 * memory * cosines) / (1 - memory) ** 2
    rows = sizes.sum()
    error = math.sqrt(count * max(power[:WAVES].mean(), power[:SLOWEST_WAVES].mean())) / rows
    # Correlated stretches mean that the rows so far span few spells, so the error is unsure too.
    return Estimate(gain, error * (1 + memory) * (1 + SKEW / math.sqrt(rows)), WAVES)


def _over_groups(buckets: np.ndarray, gain: float) -> Estimate:
    """The gain with an error from the differences between groups."""
    sizes, totals = buckets[buckets[:, 0] > 0].T
    count, rows = len(sizes), sizes.sum()
    if count < 2:
        return Estimate(gain, math.inf, 1)
    residuals = totals - sizes * totals.sum() / rows
    error = math.sqrt(np.sum(residuals**2 / (1 - sizes / rows))) / rows
    return Estimate(gain, error, count - 1)


def _p(estimate: Estimate, spread: float, margin: float) -> float:
    """The inverse of the mixture's likelihood ratio, for a gain above `margin`."""
    if not (t := estimate.t(margin)) > 0:
        return 1.0
    unexplained = estimate.df / (estimate.df + t**2)
    ratio = unexplained + (1 - unexplained) / (1 + spread)
    return min(1.0, math.sqrt(1 + spread) * ratio ** ((estimate.df + 1) / 2))


def _reach(estimate: Estimate, spread: float, alpha: float) -> float:
    """How far from the gain a margin must lie for `_p` to fall to `alpha`."""
    ratio = (alpha / math.sqrt(1 + spread)) ** (2 / (estimate.df + 1))
    unexplained = (ratio * (1 + spread) - 1) / spread
    if unexplained <= 0:
        return math.inf
    return estimate.error * math.sqrt(estimate.df * (1 / unexplained - 1))
