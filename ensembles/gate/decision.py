"""From estimated gains to a verdict and its sentence, whichever comparison produced them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..errors import UserError
from .multiplicity import Tries, attempt_cost, holm_tries, step_down
from .ttest import Estimate
from .verdict import ChallengerTest, Comparison, Outcome, Rule, Verdict


@dataclass(frozen=True)
class Terms:
    """The terms on which challengers are judged."""

    metric: str
    opponent: str
    rule: Rule
    comparison: Comparison
    attempt: int
    dropped: int
    non_inferiority: float | None = None

    def __post_init__(self) -> None:
        if self.dropped < 0:
            raise UserError(f"{self.dropped} challengers were dropped. Give a count of 0 or more.")
        if self.non_inferiority is not None and not 0 < self.non_inferiority < math.inf:
            raise UserError(
                f"The non-inferiority margin is {self.non_inferiority}. Give the largest loss of "
                f"{self.metric} that you accept, as a number above 0."
            )

    @property
    def margin(self) -> float:
        """The gain that a challenger must be shown to exceed."""
        return self.rule.margin if self.non_inferiority is None else -self.non_inferiority

    def blocked(self, reason: str, challenger: str | None = None) -> Verdict:
        return replace(Verdict.blocked(reason, challenger), attempt=self.attempt)

    def decide(
        self, estimates: Mapping[str, Estimate], caution: float, tries: Tries = holm_tries
    ) -> Verdict:
        """Decide with standard errors `caution` times as wide. Some estimate must be a number.

        `tries` knows the challengers by their positions among those that are not NaN.
        """
        scored = {name: one for name, one in estimates.items() if not math.isnan(one.gain)}
        unscored = self.dropped + len(estimates) - len(scored)
        cost = attempt_cost(self.attempt)
        p = np.array([self._p(one, caution, self.margin) for one in scored.values()])
        adjusted = dict(zip(scored, step_down(p, tries, unscored, cost).tolist(), strict=True))
        tests = [
            self._test(name, one, caution, adjusted.get(name, math.nan))
            for name, one in estimates.items()
        ]
        best = max(
            (test for test in tests if test.name in scored),
            key=lambda test: (test.p_adjusted <= self.rule.alpha, test.gain),
        )
        level = self.rule.alpha / cost
        level /= tries(np.arange(len(scored)), level / len(scored)) + unscored
        verdict = Verdict(
            outcome=best.outcome,
            challenger=best.name,
            gain=best.gain,
            interval=best.interval,
            t=best.t,
            p=best.p,
            p_adjusted=best.p_adjusted,
            detectable=scored[best.name].widened(caution).detectable(self.margin, level),
            comparison=self.comparison,
            passed=best.p_adjusted <= self.rule.alpha,
            attempt=self.attempt,
            tests=tests,
        )
        return verdict.adding(self._reason(verdict))

    def _p(self, estimate: Estimate, caution: float, margin: float) -> float:
        if estimate.gain == estimate.error == 0:
            return 1.0  # Identical scores never promote, not even as "no worse".
        return max(estimate.p_above(margin), estimate.widened(caution).p_above(margin))

    def _test(self, name: str, one: Estimate, caution: float, p_adjusted: float) -> ChallengerTest:
        test = one.test(self.margin, self.rule.alpha)
        outcome: Outcome = "inconclusive"
        if math.isnan(p_adjusted):
            outcome = "blocked"
        elif p_adjusted <= self.rule.alpha:
            superior = self.non_inferiority is None or self._superior(one, caution)
            outcome = "better" if superior else "equivalent"
        elif self.non_inferiority is None and self._equivalent(one.widened(caution)):
            outcome = "equivalent"
        elif test.interval[1] < 0:
            outcome = "worse"
        return ChallengerTest(
            name, test.gain, test.interval, test.t, test.p, test.p_two_sided, p_adjusted, outcome
        )

    def _superior(self, estimate: Estimate, caution: float) -> bool:
        p = self._p(estimate, caution, self.rule.margin)
        return p * (1 + self.dropped) * attempt_cost(self.attempt) <= self.rule.alpha

    def _equivalent(self, estimate: Estimate) -> bool:
        """Two one-sided tests."""
        if (bound := self.rule.equivalence) is None:
            return False
        return max(estimate.p_above(-bound), estimate.p_below(bound)) <= self.rule.alpha

    def _reason(self, verdict: Verdict) -> str:
        name, (low, high) = verdict.challenger, verdict.interval
        if verdict.gain == low == high == 0:
            return f"{name} and {self.opponent} have identical {self.metric} scores."
        gain = f"a gain of {verdict.gain:.3g} in {self.metric}"
        p = "< 0.0001" if verdict.p_adjusted < 1e-4 else f"= {verdict.p_adjusted:.3g}"
        attempt = f" at attempt {self.attempt}" if self.attempt > 1 else ""
        evidence = f"(95% interval {low:.3g} to {high:.3g}, adjusted p {p}{attempt})"
        if verdict.outcome == "better":
            return f"{name} beat {self.opponent} by {verdict.gain:.3g} in {self.metric} {evidence}."
        if verdict.outcome == "worse":
            claim = f"lost to {self.opponent}"
        elif self.non_inferiority is not None:
            claim = "is" if verdict.passed else "was not shown to be"
            claim += f" at most {self.non_inferiority:g} worse than {self.opponent}"
        elif verdict.outcome == "equivalent":
            claim = f"is within {self.rule.equivalence:g} of {self.opponent}"
        else:
            claim = f"was not shown to beat {self.opponent}"
            claim += f" by more than {self.margin:g}" if self.margin else ""
        return f"{name} {claim}, with {gain} {evidence}."
