"""Rows to learn from or to be scored on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length, column_or_1d

from .splits import Layout
from .table import Table


@dataclass(frozen=True, eq=False)
class Sample:
    """A set of rows: their features, target, weights, and the layout that splits must respect.

    For classes, `y` holds positions in `classes`. Every subset keeps the whole list of classes,
    which is what keeps probability columns aligned when a fold lacks one.
    """

    table: Table
    y: np.ndarray
    classes: np.ndarray | None
    weights: np.ndarray | None
    layout: Layout

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        classify: bool,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> "Sample":
        check_consistent_length(X, y, sample_weight, groups, time)
        y = column_or_1d(np.asarray(y), warn=True)
        if pd.isna(y).any():
            raise ValueError("The target has missing values (NaN). Leave those rows out.")
        if classify:
            y, classes = pd.factorize(y, sort=True)
        else:
            y, classes = y.astype(float), None
        layout = Layout(
            len(y),
            y if classify else None,
            None if groups is None else _codes(groups, "groups"),
            None if time is None else _codes(time, "time"),
        )
        weights = None if sample_weight is None else _weights(sample_weight)
        return cls(Table(X), y, classes, weights, layout)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Sample":
        weights = None if self.weights is None else self.weights[rows]
        return Sample(
            self.table.take(rows), self.y[rows], self.classes, weights, self.layout.take(rows)
        )

    def on(self, table: Table) -> "Sample":
        """The same rows with other features."""
        return replace(self, table=table)

    def labels(self) -> np.ndarray:
        """The target as the user wrote it."""
        return self.y if self.classes is None else self.classes[self.y]


def _codes(values: Any, what: str) -> np.ndarray:
    codes, _ = pd.factorize(np.asarray(values), sort=True)
    if (codes < 0).any():
        raise ValueError(f"`{what}` has missing values. Fill them in or leave those rows out.")
    return codes


def _weights(values: Any) -> np.ndarray:
    weights = np.asarray(values, dtype=float)
    if weights.ndim != 1 or not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("Sample weights must be one finite, non-negative number for each row.")
    if not weights.any():
        raise ValueError("Sample weights are all zero. At least one weight must be positive.")
    return weights
