"""Scenarios for two fitted models on unseen rows, where the true gain is known exactly.

Each function draws one table and returns `judge_rows` arguments with a gain on the null boundary.
"""

from functools import partial

import numpy as np
from scipy.signal import lfilter

from ensembles.gate.multiplicity import spends_an_attempt
from ensembles.gate.rows import judge_rows


def mean_of(gains, **options):
    return {"gain_on": lambda rows: gains[rows].sum() / len(rows), "n_rows": len(gains), **options}


def squared_errors(rng, rows):
    return mean_of(rng.normal(size=rows) ** 2 - rng.normal(size=rows) ** 2)


def skewed_gains(rng, count):
    """The worst direction: the challenger is usually ahead, and now and then far behind."""
    return np.exp(0.5) - rng.lognormal(size=count)


def skewed(rng, rows):
    return mean_of(skewed_gains(rng, rows))


def rmse(rng, rows, loss=None):
    """The champion's RMSE is 1, and the challenger's is 1 + `loss` with heavier tails."""
    champion = rng.normal(size=rows) ** 2
    challenger = rng.laplace(size=rows, scale=(1 + (loss or 0)) / np.sqrt(2)) ** 2

    def gain_on(kept):
        return (np.sqrt(champion[kept].sum()) - np.sqrt(challenger[kept].sum())) / len(kept) ** 0.5

    return {"gain_on": gain_on, "n_rows": rows, "non_inferiority": loss}


def rare_f1(rng, rows):
    y = rng.random(rows) < 0.1
    called = 1.5 * y + rng.normal(size=(2, rows)) > 1.3
    hits, sizes = 2.0 * (called & y), 1.0 * called + y

    def gain_on(kept):
        challenger, champion = hits[:, kept].sum(axis=1) / sizes[:, kept].sum(axis=1).clip(1)
        return challenger - champion

    return {"gain_on": gain_on, "n_rows": rows}


def accuracy(rng, rows, loss):
    """Models that seldom disagree, as after retraining."""
    chances = [0.01 + loss, 0.98 - loss, 0.01]
    return mean_of(rng.choice([-1.0, 0.0, 1.0], rows, p=chances), non_inferiority=loss)


def grouped(rng, rows, count):
    sizes = rng.lognormal(0, 0.7, count)
    groups = np.r_[np.arange(count), rng.choice(count, rows - count, p=sizes / sizes.sum())]
    errors = rng.normal(size=(2, count))[:, groups] + rng.normal(size=(2, rows))
    return mean_of(errors[0] ** 2 - errors[1] ** 2, groups=groups)


def skewed_groups(rng, rows, count):
    groups = np.arange(rows) % count
    return mean_of(skewed_gains(rng, count)[groups] + rng.normal(size=rows), groups=groups)


def autocorrelated(rng, rows):
    errors = lfilter([1], [1, -0.9], rng.normal(size=(2, rows + 50)))[:, 50:]
    errors *= np.linspace(1, 2, rows)
    return mean_of(errors[0] ** 2 - errors[1] ** 2, ordered=True)


def spells(rng, rows):
    """The lead changes hands slowly: a spell lasts about an eighth of the rows."""
    memory = 1 - 8 / rows
    shocks = rng.normal(size=rows) * np.r_[1, np.full(rows - 1, np.sqrt(1 - memory**2))]
    return mean_of(lfilter([1], [1, -memory], shocks) + rng.normal(size=rows), ordered=True)


SCENARIOS = {
    "MSE, 50 rows": partial(squared_errors, rows=50),
    "MSE, 2,000 rows": partial(squared_errors, rows=2000),
    "Lognormal losses, 50 rows": partial(skewed, rows=50),
    "Lognormal losses, 500 rows": partial(skewed, rows=500),
    "RMSE, heavier tails, 50 rows": partial(rmse, rows=50),
    "F1, 10% positives, 100 rows": partial(rare_f1, rows=100),
    "10 unequal groups": partial(grouped, rows=200, count=10),
    "10 groups, lognormal losses": partial(skewed_groups, rows=200, count=10),
    "60 unequal groups": partial(grouped, rows=600, count=60),
    "Autocorrelation 0.9, 100 rows": partial(autocorrelated, rows=100),
    "Autocorrelation 0.9, 1,000 rows": partial(autocorrelated, rows=1000),
    "Long spells, 1,000 rows": partial(spells, rows=1000),
    "Non-inferiority, RMSE, 100 rows": partial(rmse, rows=100, loss=0.05),
    "Non-inferiority, accuracy, 100 rows": partial(accuracy, rows=100, loss=0.02),
    "Non-inferiority, accuracy, 1,000 rows": partial(accuracy, rows=1000, loss=0.02),
}


def null_rates(scenario, rng, count):
    """How often the bare jackknife test and the gate pass a challenger that has not earned it."""
    verdicts = [judge_rows("challenger", metric="", **scenario(rng)) for _ in range(count)]
    return np.mean([(verdict.p <= 0.05, verdict.passed) for verdict in verdicts], axis=0)


def attempts_rate(scenario, rng, count):
    """How often any of twenty attempts passes. They are independent, which is the worst case."""

    def any_passes():
        attempt = 1
        for _ in range(20):
            verdict = judge_rows("challenger", metric="", attempt=attempt, **scenario(rng))
            if verdict.passed:
                return True
            attempt += spends_an_attempt(verdict)
        return False

    return np.mean([any_passes() for _ in range(count)])
