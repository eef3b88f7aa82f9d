"""Kernel ridge regression that learns how much each feature should count."""

from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import BaseEstimator

from .numeric import AsClassifier, AsRegressor, as_columns
from .splits import SEED, Layout


class _Kernel(BaseEstimator):
    """Kernel ridge regression with the kernel exp(-distance / width), in mean distances.

    Each of `passes` rescales the features by the size of the last fit's slopes along them, as in
    Radhakrishnan et al.'s recursive feature machines. Classes are fitted as 0/1 columns, and
    calibrated on closed-form leave-one-out predictions. Past `max_rows`, it fits a sample.
    """

    centres_: np.ndarray
    coef_: np.ndarray

    def __init__(
        self,
        ridge: float = 0.02,
        width: float = 5.0,
        passes: int = 1,
        max_rows: int = 4000,
        random_state: int = SEED,
    ) -> None:
        self.ridge = ridge
        self.width = width
        self.passes = passes
        self.max_rows = max_rows
        self.random_state = random_state

    def _train(self, X: Any, y: np.ndarray, classes: int, weights: Any, layout: Layout) -> None:
        rows = np.random.default_rng(self.random_state).permutation(len(y))
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        rows = rows[weights[rows] > 0][: self.max_rows]
        X, y, weights = X[rows].astype(np.float32), y[rows], weights[rows].astype(np.float32)
        target = as_columns(y, classes)
        self.mean_ = target.mean(axis=0)
        target -= self.mean_
        self.scale_ = np.ones(X.shape[1], dtype=np.float32)
        for _ in range(self.passes):
            self._solve(X[:1000], target[:1000], weights[:1000])
            self.scale_ = self._slopes()
        factor = self._solve(X, target, weights)
        if classes:
            inverse = np.tril(lapack.strtri(factor, lower=1, overwrite_c=1)[0])
            left_out = target - self.coef_ / np.einsum("ij,ij->j", inverse, inverse)[:, None]
            self._calibrate(left_out + self.mean_, y, weights)
        # In double precision, a row's prediction does not depend on the rest of its batch.
        self.centres_, self.coef_ = self.centres_.astype(float), self.coef_.astype(float)
        self.lengths_ = np.einsum("ij,ij->i", self.centres_, self.centres_)

    def _solve(self, X: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
        typical = np.sqrt(2 * (X * self.scale_).var(axis=0).sum()) or 1.0
        self.scale_ = self.scale_ / np.float32(typical * self.width)
        self.centres_ = X * self.scale_
        self.lengths_ = np.einsum("ij,ij->i", self.centres_, self.centres_)
        gram = self._kernel(self.centres_)
        np.fill_diagonal(gram, 1 + self.ridge / weights)
        factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self.coef_ = cho_solve((factor, True), target, check_finite=False)
        return factor

    def _distances(self, points: np.ndarray) -> np.ndarray:
        squared = (-2 * points) @ self.centres_.T
        squared += np.einsum("ij,ij->i", points, points)[:, None]
        squared += self.lengths_
        return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        distances = self._distances(points)
        return np.exp(np.negative(distances, out=distances), out=distances)

    def _slopes(self) -> np.ndarray:
        points, distances = self.centres_, self._distances(self.centres_)
        pull = np.where(distances > 1e-3, np.exp(-distances) / np.maximum(distances, 1e-3), 0)
        energy = np.zeros(points.shape[1], dtype=np.float32)
        for coef in self.coef_.T:
            slopes = pull @ (coef[:, None] * points) - (pull @ coef)[:, None] * points
            energy += (slopes**2).mean(axis=0)
        slopes = np.sqrt(energy) * self.scale_
        # The floor keeps clear of denormal numbers, which are a hundred times slower.
        return np.maximum(slopes, slopes.max() / 1000) if slopes.any() else self.scale_

    def _calibrate(self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        def loss(shape: np.ndarray) -> float:
            likelihood = _probabilities(scores, *shape)[np.arange(len(y)), y]
            return float(-np.log(likelihood + 1e-12) @ weights / len(y))

        bounds, options = [(0.1, 4), (-8, 1)], {"xatol": 0.05, "fatol": 1e-3}
        self.shape_ = minimize(
            loss, [1, -3], method="Nelder-Mead", bounds=bounds, options=options
        ).x

    def _raw(self, X: Any) -> np.ndarray:
        points = X * self.scale_
        # With these two columns, one product gives the squared distances.
        lengths = np.einsum("ij,ij->i", points, points)
        points = np.column_stack([-2 * points, lengths, np.ones(len(X))])
        centres = np.vstack([self.centres_.T, np.ones(len(self.lengths_)), self.lengths_])
        scores = []
        for part in np.array_split(points, -(-len(X) // 32)):
            # Only sums need double precision to be the same in any batch.
            near = np.abs((part @ centres).astype(np.float32))
            np.exp(np.negative(np.sqrt(near, out=near), out=near), out=near)
            scores.append(near.astype(float) @ self.coef_)
        total = np.concatenate(scores) + self.mean_
        return _probabilities(total, *self.shape_) if hasattr(self, "classes_") else total


def _probabilities(scores: np.ndarray, power: float, log_softness: float) -> np.ndarray:
    """Turn scores into probabilities: bend them smoothly above zero, then sharpen them."""
    positive = scores + np.hypot(scores, np.exp(log_softness))
    return softmax(power * np.log(positive + 1e-9), axis=1)


class KernelRegressor(AsRegressor, _Kernel):
    """Kernel ridge regression for values."""


class KernelClassifier(AsClassifier, _Kernel):
    """Kernel ridge regression for classes."""
