"""Scoring stored predictions, so that no metric needs a model to predict again.

The usual metrics are plain NumPy: selection and the paired tests call them thousands of times,
and scikit-learn's input checks cost a hundred times the arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metaestimators import available_if

from .sample import Sample


@dataclass(frozen=True)
class Prediction:
    """`point` holds values, or positions in the list of classes."""

    point: np.ndarray
    proba: np.ndarray | None = None
    decision: np.ndarray | None = None

    @classmethod
    def of(cls, output: np.ndarray) -> "Prediction":
        return cls(output) if output.ndim == 1 else cls(output.argmax(axis=1), output)

    @classmethod
    def joined(cls, parts: list["Prediction"]) -> "Prediction":
        fields = zip(*((part.point, part.proba, part.decision) for part in parts), strict=True)
        point, *rest = (
            None if any(part is None for part in f) else np.concatenate(f) for f in fields
        )
        return cls(np.asarray(point), *rest)

    @property
    def output(self) -> np.ndarray:
        """What combiners work on: probabilities if there are any."""
        return self.point if self.proba is None else self.proba

    def take(self, rows: np.ndarray) -> "Prediction":
        rest = (None if part is None else part[rows] for part in (self.proba, self.decision))
        return Prediction(self.point[rows], *rest)


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool
    score: Callable[[Sample, Prediction], float]

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def merit(self, sample: Sample, prediction: Prediction) -> float:
        """The score, turned so that higher is better."""
        return self.sign * self.score(sample, prediction)


def _mean(values: np.ndarray, sample: Sample) -> float:
    if sample.weights is None:
        return float(values.mean())
    return float(np.divide(values @ sample.weights, sample.weights.sum()))


def _mse(sample: Sample, prediction: Prediction) -> float:
    return _mean((sample.y - prediction.point) ** 2, sample)


def _rmse(sample: Sample, prediction: Prediction) -> float:
    return _mse(sample, prediction) ** 0.5


def _mae(sample: Sample, prediction: Prediction) -> float:
    return _mean(np.abs(sample.y - prediction.point), sample)


def _r2(sample: Sample, prediction: Prediction) -> float:
    variance = _mean((sample.y - _mean(sample.y, sample)) ** 2, sample)
    return 1 - _mse(sample, prediction) / variance if variance else np.nan


def _correlation(sample: Sample, prediction: Prediction) -> float:
    actual, predicted = (side - _mean(side, sample) for side in (sample.y, prediction.point))
    spread = (_mean(actual**2, sample) * _mean(predicted**2, sample)) ** 0.5
    return _mean(actual * predicted, sample) / spread if spread else 0.0


def _log_loss(sample: Sample, prediction: Prediction) -> float:
    if prediction.proba is None:
        raise ValueError("it gives no probabilities, which log_loss needs; choose another metric")
    likelihood = prediction.proba[np.arange(len(sample)), sample.y]
    return _mean(-np.log(np.maximum(likelihood, np.finfo(float).eps)), sample)


def _accuracy(sample: Sample, prediction: Prediction) -> float:
    return _mean(sample.y == prediction.point, sample)


def _weighted_f(sample: Sample, prediction: Prediction, recall_share: float) -> float:
    """Support-weighted F-measure: a share of 0 gives precision, 0.5 F1 and 1 recall."""
    assert sample.classes is not None
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    count = partial(np.bincount, minlength=len(sample.classes))
    hits = count(sample.y, weights * (sample.y == prediction.point))
    actual, predicted = count(sample.y, weights), count(prediction.point, weights)
    base = recall_share * actual + (1 - recall_share) * predicted
    return float((hits / np.where(base > 0, base, 1)) @ actual / actual.sum())


REGRESSION_METRICS = (
    Metric("r2", True, _r2),
    Metric("rmse", False, _rmse),
    Metric("mse", False, _mse),
    Metric("mae", False, _mae),
    Metric("correlation", True, _correlation),
)
CLASSIFICATION_METRICS = (
    Metric("f1_weighted", True, partial(_weighted_f, recall_share=0.5)),
    Metric("accuracy", True, _accuracy),
    Metric("precision_weighted", True, partial(_weighted_f, recall_share=0.0)),
    Metric("recall_weighted", True, partial(_weighted_f, recall_share=1.0)),
    Metric("log_loss", False, _log_loss),
)
_BUILT_IN = {metric.name: metric for metric in REGRESSION_METRICS + CLASSIFICATION_METRICS}
_SHORT_NAMES = {
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
}


def get_metric(scoring: str | Callable[..., float]) -> Metric:
    """A metric from one of our names, a scikit-learn scorer's name, or a scorer."""
    if callable(scoring):
        name = getattr(getattr(scoring, "_score_func", scoring), "__name__", "score")
        return Metric(name if name.isidentifier() else "score", True, partial(_ask, scoring))
    name = scoring.removeprefix("neg_")
    if metric := _BUILT_IN.get(_SHORT_NAMES.get(name, name)):
        return metric
    return Metric(name, f"neg_{name}" not in get_scorer_names(), partial(_ask_by_name, name))


def default_metric(classify: bool) -> str:
    return "log_loss" if classify else "rmse"


def _ask(scorer: Callable[..., float], sample: Sample, prediction: Prediction) -> float:
    return _replay(scorer, sample.table.raw(), sample.classes, sample, prediction)


def _ask_by_name(name: str, sample: Sample, prediction: Prediction) -> float:
    classes = sample.classes
    if classes is not None and 1 not in classes.tolist():
        # Binary scorers want a class called 1; the last class in sorted order plays it.
        classes = np.arange(len(classes))
    negated = f"neg_{name}" in get_scorer_names()
    score = _replay(
        get_scorer(f"neg_{name}" if negated else name), None, classes, sample, prediction
    )
    return -score if negated else score


def _replay(
    scorer: Callable[..., float],
    X: Any,
    classes: np.ndarray | None,
    sample: Sample,
    prediction: Prediction,
) -> float:
    y = sample.y if classes is None else classes[sample.y]
    weighted = {} if sample.weights is None else {"sample_weight": sample.weights}
    return float(scorer(_Replay(prediction, classes), X, y, **weighted))


class _Replay(BaseEstimator):
    """Stands in for a fitted model before a scorer."""

    def __init__(self, prediction: Prediction, classes: np.ndarray | None) -> None:
        self.prediction, self.classes = prediction, classes
        self.classes_ = classes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags

    def predict(self, X: Any) -> np.ndarray:
        point = self.prediction.point
        return point if self.classes is None else self.classes[point]

    @available_if(lambda self: self.prediction.proba is not None)
    def predict_proba(self, X: Any) -> np.ndarray | None:
        return self.prediction.proba

    @available_if(lambda self: self.prediction.decision is not None)
    def decision_function(self, X: Any) -> np.ndarray | None:
        return self.prediction.decision
