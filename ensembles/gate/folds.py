"""Judging challengers against a champion that was refitted on the same folds."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .multiplicity import attempt_cost
from .ttest import corrected_ttest
from .verdict import DEFAULT_RULE, ChallengerTest, Rule, Verdict

Design = Literal["shuffled", "grouped", "ordered"]


def judge_folds(
    challengers: Mapping[str, ArrayLike],
    champion: ArrayLike,
    *,
    n_train: float,
    n_test: float,
    metric: str,
    rule: Rule = DEFAULT_RULE,
    design: Design = "shuffled",
    repeats: int = 1,
    attempt: int = 1,
    dropped: int = 0,
    opponent: str = "the champion",
) -> Verdict:
    """Apply the promotion rule to higher-is-better fold scores."""
    cost = (len(challengers) + dropped) * attempt_cost(attempt)
    rows, tests = [], {}
    for name, scores in challengers.items():
        x = tests[name] = corrected_ttest(scores, champion, n_train, n_test, margin=rule.margin)
        p = float(np.minimum(1, x.p * cost))
        row = ChallengerTest(
            name, x.gain, x.interval, x.t, x.p, x.p_two_sided, p,
            "blocked" if np.isnan(p) else "better" if p <= rule.alpha
            else "worse" if x.interval[1] < 0 else "inconclusive",
        )  # fmt: skip
        rows.append(row)
    scored = [row for row in rows if row.outcome != "blocked"]
    if not scored:
        return Verdict.blocked(f"No challenger could be compared with {opponent} on every fold.")
    best = max(scored, key=lambda row: (row.outcome == "better", row.gain))
    return Verdict(
        best.outcome, best.name, best.gain, best.interval, best.t, best.p, best.p_adjusted,
        tests[best.name].detectable,
        f"{best.name} against {opponent} is {best.outcome}: gain {best.gain:.3g} {metric}.",
        "refit", best.outcome == "better", attempt, tests=rows,
    )  # fmt: skip
