"""Mixins that make the net, kernel, forest and boosting into regressors and classifiers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from .splits import Layout


def as_columns(y: np.ndarray, classes: int) -> np.ndarray:
    """Return the target as one column, or as one 0/1 column for each class."""
    return np.eye(classes, dtype=np.float32)[y] if classes else y[:, None].astype(np.float32)


class AsRegressor(RegressorMixin):
    """Makes a regressor of an estimator that learns and predicts a standardised target."""

    _train: Any
    _raw: Any

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        layout: Layout | None = None,
        categorical_feature: Sequence[int] = (),
    ) -> Self:
        self.coded_ = list(categorical_feature)
        self.centre_, self.spread_ = self._centre(y), np.std(y) or 1.0
        target = (y - self.centre_) / self.spread_
        self._train(X, target, 0, sample_weight, layout or Layout(len(y)))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._raw(X).astype(float).ravel() * self.spread_ + self.centre_

    def _centre(self, y: np.ndarray) -> float:
        return float(np.mean(y))


class AsClassifier(ClassifierMixin):
    """Makes a classifier of an estimator that learns class numbers and gives probabilities."""

    _train: Any
    _raw: Any

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        layout: Layout | None = None,
        categorical_feature: Sequence[int] = (),
    ) -> Self:
        self.coded_ = list(categorical_feature)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._train(X, codes, len(self.classes_), sample_weight, layout or Layout(len(y), codes))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._raw(X)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
