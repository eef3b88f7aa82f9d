"""Judging two fitted models on rows that neither has seen."""

from collections.abc import Callable

import numpy as np

from .multiplicity import attempt_cost
from .ttest import Estimate
from .verdict import DEFAULT_RULE, Outcome, Rule, Verdict


def judge_rows(
    name: str,
    gain_on: Callable[[np.ndarray], float],
    n_rows: int,
    *,
    metric: str,
    rule: Rule = DEFAULT_RULE,
    groups: np.ndarray | None = None,
    ordered: bool = False,
    non_inferiority: float | None = None,
    attempt: int = 1,
    dropped: int = 0,
    opponent: str = "the champion",
) -> Verdict:
    """A delete-a-block jackknife test of `gain_on`, the gain on the given row positions."""
    rows = np.arange(n_rows)
    units = rows if groups is None else np.unique(groups, return_inverse=True)[1]
    if len(np.unique(units)) < 30:
        return Verdict.blocked("Too few unseen rows or groups: supply at least 30.", name)
    blocks = rows * 30 // n_rows if ordered else units % 30
    left = np.array([gain_on(rows[blocks != block]) for block in range(30)])
    estimate = Estimate(float(gain_on(rows)), float(left.std() * 29**0.5), 29)
    x = estimate.test(-non_inferiority if non_inferiority else rule.margin, rule.alpha)
    cost = (1 + dropped) * attempt_cost(attempt)
    passed = x.p * cost <= rule.alpha
    outcome: Outcome = "equivalent" if passed else "inconclusive"
    if estimate.p_above(rule.margin) * cost <= rule.alpha:
        outcome = "better"
    return Verdict(
        outcome, name, x.gain, x.interval, x.t, x.p, min(x.p * cost, 1.0), x.detectable,
        f"{name} against {opponent} is {outcome}: gain {x.gain:.3g} {metric}.",
        "non_inferiority" if non_inferiority else "unseen_rows", passed, attempt,
    )  # fmt: skip
