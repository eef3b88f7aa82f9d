"""LightGBM that finds its own number of rounds."""

from typing import Any
from weakref import WeakKeyDictionary

import lightgbm
import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from .base import CHUNK_ROWS
from .bit_trees import BitTrees
from .numeric import AsClassifier, AsRegressor
from .splits import SEED, Layout

VALIDATION_SHARE, MAX_VALIDATION_ROWS = 0.15, 30_000
MIN_SKEW = 1.4
# The objectives under which the trees add up to the logarithm of the prediction.
_LOGGED = ("poisson", "gamma", "tweedie")
# From this many rows, reading the trees as `BitTrees` pays. They are kept, but not saved.
BATCH_ROWS = 2000
_BIT_TREES: WeakKeyDictionary[lightgbm.Booster, BitTrees] = WeakKeyDictionary()


class _Boosting(BaseEstimator):
    """LightGBM, stopped early on a validation split that respects groups and time.

    It waits `patience` / `learning_rate` rounds for a gain.
    With `refit`, it then trains again on all rows, which is worth its cost on small tables.
    A regressor's `objective` is LightGBM's `regression`, `l1`, `poisson`, or `quantile` at `alpha`.
    With `follow_skew`, `poisson` replaces `regression` for amounts with a long upper tail.
    """

    objective_: str

    def __init__(
        self,
        learning_rate: float = 0.08,
        leaves: int = 31,
        min_leaf: int = 10,
        column_share: float = 0.7,
        l2: float = 1.0,
        extra_trees: bool = False,
        max_rounds: int = 1000,
        patience: float = 2.0,
        refit: bool = False,
        bins: int = 255,
        objective: str = "regression",
        alpha: float = 0.5,
        follow_skew: bool = False,
        random_state: int = SEED,
    ) -> None:
        self.learning_rate = learning_rate
        self.leaves = leaves
        self.min_leaf = min_leaf
        self.column_share = column_share
        self.l2 = l2
        self.extra_trees = extra_trees
        self.max_rounds = max_rounds
        self.patience = patience
        self.refit = refit
        self.bins = bins
        self.objective = objective
        self.alpha = alpha
        self.follow_skew = follow_skew
        self.random_state = random_state

    def _train(self, X: Any, y: np.ndarray, classes: int, weights: Any, layout: Layout) -> None:
        params = self._params(classes, len(y))
        # Binned once; the splits are views of it.
        rows = lightgbm.Dataset(
            X, y, weight=weights, params=params, free_raw_data=False
        ).construct()
        splits = layout.hold_out(min(VALIDATION_SHARE, MAX_VALIDATION_ROWS / len(y)))
        # LightGBM refuses counts that are all zero.
        splits = [(train, test) for train, test in splits if y[train].any()]
        rounds = min(self.max_rounds, 100)
        for train, test in splits:
            patience = lightgbm.early_stopping(
                max(10, round(self.patience / self.learning_rate)),
                verbose=False,
                # An easy table would otherwise creep towards zero loss for every round allowed.
                min_delta=1e-4 if classes else 1e-7,
            )
            self.booster_ = lightgbm.train(
                params,
                rows.subset(train.tolist()),
                self.max_rounds,
                [rows.subset(test.tolist())],
                callbacks=[patience],
            )
            rounds = round(self.booster_.best_iteration * len(y) / len(train))
        # In time order the validation rows are the latest, which must not go to waste.
        if self.refit or not splits or layout.time is not None:
            self.booster_ = lightgbm.train(params, rows, rounds)

    def _params(self, classes: int, rows: int) -> dict[str, Any]:
        return {
            "objective": "multiclass" if classes > 2 else "binary" if classes else self.objective_,
            "alpha": self.alpha,
            "num_class": classes if classes > 2 else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": max(1, min(self.min_leaf, rows // 20)),
            "max_bin": self.bins,
            "min_data_in_bin": 1,
            "feature_fraction_bynode": self.column_share,
            "lambda_l2": self.l2,
            "extra_trees": self.extra_trees,
            "bin_construct_sample_cnt": 50_000,
            "force_row_wise": True,
            "num_threads": 1,
            "seed": self.random_state,
            "verbose": -1,
        }

    def _raw(self, X: Any) -> np.ndarray:
        if isinstance(X, np.ndarray) and X.dtype == float and len(X) >= BATCH_ROWS:
            trees = _BIT_TREES.get(self.booster_) or BitTrees(self.booster_.model_to_string())
            _BIT_TREES[self.booster_] = trees
            parts = np.array_split(X, -(-len(X) // CHUNK_ROWS))
            scores = np.concatenate([trees.scores(part) for part in parts])
        else:
            scores = np.asarray(self.booster_.predict(X, raw_score=True, num_threads=1))
            scores = scores.reshape(len(scores), -1)
        if not hasattr(self, "classes_"):
            return np.exp(scores) if self.objective_ in _LOGGED else scores
        if scores.shape[1] == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        return np.asarray(softmax(scores, axis=1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BoostingRegressor(AsRegressor, _Boosting):
    """Early-stopped LightGBM for values."""

    def _centre(self, y: np.ndarray) -> float:
        long_tailed = y.min() >= 0 and np.mean((y - y.mean()) ** 3) > MIN_SKEW * y.std() ** 3
        switches = self.follow_skew and self.objective == "regression" and long_tailed
        self.objective_ = "poisson" if switches else self.objective
        # Amounts may be scaled, but must stay above zero.
        return 0.0 if self.objective_ in _LOGGED else super()._centre(y)


class BoostingClassifier(AsClassifier, _Boosting):
    """Early-stopped LightGBM for classes."""
