"""Turning estimated gains into a verdict, whichever comparison produced them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from .multiplicity import Tries, attempt_cost, holm_tries, step_down
from .ttest import Estimate
from .verdict import ChallengerTest, Comparison, Outcome, Rule, Verdict
from .wording import allowances, explained, percent, roughly


@dataclass(frozen=True)
class Gain:
    """A challenger's gain, as the textbook test estimates it and as the gate does."""

    textbook: Estimate
    calibrated: Estimate

    @property
    def is_tie(self) -> bool:
        """Whether the two models scored the same everywhere."""
        return self.calibrated.gain == self.calibrated.error == 0


@dataclass(frozen=True)
class Terms:
    """The terms on which challengers are judged. `dropped` counts those that have no scores."""

    metric: str
    opponent: str
    rule: Rule
    comparison: Comparison
    attempt: int
    dropped: int = 0
    non_inferiority: float | None = None

    @property
    def margin(self) -> float:
        """The gain that a challenger must be shown to exceed."""
        return self.rule.margin if self.non_inferiority is None else -self.non_inferiority

    def blocked(self, reason: str, challenger: str | None = None) -> Verdict:
        return replace(Verdict.blocked(reason, challenger), attempt=self.attempt)

    def decide(
        self, gains: Mapping[str, Gain], score: float, rows: int, tries: Tries = holm_tries
    ) -> Verdict:
        """The verdict on the best of `gains`, of which at least one must be a number.

        The gains were measured on `rows` rows, where the opponent scored `score`. `tries` knows
        the challengers by their positions in `gains`.
        """
        alpha, names = self.rule.alpha, list(gains)
        p = np.array([one.calibrated.p_above(self.margin) for one in gains.values()])
        # A tie cannot pass, not even as "no worse", so it is no try.
        ties = np.array([one.is_tie for one in gains.values()])
        tried = np.flatnonzero(~np.isnan(p) & ~ties)
        unscored = self.dropped + int(np.isnan(p).sum())
        adjusted, levels = np.where(ties, 1.0, np.nan), np.full(len(p), alpha)
        adjusted[tried], levels[tried] = step_down(
            p[tried],
            lambda family, p: tries(tried[family], p),
            unscored,
            attempt_cost(self.attempt),
            alpha,
        )
        tests = [
            self._test(name, gains[name], p_adjusted, level, score)
            for name, p_adjusted, level in zip(names, adjusted.tolist(), levels, strict=True)
        ]
        best = max(
            (test for test in tests if test.outcome != "blocked"),
            key=lambda test: (test.p_adjusted <= alpha, test.gain),
        )
        estimate, level = gains[best.name].calibrated, levels[names.index(best.name)]
        unsettled = best.outcome == "inconclusive"
        verdict = Verdict(
            outcome=best.outcome,
            challenger=best.name,
            metric=self.metric,
            champion_score=score,
            gain=best.gain,
            gain_percent=best.gain_percent,
            interval=best.interval,
            bounds=best.bounds,
            alpha=alpha,
            margin=self.margin,
            t=best.t,
            p=best.p,
            p_adjusted=best.p_adjusted,
            allowed_for=allowances(len(tried) + unscored, self.attempt),
            detectable=estimate.detectable(self.margin, level),
            rows_needed=self._rows_needed(estimate, level, rows) if unsettled else None,
            comparison=self.comparison,
            passed=best.p_adjusted <= alpha,
            attempt=self.attempt,
            tests=tests,
        )
        return explained(verdict, self.opponent, self.rule.equivalence)

    def _test(
        self, name: str, gain: Gain, p_adjusted: float, level: float, score: float
    ) -> ChallengerTest:
        estimate, alpha = gain.calibrated, self.rule.alpha
        # Other tries cannot make a challenger look worse than it is, so they move one bound only.
        low, high = estimate.gain - estimate.reach(level), estimate.gain + estimate.reach(alpha)
        outcome: Outcome = "inconclusive"
        if math.isnan(p_adjusted):
            outcome = "blocked"
        elif p_adjusted <= alpha:
            superior = self.non_inferiority is None or low > self.rule.margin
            outcome = "better" if superior else "equivalent"
        elif self.non_inferiority is None and self._is_equivalent(estimate):
            outcome = "equivalent"
        elif high < 0:
            outcome = "worse"
        textbook, reach = gain.textbook, estimate.reach(0.025)
        return ChallengerTest(
            name=name,
            gain=estimate.gain,
            gain_percent=percent(estimate.gain, score),
            interval=(estimate.gain - reach, estimate.gain + reach),
            bounds=(low, high),
            t=textbook.t(self.margin),
            p=textbook.p_above(self.margin),
            p_two_sided=textbook.p_two_sided(self.margin),
            p_adjusted=p_adjusted,
            outcome=outcome,
        )

    def _is_equivalent(self, estimate: Estimate) -> bool:
        """Whether two one-sided tests put the gain within the rule's equivalence margin."""
        bound = self.rule.equivalence
        return bound is not None and abs(estimate.gain) + estimate.reach(self.rule.alpha) <= bound

    def _rows_needed(self, estimate: Estimate, level: float, rows: int) -> int | None:
        """The further rows that would settle this gain, one way or the other, 4 times in 5."""
        if estimate.gain > self.margin:
            shortfall = estimate.detectable(0, level) / (estimate.gain - self.margin)
        elif estimate.gain < 0:
            shortfall = estimate.detectable(0, self.rule.alpha) / estimate.gain
        else:
            return None
        return roughly(rows * (shortfall**2 - 1))
