"""A small neural network for tables. scikit-learn's has no schedule, dropout or knots."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

from .numeric import AsClassifier, AsRegressor, as_columns
from .optimisers import AdamW, Soap, views
from .splits import SEED, Layout

# The share of the steps over which the learning rate rises.
RISE = 0.1
MAX_STEPS = 30_000
# The length of the vector that is learnt for each category of a coded column.
EMBEDDING = 16
# Each optimiser, its highest learning rate, and the most ramps that it can afford.
OPTIMISERS = {"adam": (AdamW, 0.01, 1000), "soap": (Soap, 0.02, 320)}


class _Net(BaseEstimator):
    """A net of `depth` ReLU layers, trained in one cycle of the learning rate.

    Each number also enters as `knots` ramps between its quantiles, which lets the net follow steps
    as trees do. Weight decay is `decay`, scaled up for noisy targets and down for many rows.
    `optimiser` is `adam`, which suits noisy targets, or `soap`, which fits precise ones better.
    The last columns may hold category codes, and the net then learns a vector for each category.
    """

    def __init__(
        self,
        width: int = 64,
        epochs: int = 40,
        batch: int = 128,
        knots: int = 6,
        decay: float = 2.5,
        dropout: float = 0.0,
        depth: int = 2,
        optimiser: str = "adam",
        random_state: int = SEED,
    ) -> None:
        self.width = width
        self.epochs = epochs
        self.batch = batch
        self.knots = knots
        self.decay = decay
        self.dropout = dropout
        self.depth = depth
        self.optimiser = optimiser
        self.random_state = random_state

    def _train(self, X: Any, y: np.ndarray, classes: int, weights: Any, layout: Layout) -> None:
        if self.optimiser not in OPTIMISERS:
            raise ValueError(f"optimiser is {self.optimiser!r}. Choose adam or soap.")
        kind, top_rate, max_ramps = OPTIMISERS[self.optimiser]
        random = np.random.default_rng(self.random_state)
        X, target = X.astype(np.float32), as_columns(y, classes)
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        weights = weights.astype(np.float32)[:, None]
        some = random.permutation(len(y))[:10_000]
        numbers, codes = np.split(X, [X.shape[1] - len(self.coded_)], axis=1)
        self._place_knots(numbers[some], max_ramps)
        self.last_codes_ = codes.max(axis=0).astype(int) + 1
        inputs = numbers.shape[1] + self.ramps_[0].sum() + EMBEDDING * len(self.coded_)
        sizes = [inputs, *[self.width] * self.depth, target.shape[1]]
        # A scale for each input, each layer's matrix and bias, and the categories' vectors.
        shapes = [(inputs,), *(shape for a, b in pairwise(sizes) for shape in ((a, b), (b,)))]
        shapes.append((EMBEDDING * (self.last_codes_ + 1).sum(),))
        optimiser = kind(shapes)
        self.layers_, slopes = views(optimiser.values, shapes), views(optimiser.gradient, shapes)
        self._initialise(target, random)
        scales, *rest = views(optimiser.decays, shapes)
        strength = self.decay * _noise_share(numbers[some], target[some]) * (3000 / len(y)) ** 0.5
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
            done = (step + 1) / steps
            optimiser.step(top_rate * min(done / RISE, (1 - done) / (1 - RISE)))
        # In double precision, a row's prediction does not depend on the rest of its batch.
        self.layers_ = [layer.astype(float) for layer in self.layers_]

    def _place_knots(self, X: np.ndarray, max_ramps: int) -> None:
        # A column of two values, such as a category's, needs no ramps.
        varied = ((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0)
        knots = min(self.knots, max_ramps // max(1, varied.sum()))
        shares = np.linspace(0, 1, knots + 1)
        quantiles = np.quantile(X, shares, axis=0, method="nearest").T
        columns, places = np.nonzero((np.diff(quantiles) > 1e-6) & varied[:, None])
        starts, ends = quantiles[columns, places], quantiles[columns, places + 1]
        self.ramps_ = (
            np.bincount(columns, minlength=X.shape[1]),
            (starts + ends) / 2,
            1 / (ends - starts),
        )

    def _initialise(self, target: np.ndarray, random: np.random.Generator) -> None:
        self.layers_[0][:] = 1
        for matrix in self.layers_[1:-3:2]:
            matrix[:] = random.normal(size=matrix.shape) / np.sqrt(len(matrix))
        if hasattr(self, "classes_"):
            self.layers_[-2][:] = np.log(target.mean(axis=0))

    def _forward(self, X: np.ndarray, random: np.random.Generator | None) -> list[np.ndarray]:
        """Return the inputs, each layer's input, and the output. `random` makes units drop out."""
        counts, middles, steepness = self.ramps_
        numbers = X[:, : len(counts)]
        ramps = numbers.repeat(counts, axis=1) - middles
        ramps *= steepness
        parts = [numbers, ramps.clip(-0.5, 0.5, out=ramps)]
        if self.coded_:
            parts.append(self.layers_[-1][self._vector_places(X)])
        inputs = np.hstack(parts)
        stages = [inputs, inputs * self.layers_[0]]
        for matrix, bias in zip(self.layers_[1:-3:2], self.layers_[2:-3:2], strict=True):
            layer = stages[-1] @ matrix
            layer += bias
            if random and self.dropout:
                layer *= random.random(layer.shape, np.float32) > self.dropout
                layer /= 1 - self.dropout
            stages.append(np.maximum(layer, 0, out=layer))
        output = stages[-1] @ self.layers_[-3] + self.layers_[-2]
        return [*stages, softmax(output, axis=1) if hasattr(self, "classes_") else output]

    def _backpropagate(
        self,
        X: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray,
        slopes: list[np.ndarray],
        random: np.random.Generator,
    ) -> None:
        """Fill `slopes` with the gradient of the weighted log loss, or half the squared error."""
        inputs, *stages, output = self._forward(X, random)
        error = (output - target) * weights
        for number in range(self.depth, -1, -1):
            np.matmul(stages[number].T, error, out=slopes[2 * number + 1])
            error.sum(axis=0, out=slopes[2 * number + 2])
            error = error @ self.layers_[2 * number + 1].T
            if number:
                error *= stages[number] > 0
            if number and self.dropout:
                error /= 1 - self.dropout
        np.einsum("ij,ij->j", error, inputs, out=slopes[0])
        if self.coded_:
            places = self._vector_places(X)
            pulls = error[:, -places.shape[1] :] * self.layers_[0][-places.shape[1] :]
            slopes[-1][:] = np.bincount(places.ravel(), pulls.ravel(), len(slopes[-1]))

    def _vector_places(self, X: np.ndarray) -> np.ndarray:
        """Where each row's vectors lie. Unknown categories share the last of their column."""
        sizes = self.last_codes_ + 1
        codes = np.minimum(X[:, self.coded_].astype(int), self.last_codes_) + sizes.cumsum() - sizes
        return (EMBEDDING * codes[:, :, None] + np.arange(EMBEDDING)).reshape(len(X), -1)

    def _raw(self, X: Any) -> np.ndarray:
        parts = np.array_split(X, -(-len(X) // 512))
        return np.concatenate([self._forward(part, None)[-1] for part in parts])


def _noise_share(X: np.ndarray, target: np.ndarray) -> float:
    """Estimate how noisy the target is: a linear model's test error over a constant's."""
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
    """A small net for values."""


class NetClassifier(AsClassifier, _Net):
    """A small net for classes."""
