"""Judging challengers against a champion that was refitted on the same folds."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..errors import UserError, suggest
from .decision import Gain, Terms
from .multiplicity import Tries, holm_tries, max_t_tries
from .ttest import corrected_estimate, fold_gains, overlap
from .verdict import DEFAULT_RULE, Rule, Verdict

Design = Literal["shuffled", "grouped", "ordered"]

# Folds can depend on each other more than the corrected t-test assumes, so the adjusted p scales
# its overlap term by these factors. They were set by simulation: see docs/calibration.md.
DEPENDENCE = {"shuffled": 1.4, "grouped": 1.8, "ordered": 2.5}
# Further repeats reshuffle the same rows, and earn no narrower error.
USEFUL_REPEATS = 3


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
    """Apply the promotion rule to higher-is-better fold scores.

    `t`, `p` and the interval are the corrected resampled t-test's. `p_adjusted` decides, and also
    allows for the design, the other challengers (`dropped` ones included) and earlier attempts.
    """
    if design not in DEPENDENCE:
        raise UserError(f"Unknown design {design!r}. {suggest(design, DEPENDENCE)}")
    if repeats < 1:
        raise UserError(f"There are {repeats} repeats. Give 1 or more.")
    terms = Terms(metric, opponent, rule, "refit", attempt, dropped)
    shared = overlap(n_train, n_test)
    gains = {name: fold_gains(scores, champion) for name, scores in challengers.items()}
    if not np.isfinite(np.asarray(champion, dtype=float)).all():
        return terms.blocked(
            f"No test was possible, because {opponent} has no {metric} score on some fold."
        )
    complete = np.array([row for row in gains.values() if not np.isnan(row).any()])
    if not len(complete):
        return terms.blocked(
            f"No test was possible, because no challenger has {metric} scores for all folds.",
            next(iter(gains), None),
        )
    folds = complete.shape[1]
    variance_factor = max(1, repeats / USEFUL_REPEATS) / folds + DEPENDENCE[design] * shared
    tries: Tries = holm_tries
    if rule.correction == "max_t":
        tries = max_t_tries(complete - rule.margin, variance_factor)
    estimates = {name: corrected_estimate(row, shared) for name, row in gains.items()}
    caution = math.sqrt(variance_factor / (1 / folds + shared))
    return terms.decide(
        {name: Gain(one, one.widened(caution)) for name, one in estimates.items()},
        score=float(np.mean(champion)),
        rows=round(n_train + n_test),
        tries=tries,
    )
