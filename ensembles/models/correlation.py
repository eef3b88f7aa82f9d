"""A transformer that drops columns which repeat earlier ones."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data


class CorrelationFilter(SelectorMixin, BaseEstimator):
    """A transformer that drops each column that correlates strongly with an earlier one.

    The earlier column counts even if it is itself dropped. Correlations use the rows where both
    columns have a value. A constant column correlates with nothing, and stays.

    Parameters
    ----------
    threshold : float, default=0.99
        The absolute Pearson correlation, from 0 to 1, at which a column is dropped.

    Attributes
    ----------
    support_ : ndarray of bool
        For each column, whether it is kept.

    Examples
    --------
    >>> import pandas as pd
    >>> from ensembles import CorrelationFilter
    >>> X = pd.DataFrame({"metres": [1, 2, 4], "feet": [3.3, 6.6, 13.1], "age": [7, 2, 5]})
    >>> CorrelationFilter().fit(X).get_feature_names_out().tolist()
    ['metres', 'age']
    """

    def __init__(self, threshold: float = 0.99) -> None:
        self.threshold = threshold

    def fit(self, X: Any, y: Any = None) -> Self:
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold must be between 0 and 1, not {self.threshold!r}.")
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        # An exact copy can come out a rounding error short of 1.
        repeats = np.abs(_correlations(X)) >= self.threshold - 1e-12
        self.support_ = ~np.triu(repeats, k=1).any(axis=0)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _correlations(X: np.ndarray) -> np.ndarray:
    if np.isnan(X).any():
        return pd.DataFrame(X).corr().to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        centred = X - X.mean(axis=0)
        lengths = np.where(np.ptp(X, axis=0) > 0, np.linalg.norm(centred, axis=0), np.nan)
        return centred.T @ centred / np.outer(lengths, lengths)
