"""Every use of a private name of scikit-learn or LightGBM, each with the reason for it."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Take rows by position from an array, list, sparse matrix or any library's frame."""
    # Documented despite its underscore, and the only call that knows all these containers.
    return _safe_indexing(X, rows)


def take_columns(X: Any, places: Sequence[int]) -> Any:
    """Take columns by position from an array, sparse matrix or any library's frame."""
    return _safe_indexing(X, list(places), axis=1)


def scorer_function(scorer: Any) -> Any:
    """The metric function inside a scorer, or the callable itself if it is not a scorer."""
    # A scorer shows its function only as text, in its repr.
    return getattr(scorer, "_score_func", scorer)


def check_parameter_values(estimator: Any) -> None:
    """Raise if a scikit-learn estimator's parameters have values that it does not accept."""
    # The public way to find out is to fit it.
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()


def set_output_unless_set(transformer: Any, container: str) -> None:
    """Make one transformer give this container, unless `set_output` has chosen one for it."""
    # `set_output` would overwrite the choices of nested transformers, and has no getter.
    vars(transformer).setdefault("_sklearn_output_config", {}).setdefault("transform", container)


def lightgbm_parameter_names() -> set[str]:
    """Every parameter of LightGBM, under each of its aliases."""
    # The estimators' constructors list only a few of them.
    aliases = import_module("lightgbm.basic")._ConfigAliases._get_all_param_aliases()
    return set().union(*aliases.values())


def rows_counted_privately(estimator: Any) -> int:
    """How many rows a fitted forest or histogram booster of scikit-learn saw; else 0."""
    # Neither has a public attribute with the count.
    if trees := vars(estimator).get("_predictors"):
        return int(trees[0][0].nodes["count"][0])
    return int(vars(estimator).get("_n_samples", 0))
