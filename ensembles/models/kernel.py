"""Kernel ridge regression that learns how much each feature should count."""

from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.special import softmax
from sklearn.base import BaseEstimator

from .numeric import AsClassifier, AsRegressor
from .splits import SEED, Layout


class _Kernel(BaseEstimator):
    """The kernel is exp(-distance / width), where `width` is in mean distances.

    Each of `passes` rescales the features by the size of the last fit's slopes along them, as in
    Radhakrishnan et al.'s recursive feature machines. Classes are fitted as 0/1 columns, and
    calibrated on closed-form leave-one-out predictions. Past `max_rows`, it fits a sample.
    """

    def __init__(
        self,
        ridge: float = 0.03,
        width: float = 2.0,
        passes: int = 2,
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
        target = (np.eye(classes)[y] if classes else y[:, None]).astype(np.float32)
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
            self._calibrate(left_out, y, classes, weights)

    def _solve(self, X: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
        typical = np.sqrt(2 * (X * self.scale_).var(axis=0).sum()) or 1.0
        self.scale_ = self.scale_ / np.float32(typical * self.width)
        self.centres_ = X * self.scale_
        gram = self._kernel(self.centres_)
        np.fill_diagonal(gram, 1 + self.ridge / weights)
        factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self.coef_ = cho_solve((factor, True), target, check_finite=False)
        return factor

    def _distances(self, points: np.ndarray) -> np.ndarray:
        squared = points @ (-2 * self.centres_.T)
        squared += np.einsum("ij,ij->i", points, points)[:, None]
        squared += np.einsum("ij,ij->i", self.centres_, self.centres_)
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

    def _calibrate(
        self, scores: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray
    ) -> None:
        def loss(p: np.ndarray) -> float:
            return -np.log(self._proba(scores, p)[np.arange(len(y)), y] + 1e-12) @ weights / len(y)

        from scipy.optimize import minimize

        self.cal_ = minimize(
            loss, [1.0, -4.0, 0.0], method="Nelder-Mead", options={"xatol": 0.03, "fatol": 1e-4}
        ).x

    def _proba(self, scores, p):
        s = (scores + self.mean_).astype(float)
        soft = np.exp(p[1])
        return softmax(
            p[0] * np.log((s + np.sqrt(s * s + soft**2)) / 2 + 1e-9)
            + p[2] * np.log(self.mean_ + 1e-6),
            axis=1,
        )

    def _raw(self, X: Any) -> np.ndarray:
        points = (X * self.scale_).astype(np.float32)
        parts = np.array_split(points, -(-len(points) // 128))
        scores = np.concatenate([self._kernel(part) @ self.coef_ for part in parts])
        return self._proba(scores, self.cal_) if hasattr(self, "classes_") else scores + self.mean_


class KernelRegressor(AsRegressor, _Kernel):
    pass


class KernelClassifier(AsClassifier, _Kernel):
    pass
