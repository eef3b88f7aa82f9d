"""Scoring stored predictions with scikit-learn's scorers and with users' own functions."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils.metaestimators import available_if

from .prediction import Prediction
from .private import scorer_function
from .sample import Sample


class Undefined(ValueError):
    """The metric has no value on these rows, as AUC has none on a single class."""


def ask_by_name(scorer: str, sample: Sample, prediction: Prediction) -> float:
    """The score from scikit-learn's scorer of this name, with the sign of a loss restored."""
    classes = None if sample.classes is None else np.arange(len(sample.classes))
    try:
        score = _call(get_scorer(scorer), sample, _Replay(prediction, classes), None, sample.y)
    except ValueError as error:
        raise Undefined(str(error)) from error
    return -score if scorer.startswith("neg_") else score


def ask(function: Callable[..., float], sample: Sample, prediction: Prediction) -> float:
    """The score from a scorer, or from a function of the actual and the predicted target."""
    # Functions get copies, so that one that works in place cannot alter what is stored.
    model, actual = _Replay(prediction, sample.classes), sample.labels().copy()
    try:
        if _takes_predictions(function):
            return _call(function, sample, actual, model.predict(None))
        return _call(function, sample, model, sample.table.raw(), actual)
    except ZeroDivisionError as error:
        raise Undefined(str(error)) from error
    except ValueError as error:
        lacks_a_class = sample.classes is not None and len(set(sample.y)) < len(sample.classes)
        if lacks_a_class or metric_function(function).__module__.startswith("sklearn."):
            raise Undefined(str(error)) from error
        raise


def metric_function(scorer: Any) -> Any:
    """The function inside one of scikit-learn's scorers, or else the callable itself."""
    inner = scorer_function(scorer)
    return inner if hasattr(inner, "__name__") else type(inner)


def _takes_predictions(function: Callable[..., float]) -> bool:
    """Whether it is called as (actual, predicted), and not as (estimator, X, y)."""
    required = [
        name
        for name, one in inspect.signature(function).parameters.items()
        if one.default is one.empty and one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
    ]
    return len(required) == 2 and required[1] != "X"


def _call(function: Callable[..., float], sample: Sample, *arguments: Any) -> float:
    weighted = {} if sample.weights is None else {"sample_weight": sample.weights}
    # With routing on, a scorer refuses weights that it has not asked for.
    with config_context(enable_metadata_routing=False):
        return float(function(*arguments, **weighted))


class _Replay(BaseEstimator):
    """An estimator that answers with stored predictions, whatever rows it is given."""

    def __init__(self, prediction: Prediction, classes: np.ndarray | None) -> None:
        self.prediction, self.classes = prediction, classes
        self.classes_ = classes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags

    def predict(self, X: Any) -> np.ndarray:
        point = self.prediction.point
        return point.copy() if self.classes is None else self.classes[point]

    @available_if(lambda self: self.prediction.proba is not None)
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.array(self.prediction.proba)

    @available_if(lambda self: self.prediction.decision is not None)
    def decision_function(self, X: Any) -> np.ndarray:
        return np.array(self.prediction.decision)
