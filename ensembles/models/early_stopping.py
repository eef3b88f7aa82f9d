"""A validation split from the training rows, for LightGBM, XGBoost or CatBoost that stops early."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import has_fit_parameter

from .private import take_rows
from .splits import Layout

VALIDATION_SHARE = 0.15
# The three libraries' names for the rounds to wait, and CatBoost's switch.
_SETTINGS = (
    "early_stopping",
    "early_stopping_round",
    "early_stopping_rounds",
    "n_iter_no_change",
    "od_wait",
    "use_best_model",
)


def stops_early(estimator: Any) -> bool:
    """Whether an estimator is set up to stop early on an `eval_set` that its caller must give."""
    if not has_fit_parameter(type(estimator), "eval_set"):
        return False
    settings = estimator.get_params(deep=False)
    callbacks = settings.get("callbacks") or ()
    return any(type(callback).__name__ == "EarlyStopping" for callback in callbacks) or any(
        isinstance(settings.get(name), Integral) and settings[name] > 0 for name in _SETTINGS
    )


def with_validation(
    estimator: Any, X: Any, y: Any, layout: Layout, arguments: dict[str, Any]
) -> tuple[Any, Any, dict[str, Any]]:
    """Return the rows left to train on, their target, and `fit`'s arguments with an `eval_set`."""
    y = np.asarray(y)
    labels = np.unique(y, return_inverse=True)[1].ravel() if is_classifier(estimator) else None
    # A meta-estimator may have passed on only some rows, whose groups and times are unknown.
    layout = layout if layout.size == len(y) else Layout(len(y), labels)
    train, test = (layout.hold_out(VALIDATION_SHARE) or layout.inner_folds(2))[0]
    if labels is not None:
        known = np.isin(labels[test], labels[train])
        train, test = np.union1d(train, test[~known]), test[known]
    # LightGBM 4.7 prefers `eval_X` and `eval_y`, but does not encode the labels in those.
    arguments = arguments | {"eval_set": [(take_rows(X, test), y[test])]}
    if "sample_weight" in arguments:
        weights = np.asarray(arguments["sample_weight"])
        arguments["sample_weight"] = weights[train]
        for name in ("eval_sample_weight", "sample_weight_eval_set"):
            if has_fit_parameter(type(estimator), name):
                arguments[name] = [weights[test]]
    if has_fit_parameter(type(estimator), "verbose"):
        arguments["verbose"] = False
    return take_rows(X, train), y[train], arguments
