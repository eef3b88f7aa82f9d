"""A small neural network with a learning-rate schedule, which scikit-learn's lacks for Adam."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from .numeric import AsClassifier, AsRegressor
from .splits import SEED, Layout


class _Net(BaseEstimator):
    """Two ReLU layers behind a learnt scale for each feature, trained by AdamW in one cycle."""

    def __init__(
        self,
        width: int = 128,
        epochs: int = 30,
        batch: int = 128,
        learning_rate: float = 0.01,
        decay: float = 0.3,
        max_steps: int = 20_000,
        dropout=0.0, knots=0,
        random_state: int = SEED,
    ) -> None:
        self.width = width
        self.epochs = epochs
        self.batch = batch
        self.learning_rate = learning_rate
        self.decay = decay
        self.max_steps = max_steps
        self.dropout=dropout; self.knots=knots
        self.random_state = random_state

    def _train(self, X: Any, y: np.ndarray, classes: int, weights: Any, layout: Layout) -> None:
        random = np.random.default_rng(self.random_state)
        X = X.astype(np.float32)
        target = (np.eye(classes)[y] if classes else y[:, None]).astype(np.float32)
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        weights = weights.astype(np.float32)[:, None]
        self.knots_=[]
        if self.knots:
            for j in range(X.shape[1]):
                u=np.unique(X[:,j])
                if len(u)>2:
                    q=np.unique(np.quantile(X[:,j],np.linspace(0,1,self.knots+1),method='nearest'))
                    self.knots_+=[(j,a,b) for a,b in pairwise(q)]
        self.kn_=np.array(self.knots_,dtype=np.float32).reshape(-1,3).T
        A=np.column_stack([X,np.ones(len(X))]).astype(float); co=np.linalg.solve(A.T@A+np.eye(A.shape[1]),A.T@target); pr=A@co
        if classes>2: pr=np.eye(classes)[pr.argmax(1)]*.5+pr*.5
        noise=((target-pr)**2).sum()/((target-target.mean(0))**2).sum()
        decay=self.decay if self.decay>0 else -self.decay*noise*(3000/len(y))**.5
        X=self._emb(X); self.random_=random
        sizes = [X.shape[1], self.width, self.width, target.shape[1]]
        shapes = [(1, sizes[0]), *(s for a, b in pairwise(sizes) for s in ((a, b), (1, b)))]
        # All parameters share one vector, so that an update is a few array operations.
        values, gradient, momentum, energy = np.zeros(
            (4, sum(a * b for a, b in shapes)), np.float32
        )
        self.layers_, slopes = _views(values, shapes), _views(gradient, shapes)
        self.layers_[0][:] = 1
        for matrix in self.layers_[1:-2:2]:
            matrix[:] = random.normal(size=matrix.shape) / np.sqrt(len(matrix))
        if classes:
            self.layers_[-1][:] = np.log(target.mean(axis=0))
        decays = np.concatenate(
            [
                np.full(a * b, decay * (a > 1 or n == 0), np.float32)
                for n, (a, b) in enumerate(shapes)
            ]
        )
        batch = min(self.batch, max(8, len(y) // 10))
        per_epoch = max(1, len(y) // batch)
        steps = min(self.max_steps, self.epochs * per_epoch)
        for step in range(steps):
            if (place := step % per_epoch) == 0:
                order = random.permutation(len(y))
            rows = order[place * batch : (place + 1) * batch]
            self._backpropagate(X[rows], target[rows], weights[rows] / len(rows), slopes)
            momentum += 0.1 * (gradient - momentum)
            energy += 0.02 * (gradient * gradient + 1e-20 - energy)
            progress = (step + 1) / steps
            rate = self.learning_rate * min(progress / 0.1, (1 - progress) / 0.9)
            values -= rate * (momentum / (np.sqrt(energy) + 1e-8) + decays * values)
            if step % 50 == 0:
                # Denormal numbers slow everything down a hundredfold.
                momentum[np.abs(momentum) < 1e-20] = 0
                values[np.abs(values) < 1e-12] = 0
        self.layers_ = [layer.copy() for layer in self.layers_]

    def _emb(self,X):
        if not self.knots_: return X
        j,a,b=self.kn_
        return np.hstack([X,np.clip((X[:,j.astype(int)]-a)/(b-a),0,1)-np.float32(.5)])

    def _forward(self, X: np.ndarray, train=False) -> list[np.ndarray]:
        activations = [X * self.layers_[0]]
        for number, (matrix, bias) in enumerate(
            zip(self.layers_[1::2], self.layers_[2::2], strict=True)
        ):
            layer = activations[-1] @ matrix
            layer += bias
            if train and self.dropout and number<2: layer *= (self.random_.random(layer.shape,np.float32)>self.dropout)*np.float32(1/(1-self.dropout))
            activations.append(np.maximum(layer, 0, out=layer) if number < 2 else layer)
        if hasattr(self, "classes_"):
            activations[-1] = softmax(activations[-1], axis=1)
        return activations

    def _backpropagate(
        self, X: np.ndarray, target: np.ndarray, weights: np.ndarray, slopes: list[np.ndarray]
    ) -> None:
        *inputs, output = self._forward(X,True)
        error = (output - target) * weights
        for number in (2, 1, 0):
            np.matmul(inputs[number].T, error, out=slopes[2 * number + 1])
            slopes[2 * number + 2][:] = error.sum(axis=0)
            error = error @ self.layers_[2 * number + 1].T
            error *= inputs[number] > 0 if number else X
        slopes[0][:] = error.sum(axis=0)

    def _raw(self, X: Any) -> np.ndarray:
        parts = np.array_split(X.astype(np.float32), -(-len(X) // 1024))
        return np.concatenate([self._forward(self._emb(part))[-1] for part in parts])


def _views(vector: np.ndarray, shapes: list[tuple[int, int]]) -> list[np.ndarray]:
    parts = np.split(vector, np.cumsum([a * b for a, b in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


class NetRegressor(AsRegressor, _Net):
    pass


class NetClassifier(AsClassifier, _Net):
    pass
