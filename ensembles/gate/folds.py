"""Judging challengers against a champion that was refitted on the same folds."""

from collections.abc import Mapping

import numpy as np

from .decision import Gain, Terms
from .multiplicity import Tries, holm_tries, max_t_tries
from .resampling import Merits, Resampling
from .ttest import corrected_estimate, differences, overlap
from .verdict import DEFAULT_RULE, Rule, Verdict


def judge_folds(
    challengers: Mapping[str, Merits],
    champion: Merits,
    resampling: Resampling,
    *,
    metric: str,
    rule: Rule = DEFAULT_RULE,
    attempt: int = 1,
    dropped: int = 0,
    opponent: str = "the champion",
) -> Verdict:
    """Test every challenger against the champion, and return the verdict on the best.

    The test allows for the other challengers, `dropped` ones included, and for earlier attempts.
    """
    terms = Terms(metric, opponent, rule, "refit", attempt, dropped)
    if not np.isfinite(champion.folds).all():
        return terms.blocked(
            f"No test was possible, because {opponent} has no {metric} score on some fold."
        )
    shared = overlap(resampling.n_train, resampling.n_test)
    gains, residuals = {}, []
    for name, merits in challengers.items():
        textbook = corrected_estimate(differences(merits.folds, champion.folds), shared)
        calibrated, noise = resampling.estimate(merits, champion)
        gains[name] = Gain(textbook, calibrated)
        residuals.append(noise)
    means = np.array([gain.calibrated.gain for gain in gains.values()])
    if np.isnan(means).all():
        return terms.blocked(
            f"No test was possible, because no challenger has {metric} scores for all folds.",
            next(iter(gains), None),
        )
    tries: Tries = holm_tries
    if rule.correction == "max_t":
        tries = max_t_tries(means - rule.margin, np.array(residuals))
    rows = round(resampling.n_train + resampling.n_test + resampling.n_holdout)
    return terms.decide(gains, resampling.mean(resampling.tested(champion)), rows, tries)
