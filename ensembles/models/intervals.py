"""Conformal intervals around a regressor's predictions, and how well they cover."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor

from .base import out_of_fold, tested_rows
from .learner import Learner
from .sample import Sample
from .splits import SEED
from .table import NUMBER, Columns, Table


class Intervals:
    """Intervals from out-of-fold errors, each divided by the size of error expected for its row.

    A small forest learns that size from the features and the prediction. It is cross-fitted on
    folds that keep groups whole and time in order, so no error is scaled by a forest that saw it.
    """

    FOLDS, MAX_ROWS, MAX_COLUMNS = 4, 10_000, 200
    # With fewer rows, every interval has the same width.
    MIN_ROWS_TO_SCALE = 100
    # This share of the mean error is added to each expected size, which tames the forest's noise.
    FLOOR = 0.1

    def fit(self, sample: Sample, predicted: np.ndarray) -> Self:
        """Learn from predictions for rows that the predicting model was not fitted on."""
        self.never_negative_ = bool(sample.y.min() >= 0)
        rows = self._some_rows(sample)
        sample, predicted = sample.take(rows), predicted[rows]
        errors = sample.y - predicted
        self.floor_ = self.FLOOR * float(np.abs(errors).mean())
        self.columns_ = sample.table.columns if self._is_readable(sample.table.raw()) else None
        self.forest_: Learner | None = None
        splits = sample.layout.folds(self.FOLDS)
        if splits and len(sample) >= self.MIN_ROWS_TO_SCALE and self.floor_:
            sizes = replace(sample, table=self._features(sample.table, predicted), y=np.abs(errors))
            forest, tested = self._forest(len(sample)), tested_rows(splits)
            errors = errors[tested] / (out_of_fold(forest, sizes, splits) + self.floor_)
            self.forest_, sample = clone(forest).fit_sample(sizes), sample.take(tested)
        self.centre_ = float(np.median(errors))
        scores = np.abs(errors - self.centre_)
        self.scores_ = np.sort(scores)
        self.independent_rows_ = _independent_rows(scores, sample.layout.units())
        return self

    def bounds(self, X: Any, predicted: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of intervals that hold the truth with a chance of `level`."""
        if not 0 < level < 1:
            raise ValueError(f"interval is {level:g}. Give a share between 0 and 1, such as 0.9.")
        count = len(self.scores_)
        if level > count / (count + 1):
            raise ValueError(
                f"{count} rows are too few for an interval of {level:g}. Ask for less."
            )
        rank = np.ceil(level * (1 + 1 / self.independent_rows_) * count - 1e-9)
        reach, size = self.scores_[int(np.clip(rank, 1, count)) - 1], np.ones(len(predicted))
        if self.forest_ is not None:
            features = self._features(Table(X, self.columns_), predicted)
            size = self.forest_.output(features) + self.floor_
        lower, upper = (predicted + (self.centre_ + side * reach) * size for side in (-1, 1))
        if self.never_negative_:
            lower, upper = np.maximum(lower, 0), np.maximum(upper, 0)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)

    def _some_rows(self, sample: Sample) -> np.ndarray:
        """Up to MAX_ROWS rows that carry weight: the latest, or else a random draw."""
        time = sample.layout.time
        rows = np.random.default_rng(SEED).permutation(len(sample))
        rows = rows if time is None else rows[time[rows].argsort(kind="stable")]
        rows = rows if sample.weights is None else rows[sample.weights[rows] > 0]
        return np.sort(rows[-self.MAX_ROWS :])

    def _is_readable(self, X: Any) -> bool:
        """Whether X is a table of modest width. Otherwise the prediction is the only feature."""
        numbers = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
        return (numbers or isinstance(X, pd.DataFrame)) and X.shape[1] <= self.MAX_COLUMNS

    def _features(self, table: Table, predicted: np.ndarray) -> Table:
        columns = self.columns_ or Columns((), ())
        # The prediction tells the most, so it is offered to a third of the splits or more.
        copies = 1 + len(columns.kinds) // 4
        kinds = columns.kinds + (NUMBER,) * copies
        values = [table.values()] * bool(self.columns_) + [predicted] * copies
        names = tuple(map(str, range(len(kinds))))
        return Table.of_values(np.column_stack(values), Columns(names, kinds))

    def _forest(self, rows: int) -> Learner:
        leaf = max(10, round(rows**0.5 / 3))
        forest = ExtraTreesRegressor(30, min_samples_leaf=leaf, max_features=0.5, random_state=SEED)
        return Learner(forest, encoding="codes")


def _independent_rows(scores: np.ndarray, groups: np.ndarray) -> float:
    """How many independent rows the scores are worth, since those of one group may be alike."""
    ranks = scores.argsort().argsort() - (len(scores) - 1) / 2
    likeness = (np.bincount(groups, ranks) ** 2).sum() / max((ranks**2).sum(), 1)
    return float(len(scores) / max(likeness, 1))


@dataclass(frozen=True)
class Coverage:
    """The share of rows whose interval holds the truth, and the intervals' mean width.

    `by_third` gives the share among the lowest, middle and highest predictions.
    """

    share: float
    by_third: list[float]
    width: float


def coverage(actual: Any, predicted: Any, lower: Any, upper: Any) -> Coverage:
    """Measure how well intervals cover the actual values."""
    actual, predicted, lower, upper = map(np.asarray, (actual, predicted, lower, upper))
    held = (lower <= actual) & (actual <= upper)
    thirds = np.array_split(held[predicted.argsort(kind="stable")], 3)
    by_third = [float(third.mean()) for third in thirds if len(third)]
    return Coverage(float(held.mean()), by_third, float((upper - lower).mean()))
