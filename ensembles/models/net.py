"""A small neural network for tables. scikit-learn's has no schedule, dropout or knots."""

from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

from .numeric import AsClassifier, AsRegressor, as_columns
from .splits import SEED, Layout

LEARNING_RATE, WARM_UP = 0.01, 0.1
MAX_RAMPS, MAX_STEPS = 1000, 30_000


class _Net(BaseEstimator):
    """Two ReLU layers, trained by AdamW in one cycle of the learning rate.

    Each number also enters as `knots` ramps between its quantiles, which lets the net follow steps
    as trees do. Weight decay is `decay`, scaled up for noisy targets and down for many rows.
    """

    def __init__(
        self,
        width: int = 64,
        epochs: int = 40,
        batch: int = 128,
        knots: int = 6,
        decay: float = 2.5,
        dropout: float = 0.0,
        random_state: int = SEED,
    ) -> None:
        self.width = width
        self.epochs = epochs
        self.batch = batch
        self.knots = knots
        self.decay = decay
        self.dropout = dropout
        self.random_state = random_state

    def _train(self, X: Any, y: np.ndarray, classes: int, weights: Any, layout: Layout) -> None:
        random = np.random.default_rng(self.random_state)
        X, target = X.astype(np.float32), as_columns(y, classes)
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        weights = weights.astype(np.float32)[:, None]
        some = random.permutation(len(y))[:10_000]
        self._place_knots(X[some])
        sizes = [X.shape[1] + len(self.ramps_[0]), self.width, self.width, target.shape[1]]
        # A scale for each input, then each layer's matrix and bias.
        shapes = [(sizes[0],), *(shape for a, b in pairwise(sizes) for shape in ((a, b), (b,)))]
        # All parameters share one vector, so that an update is a few array operations.
        values, gradient, momentum, energy, decays = np.zeros((5, sum(map(prod, shapes))), "f")
        self.layers_, slopes = _views(values, shapes), _views(gradient, shapes)
        self._initialise(target, random)
        scales, *rest = _views(decays, shapes)
        strength = self.decay * _noise_share(X[some], target[some]) * (3000 / len(y)) ** 0.5
        for part in (scales, *rest[::2]):
            part[:] = min(strength, 20)

        batch = min(self.batch, max(8, len(y) // 10))
        per_epoch = max(1, len(y) // batch)
        steps = min(MAX_STEPS, self.epochs * per_epoch)
        for step in range(steps):
            if (place := step % per_epoch) == 0:
                order = random.permutation(len(y))
            rows = order[place * batch : (place + 1) * batch]
            self._backpropagate(X[rows], target[rows], weights[rows] / len(rows), slopes, random)
            momentum += 0.1 * (gradient - momentum)
            energy += 0.02 * (gradient * gradient + 1e-20 - energy)
            done = (step + 1) / steps
            rate = LEARNING_RATE * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            values -= rate * (momentum / (np.sqrt(energy) + 1e-8) + decays * values)
            if step % 50 == 0:
                # Denormal numbers are a hundred times slower.
                momentum[np.abs(momentum) < 1e-20] = 0
                values[np.abs(values) < 1e-10] = 0
        # In double precision, a row's prediction does not depend on the rest of its batch.
        self.layers_ = [layer.astype(float) for layer in self.layers_]

    def _place_knots(self, X: np.ndarray) -> None:
        shares = np.linspace(0, 1, min(self.knots, MAX_RAMPS // X.shape[1]) + 1)
        quantiles = np.quantile(X, shares, axis=0, method="nearest").T
        varied = ((quantiles[:, 0] < X) & (quantiles[:, -1] > X)).sum(axis=0) > 0
        columns, places = np.nonzero((np.diff(quantiles) > 1e-6) & varied[:, None])
        starts, ends = quantiles[columns, places], quantiles[columns, places + 1]
        self.ramps_ = columns, (starts + ends) / 2, 1 / (ends - starts)

    def _initialise(self, target: np.ndarray, random: np.random.Generator) -> None:
        self.layers_[0][:] = 1
        for matrix in self.layers_[1:-2:2]:
            matrix[:] = random.normal(size=matrix.shape) / np.sqrt(len(matrix))
        if hasattr(self, "classes_"):
            self.layers_[-1][:] = np.log(target.mean(axis=0))

    def _forward(self, X: np.ndarray, random: np.random.Generator | None) -> list[np.ndarray]:
        """The inputs, each layer's input, and the output. With `random`, units drop out."""
        columns, middles, steepness = self.ramps_
        inputs = np.hstack([X, ((X[:, columns] - middles) * steepness).clip(-0.5, 0.5)])
        stages = [inputs, inputs * self.layers_[0]]
        for matrix, bias in zip(self.layers_[1:-2:2], self.layers_[2:-2:2], strict=True):
            layer = stages[-1] @ matrix
            layer += bias
            if random and self.dropout:
                layer *= random.random(layer.shape, np.float32) > self.dropout
                layer /= 1 - self.dropout
            stages.append(np.maximum(layer, 0, out=layer))
        output = stages[-1] @ self.layers_[-2] + self.layers_[-1]
        return [*stages, softmax(output, axis=1) if hasattr(self, "classes_") else output]

    def _backpropagate(
        self,
        X: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray,
        slopes: list[np.ndarray],
        random: np.random.Generator,
    ) -> None:
        inputs, *stages, output = self._forward(X, random)
        error = (output - target) * weights
        for number in (2, 1, 0):
            np.matmul(stages[number].T, error, out=slopes[2 * number + 1])
            error.sum(axis=0, out=slopes[2 * number + 2])
            error = error @ self.layers_[2 * number + 1].T
            error *= stages[number] > 0 if number else inputs
        error.sum(axis=0, out=slopes[0])

    def _raw(self, X: Any) -> np.ndarray:
        parts = np.array_split(X, -(-len(X) // 512))
        return np.concatenate([self._forward(part, None)[-1] for part in parts])


def _views(vector: np.ndarray, shapes: list[Any]) -> list[np.ndarray]:
    parts = np.split(vector, np.cumsum(list(map(prod, shapes)))[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _noise_share(X: np.ndarray, target: np.ndarray) -> float:
    """A linear model's error on a quarter of the rows, as a share of a constant's."""
    cut = len(X) // 4
    if cut < 5:
        return 1.0
    actual = target[:cut]
    predicted = Ridge(10.0).fit(X[cut:].astype(float), target[cut:]).predict(X[:cut])
    predicted = predicted.reshape(actual.shape)
    if target.shape[1] > 2:
        # Least squares blurs many classes, even where it tells them apart.
        predicted = (predicted + as_columns(predicted.argmax(axis=1), target.shape[1])) / 2
    constant = ((actual - target.mean(axis=0)) ** 2).sum()
    return float(min(1.0, ((actual - predicted) ** 2).sum() / (constant + 1e-9)))


class NetRegressor(AsRegressor, _Net):
    pass


class NetClassifier(AsClassifier, _Net):
    pass
