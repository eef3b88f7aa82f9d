"""Simulated years of weekly batches, on which `evaluate` compares two served models.

Each scenario draws the two models' losses for a number of rows. Neither model is better.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.signal import lfilter

from ensembles.gate.sequential import Tally, judge_tally

LOOKS = 52


@dataclass(frozen=True)
class Stream:
    """`losses` is (2, rows), the contender's first. The metric is their mean to the `power`."""

    losses: np.ndarray
    power: float = 1
    groups: np.ndarray | None = None


def squared_errors(rng, rows, memory=0.0):
    errors = lfilter([1], [1, -memory], rng.normal(size=(2, rows + 200)))[:, 200:]
    return Stream((1 - memory**2) * errors**2)


def wandering_lead(rng, rows, memory):
    lead = np.sqrt(1 - memory**2) * lfilter([1], [1, -memory], rng.normal(size=rows + 200))[200:]
    return Stream(5 + np.array([lead, rng.normal(size=rows)]))


def lognormal(rng, rows):
    return Stream(np.array([rng.lognormal(size=rows), np.full(rows, np.exp(0.5))]))


def rmse(rng, rows):
    errors = [rng.laplace(size=rows, scale=0.5**0.5), rng.normal(size=rows)]
    return Stream(np.square(errors), power=0.5)


def rare_mistakes(rng, rows):
    return Stream(1.0 * (rng.random((2, rows)) < 0.02))


def returning_groups(rng, rows, count):
    groups = rng.integers(count, size=rows)
    errors = rng.normal(size=(2, count))[:, groups] + rng.normal(size=(2, rows))
    return Stream(errors**2, groups=groups)


# Name: (scenario, rows in a batch).
SCENARIOS = {
    "Shuffled, 10 rows a look": (squared_errors, 10),
    "Shuffled, 200 rows a look": (squared_errors, 200),
    "Lognormal losses, 50 rows a look": (lognormal, 50),
    "RMSE, heavier tails, 10 rows a look": (rmse, 10),
    "2% mistakes, 100 rows a look": (rare_mistakes, 100),
    "Errors with autocorrelation 0.9, 20 rows a look": (partial(squared_errors, memory=0.9), 20),
    "Errors with autocorrelation 0.9, 200 rows a look": (partial(squared_errors, memory=0.9), 200),
    "A lead with autocorrelation 0.9, 50 rows a look": (partial(wandering_lead, memory=0.9), 50),
    "A lead with autocorrelation 0.98, 200 rows a look": (
        partial(wandering_lead, memory=0.98),
        200,
    ),
    "20 returning groups, 100 rows a look": (partial(returning_groups, count=20), 100),
}


def first_call(stream, batch, cut=0.0):
    """The first look that calls a winner and its outcome, with the contender's losses `cut`."""
    tally = Tally()
    for look in range(LOOKS):
        rows = slice(look * batch, (look + 1) * batch)
        losses = stream.losses[:, rows] * [[1 - cut], [1]]

        def merits_on(kept, losses=losses):
            return -((losses[:, kept].sum(axis=1) / len(kept)) ** stream.power)

        groups = None if stream.groups is None else stream.groups[rows]
        tally = tally.adding(merits_on, batch, groups)
        if (outcome := judge_tally("contender", tally, metric="loss").outcome) != "inconclusive":
            return look + 1, outcome
    return None, "inconclusive"


def call_rate(scenario, batch, rng, count, cut=0.0):
    """How often either model is called the better, at any of the looks."""
    calls = [first_call(scenario(rng, LOOKS * batch), batch, cut) for _ in range(count)]
    return np.mean([look is not None for look, _ in calls])
