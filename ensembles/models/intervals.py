"""Conformal intervals around a regressor's predictions, and how well they cover."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer

from .base import one_thread, out_of_fold, tested_rows
from .learner import Learner
from .sample import Sample
from .splits import SEED, Split
from .table import NUMBER, Columns, Table, as_frame


class Intervals:
    """Intervals from out-of-fold errors, each divided by the size of error expected for its row.

    A small booster learns that size from the features and the prediction. It is cross-fitted on
    folds that keep groups whole and time in order, so no error is scaled by a fit that saw it.
    """

    FOLDS, MAX_ROWS, MAX_COLUMNS = 4, 10_000, 200
    # With fewer independent rows, every interval has the same width.
    MIN_ROWS_TO_SCALE = 100
    # One of these multiples of the mean error is added to every size, to tame the booster's noise.
    FLOORS = (0.1, 0.3, 1.0, 10.0)

    def fit(self, sample: Sample, predicted: np.ndarray) -> Self:
        """Learn from predictions for rows that the predicting model was not fitted on."""
        self.never_negative_ = bool(sample.y.min() >= 0)
        rows = self._some_rows(sample)
        sample, predicted = sample.take(rows), predicted[rows]
        errors, splits = sample.y - predicted, sample.layout.folds(self.FOLDS)
        self.booster_: Learner | None = None
        self.centre_ = 0.0
        enough = _independent_rows(np.abs(errors), sample.layout.units()) >= self.MIN_ROWS_TO_SCALE
        if splits and enough and errors.any():
            errors = self._scaled(errors, sample, predicted, splits)
            sample, self.centre_ = sample.take(tested_rows(splits)), _centre(errors)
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
            raise ValueError(f"{count} rows are too few for an interval of {level:g}.")
        rank = np.ceil(level * (1 + 1 / self.independent_rows_) * count - 1e-9)
        reach, size = self.scores_[int(np.clip(rank, 1, count)) - 1], np.ones(len(predicted))
        if self.booster_ is not None:
            with one_thread():
                size = self.booster_.output(self._features(Table(X, self.columns_), predicted))
            size = self.unit_ * (size + self.floor_)
        lower, upper = (predicted + (self.centre_ + side * reach) * size for side in (-1, 1))
        if self.never_negative_:
            lower, upper = np.maximum(lower, 0), np.maximum(upper, 0)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)

    def _scaled(
        self, errors: np.ndarray, sample: Sample, predicted: np.ndarray, splits: list[Split]
    ) -> np.ndarray:
        """Learn the errors' sizes, and divide each tested row's error by its cross-fitted size."""
        self.unit_ = float(np.abs(errors).mean())
        self.columns_ = sample.table.columns if self._is_readable(sample.table) else None
        features = self._features(sample.table, predicted)
        sizes = replace(sample, table=features, y=np.abs(errors) / self.unit_ + 1e-6, weights=None)
        booster, tested = _booster(len(sample)), tested_rows(splits)
        with one_thread():
            expected = out_of_fold(booster, sizes, splits)
            self.booster_ = booster.fit_sample(sizes)

        def misfit(floor: float) -> float:
            """The negative log likelihood of Laplace errors with these sizes, at the best scale."""
            size = expected + floor
            return float(np.log(size).mean() + np.log((sizes.y[tested] / size).mean()))

        self.floor_ = min(self.FLOORS, key=misfit)
        return np.asarray(errors[tested] / (self.unit_ * (expected + self.floor_)))

    def _some_rows(self, sample: Sample) -> np.ndarray:
        """Up to MAX_ROWS rows that carry weight: the latest, or else a random draw."""
        time = sample.layout.time
        rows = np.random.default_rng(SEED).permutation(len(sample))
        rows = rows if time is None else rows[time[rows].argsort(kind="stable")]
        rows = rows if sample.weights is None else rows[sample.weights[rows] > 0]
        return np.sort(rows[-self.MAX_ROWS :])

    def _is_readable(self, table: Table) -> bool:
        """Whether it is a table of modest width. Otherwise the prediction is the only feature."""
        X = as_frame(table.take(np.arange(1)).raw())
        numbers = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
        return (numbers or isinstance(X, pd.DataFrame)) and X.shape[1] <= self.MAX_COLUMNS

    def _features(self, table: Table, predicted: np.ndarray) -> Table:
        kinds = (*(self.columns_.kinds if self.columns_ else ()), NUMBER)
        values = np.column_stack([table.values(), predicted] if self.columns_ else [predicted])
        return Table.of_values(values, Columns(tuple(map(str, range(len(kinds)))), kinds))


def _booster(rows: int) -> Learner:
    booster = HistGradientBoostingRegressor(
        loss="poisson",
        max_iter=40,
        max_leaf_nodes=8,
        min_samples_leaf=min(40, rows // 10),
        max_features=0.5,
        max_bins=63,
        early_stopping=False,
        random_state=SEED,
    )
    # It fails on a column that has only gaps, as a sparse one can have in a fold.
    return Learner(booster, encoding="codes", steps=[SimpleImputer(keep_empty_features=True)])


def _centre(errors: np.ndarray) -> float:
    """The centre of the shortest wide intervals, which is not 0 where errors are skewed."""
    levels = np.linspace(0.8, 0.95, 8)
    candidates = np.quantile(errors, np.linspace(0.3, 0.7, 21))
    return float(min(candidates, key=lambda one: np.quantile(np.abs(errors - one), levels).mean()))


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
