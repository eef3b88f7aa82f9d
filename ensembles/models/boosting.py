"""LightGBM that finds its own number of rounds."""

from typing import Any

import lightgbm
import numpy as np
from sklearn.base import BaseEstimator

from .numeric import AsClassifier, AsRegressor
from .splits import SEED, Layout

VALIDATION_SHARE, MAX_VALIDATION_ROWS = 0.15, 30_000


class _Boosting(BaseEstimator):
    """LightGBM, stopped early on a validation split that respects groups and time.

    It waits `patience` / `learning_rate` rounds for a gain.
    With `refit`, it then trains again on all rows, which is worth its cost on small tables.
    A regressor's `objective` is LightGBM's `regression`, `l1`, `poisson`, or `quantile` at `alpha`.
    """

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
        self.random_state = random_state

    def _train(self, X: Any, y: np.ndarray, classes: int, weights: Any, layout: Layout) -> None:
        params = self._params(classes, len(y))
        # Binned once; the splits are views of it.
        rows = lightgbm.Dataset(
            X, y, weight=weights, params=params, free_raw_data=False
        ).construct()
        splits = layout.hold_out(min(VALIDATION_SHARE, MAX_VALIDATION_ROWS / len(y)))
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
            "objective": "multiclass" if classes > 2 else "binary" if classes else self.objective,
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
        output = np.asarray(self.booster_.predict(X, num_threads=1))
        binary = output.ndim == 1 and hasattr(self, "classes_")
        return np.column_stack([1 - output, output]) if binary else output

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BoostingRegressor(AsRegressor, _Boosting):
    """Early-stopped LightGBM for values."""

    def _centre(self, y: np.ndarray) -> float:
        # Counts may be scaled, but must stay above zero.
        return 0.0 if self.objective == "poisson" else super()._centre(y)


class BoostingClassifier(AsClassifier, _Boosting):
    """Early-stopped LightGBM for classes."""
