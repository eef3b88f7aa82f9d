"""Rules that choose a label from class probabilities, other than taking the likeliest class."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from .labels import class_place, cost_matrix
from .metrics import Metric, get_metric
from .prediction import Prediction
from .sample import Sample


class LabelRule(BaseEstimator, ABC):
    """A way to choose labels from probabilities, so as to score well on `metric`."""

    # Whether `fit` reads the probabilities, which must then be out-of-fold ones.
    learns = True

    def __init__(self, metric: Metric) -> None:
        self.metric = metric

    @abstractmethod
    def fit(self, proba: np.ndarray, sample: Sample) -> Self: ...

    @abstractmethod
    def choose(self, proba: np.ndarray) -> np.ndarray:
        """The position of each row's class."""


class LeastCost(LabelRule):
    """Chooses the class of least expected cost."""

    learns = False

    def fit(self, proba: np.ndarray, sample: Sample) -> Self:
        assert self.metric.costs and sample.classes is not None
        self.costs_ = cost_matrix(self.metric.costs, sample.classes)
        return self

    def choose(self, proba: np.ndarray) -> np.ndarray:
        # Rounded, so that the order of the additions cannot break a tie.
        expected = proba @ self.costs_ / (np.ptp(self.costs_) or 1)
        return np.asarray(expected.round(12).argmin(axis=1))


class BestLabel(LabelRule):
    """Chooses the one label that scores best when every row gets it."""

    def fit(self, proba: np.ndarray, sample: Sample) -> Self:
        answers = (Prediction(np.full(len(sample), place)) for place in range(proba.shape[1]))
        merits = [self.metric.merit(sample, answer) for answer in answers]
        self.place_ = int(np.nan_to_num(merits, nan=-np.inf).argmax())
        return self

    def choose(self, proba: np.ndarray) -> np.ndarray:
        return np.full(len(proba), self.place_)


class Tilt(LabelRule):
    """Chooses the likeliest class after favouring rare ones as far as the metric rewards it."""

    # One power is settled long before this many rows.
    MAX_ROWS = 50_000
    # Added to each class's count, so that a class of two rows is not favoured without bound.
    PRIOR_ROWS = 10

    def fit(self, proba: np.ndarray, sample: Sample) -> Self:
        rows = np.arange(0, len(sample), -(-len(sample) // self.MAX_ROWS))
        sample, proba = sample.take(rows), proba[rows]
        sizes = np.bincount(sample.y, minlength=proba.shape[1]) + self.PRIOR_ROWS
        tilts = [sizes**-power for power in np.linspace(0, 1, 11)]
        merits = [self.metric.merit(sample, Prediction.of(proba * tilt)) for tilt in tilts]
        self.tilt_ = tilts[np.nan_to_num(merits, nan=-np.inf).argmax()]
        return self

    def choose(self, proba: np.ndarray) -> np.ndarray:
        return np.asarray((proba * self.tilt_).argmax(axis=1))


class Threshold(LabelRule):
    """Chooses the positive class where its probability reaches `threshold_`.

    For costs and for accuracy, calibrated probabilities have a known best threshold. That one
    stands unless the rows show clearly that another does better.
    """

    # How many standard errors another threshold must gain over the known one.
    CLEAR_GAIN = 2.5
    # Thresholds within about this many standard errors of the best count as equally good.
    NEAR_BEST = 0.5

    def fit(self, proba: np.ndarray, sample: Sample) -> Self:
        self.place_ = class_place(self.metric.positive, sample.classes)
        if (regrets := self._regrets(sample)) is None:
            self.threshold_ = self._best(self.metric, proba, sample)
            return self
        false_alarm, miss = regrets
        known = false_alarm / (false_alarm + miss)
        cost = get_metric("cost", self.metric.positive, self.metric.costs)
        best = self._best(cost if self.metric.costs else self.metric, proba, sample)
        chance, weights = proba[:, self.place_], 1 if sample.weights is None else sample.weights
        moved = weights * ((chance >= best).astype(float) - (chance >= known))
        gain = moved @ np.where(sample.y == self.place_, miss, -false_alarm)
        # The gain's standard error, were the moved rows' chance exactly the known threshold.
        noise = np.sqrt(false_alarm * miss * (moved @ moved))
        self.threshold_ = best if gain > self.CLEAR_GAIN * noise else known
        return self

    def choose(self, proba: np.ndarray) -> np.ndarray:
        return at_threshold(proba, self.place_, self.threshold_)

    def _regrets(self, sample: Sample) -> tuple[float, float] | None:
        """What a false alarm and a miss cost beyond the right answer, where that is fixed."""
        if not self.metric.costs:
            return (1.0, 1.0) if self.metric.path == "accuracy" else None
        assert sample.classes is not None
        costs, yes, no = (
            cost_matrix(self.metric.costs, sample.classes),
            self.place_,
            1 - self.place_,
        )
        return float(costs[no, yes] - costs[no, no]), float(costs[yes, no] - costs[yes, yes])

    def _best(self, metric: Metric, proba: np.ndarray, sample: Sample) -> float:
        """The middle of the thresholds that score about best, which varies less than the peak."""
        thresholds = _turning_points(proba[:, self.place_], sample.y == self.place_)
        choices = [Prediction(at_threshold(proba, self.place_, one)) for one in thresholds]
        merits = np.array([metric.merit(sample, choice) for choice in choices])
        if not np.isfinite(merits).any():
            return 0.5
        peak = int(np.nanargmax(merits))
        mistakes = int((choices[peak].point != sample.y).sum())
        error = (metric.merit(sample, Prediction(sample.y)) - merits[peak]) / max(
            mistakes, 1
        ) ** 0.5
        if not error > 0:
            return float(thresholds[peak])
        support = np.nan_to_num(np.exp((merits - merits[peak]) / (self.NEAR_BEST * error)))
        return float(np.quantile(thresholds, 0.5, weights=support, method="inverted_cdf"))


def at_threshold(proba: np.ndarray, place: int, threshold: float) -> np.ndarray:
    """The class at `place` where it reaches the threshold, and else the likeliest other class."""
    others = 1 - place
    if proba.shape[1] > 2:
        others = np.where(np.arange(proba.shape[1]) == place, -1, proba).argmax(axis=1)
    return np.where(proba[:, place] >= threshold, place, others)


def _turning_points(chance: np.ndarray, positive: np.ndarray, most: int = 100) -> np.ndarray:
    """The thresholds worth trying: both ends, and those between rows of different classes."""
    values, runs, sizes = np.unique(chance, return_inverse=True, return_counts=True)
    shares = np.bincount(runs, positive) / sizes
    alike = (shares[:-1] == shares[1:]) & (shares[1:] % 1 == 0)
    between = ((values[:-1] + values[1:]) / 2)[~alike]
    return np.unique([0.0, *between[:: len(between) // most + 1], 1.0])


def rule_for(metric: Metric, constant: bool = False) -> LabelRule | None:
    """The rule that the metric calls for, or None if the likeliest class will do.

    A `constant` model gets one too, or a model with no skill could beat it by its threshold alone.
    """
    if constant and metric.tunes_threshold and not metric.costs:
        return BestLabel(metric)
    if constant and metric.costs:
        return LeastCost(metric)
    if metric.tunes_threshold:
        return Threshold(metric)
    return LeastCost(metric) if metric.costs else None
