"""Extra trees that answer one row in a fraction of a millisecond."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from .numeric import AsClassifier, AsRegressor
from .splits import SEED, Layout


class _Forest(BaseEstimator):
    """A forest of scikit-learn's extra trees, without the overhead of its forest on each call."""

    def __init__(
        self,
        trees: int = 100,
        min_leaf: int = 1,
        column_share: float = 0.7,
        random_state: int = SEED,
    ) -> None:
        self.trees = trees
        self.min_leaf = min_leaf
        self.column_share = column_share
        self.random_state = random_state

    def _train(self, X: Any, y: np.ndarray, classes: int, weights: Any, layout: Layout) -> None:
        X = np.asfortranarray(X, dtype=np.float32)
        kind = ExtraTreeClassifier if classes else ExtraTreeRegressor
        random = np.random.RandomState(self.random_state)
        grower = kind(
            min_samples_leaf=self.min_leaf, max_features=self.column_share, random_state=random
        )
        self.trees_ = [
            grower.fit(X, y, weights, check_input=False).tree_ for _ in range(self.trees)
        ]
        self.prior_ = np.bincount(y) / len(y) if classes else np.zeros(1)

    def _raw(self, X: Any) -> np.ndarray:
        X = np.ascontiguousarray(X, dtype=np.float32)
        # One vote for the prior, so that no class is ever ruled out.
        total = np.tile(self.prior_, (len(X), 1))
        for tree in self.trees_:
            total += tree.predict(X).reshape(len(X), -1)
        return total / (self.trees + self.prior_.sum())


class ForestRegressor(AsRegressor, _Forest):
    """Extra trees for values."""


class ForestClassifier(AsClassifier, _Forest):
    """Extra trees for classes."""
