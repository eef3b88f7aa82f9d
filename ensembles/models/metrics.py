"""Metrics, which score stored predictions so that no model has to predict again.

The usual metrics are plain NumPy: selection and the paired tests call them thousands of times,
and scikit-learn's input checks cost a hundred times the arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.special import kl_div
from sklearn.metrics import get_scorer_names

from .labels import Costs, class_place, cost_matrix, usual_positive
from .prediction import Prediction
from .sample import Sample
from .scorers import Undefined, ask, ask_by_name, metric_function

# A ranking comes from probabilities or from a decision function.
Needs = Literal["values", "labels", "ranking", "probabilities"]
Measure = Callable[[Sample, Prediction], float]
COST, PINBALL = "cost", "pinball"


@dataclass(frozen=True, repr=False)
class Metric:
    """A way to score predictions, with the positive class and the costs of its problem.

    `path` is its name or its function's dotted path, or None if it cannot be found again by one.
    `tunes_threshold` says whether models should choose a threshold for the positive class.
    """

    name: str
    higher_is_better: bool
    score: Measure
    needs: Needs = "values"
    path: str | None = None
    positive: str | None = None
    costs: Costs | None = None
    tunes_threshold: bool = False

    def __repr__(self) -> str:
        return self.name

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def settings(self) -> dict[str, Any]:
        """Plain data from which `checked_metric` makes the same metric again."""
        return {"scoring": self.path, "positive": self.positive, "costs": self.costs}

    @property
    def note(self) -> str | None:
        """The sentence that tells the user which class is positive, if one is."""
        if self.positive is None:
            return None
        return f"The positive class is {self.positive!r}; --positive names another."

    @property
    def tilts(self) -> bool:
        """Whether the automatic study favours rare classes for it, having no threshold to move."""
        has_rule = self.tunes_threshold or self.costs is not None
        return self.needs == "labels" and self.path is not None and not has_rule

    @property
    def quantile(self) -> float | None:
        """The quantile of the target that scores best, for the metrics that ask for one."""
        return 0.5 if self.path == "mae" else _quantile(self.path or "")

    def merit(self, sample: Sample, prediction: Prediction) -> float:
        """The score, turned so that higher is better. NaN where it is undefined."""
        try:
            return self.sign * self.score(sample, prediction)
        except Undefined:
            return np.nan

    def suits(self, estimator: Any) -> bool:
        """Whether the estimator, fitted or not, gives what this metric needs."""
        return self._is_met(
            *(hasattr(estimator, m) for m in ("predict_proba", "decision_function"))
        )

    def can_score(self, prediction: Prediction) -> bool:
        """Whether the prediction holds what this metric needs."""
        return self._is_met(prediction.proba is not None, prediction.decision is not None)

    def _is_met(self, proba: bool, margins: bool) -> bool:
        return {"probabilities": proba, "ranking": proba or margins}.get(self.needs, True)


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


def _pinball(quantile: float, sample: Sample, prediction: Prediction) -> float:
    error = sample.y - prediction.point
    return _mean(np.maximum(quantile * error, (quantile - 1) * error), sample)


def _poisson(sample: Sample, prediction: Prediction) -> float:
    if sample.y.min() < 0:
        raise Undefined("it needs a target that is never negative")
    # As in log loss, an impossible prediction costs a great deal and not infinitely much.
    expected = np.maximum(prediction.point, np.finfo(float).eps)
    return 2 * _mean(kl_div(sample.y, expected), sample)


def _r2(sample: Sample, prediction: Prediction) -> float:
    variance = _mean((sample.y - _mean(sample.y, sample)) ** 2, sample)
    return 1 - _mse(sample, prediction) / variance if variance else np.nan


def _correlation(sample: Sample, prediction: Prediction) -> float:
    actual, predicted = (side - _mean(side, sample) for side in (sample.y, prediction.point))
    spread = (_mean(actual**2, sample) * _mean(predicted**2, sample)) ** 0.5
    return _mean(actual * predicted, sample) / spread if spread else 0.0


def _log_loss(sample: Sample, prediction: Prediction) -> float:
    if prediction.proba is None:
        raise Undefined("it gives no probabilities, which log_loss needs; choose another metric")
    likelihood = prediction.proba[np.arange(len(sample)), sample.y]
    return _mean(-np.log(np.maximum(likelihood, np.finfo(float).eps)), sample)


def _accuracy(sample: Sample, prediction: Prediction) -> float:
    return _mean(sample.y == prediction.point, sample)


def _cost(costs: Costs, sample: Sample, prediction: Prediction) -> float:
    assert sample.classes is not None
    return _mean(cost_matrix(costs, sample.classes)[sample.y, prediction.point], sample)


def _f_measure(recall_share: float, average: str, sample: Sample, prediction: Prediction) -> float:
    """Precision for a `recall_share` of 0, F1 for 0.5 and recall for 1."""
    assert sample.classes is not None
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    count = partial(np.bincount, minlength=len(sample.classes))
    hits = count(sample.y, weights * (sample.y == prediction.point))
    actual, predicted = count(sample.y, weights), count(prediction.point, weights)
    base = recall_share * actual + (1 - recall_share) * predicted
    by_class = hits / np.where(base > 0, base, 1)
    if average == "weighted":
        return float(by_class @ actual / actual.sum())
    if average == "binary":
        return float(by_class[1])
    return float(by_class[(actual if average == "balanced" else actual + predicted) > 0].mean())


def _of_class(
    positive: str | None, measure: Measure, sample: Sample, prediction: Prediction
) -> float:
    """The score when the positive class is class 1, and all the others are class 0."""
    assert sample.classes is not None
    if positive is None and len(sample.classes) > 2:
        raise Undefined("it scores one class of several, so name that class with --positive")
    if positive is None:
        place = usual_positive(sample.y, sample.classes)
    else:
        place = class_place(positive, sample.classes)
    proba, margins = prediction.proba, prediction.decision
    if proba is not None:
        proba = np.column_stack([1 - proba[:, place], proba[:, place]])
    if margins is not None:
        margins = margins[:, place] if margins.ndim > 1 else margins if place else -margins
    binary = replace(sample, y=(sample.y == place).astype(int), classes=np.arange(2))
    return measure(binary, Prediction((prediction.point == place).astype(int), proba, margins))


_LOSSES: dict[str, Measure] = {
    "rmse": _rmse,
    "mse": _mse,
    "mae": _mae,
    "log_loss": _log_loss,
    "mean_poisson_deviance": _poisson,
}
_GAINS: dict[str, Measure] = {
    "r2": _r2,
    "correlation": _correlation,
    "accuracy": _accuracy,
    "balanced_accuracy": partial(_f_measure, 1.0, "balanced"),
}
_GAINS |= {
    f"{name}_{average}".removesuffix("_binary"): partial(_f_measure, share, average)
    for name, share in {"precision": 0.0, "f1": 0.5, "recall": 1.0}.items()
    for average in ("binary", "macro", "weighted")
}
_SHORT_NAMES = {
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
}
# The metrics whose value depends on which class is positive.
OF_ONE_CLASS = (
    *("precision", "recall", "f1", "jaccard", "roc_auc", "average_precision"),
    *("positive_likelihood_ratio", "negative_likelihood_ratio"),
)


def get_metric(
    scoring: Metric | str | Callable[..., float],
    positive: str | None = None,
    costs: Costs | None = None,
) -> Metric:
    """The metric for one of our names, a scikit-learn scorer's name, a scorer or a function.

    `checked_metric` also tries it on the target, and finds out what it needs.
    """
    if isinstance(scoring, Metric):
        return scoring
    if callable(scoring):
        name = metric_function(scoring).__name__
        name = name if name.isidentifier() else "score"
        return Metric(name, True, partial(ask, scoring), positive=positive, costs=costs)
    name = scoring.removeprefix("neg_")
    name = _SHORT_NAMES.get(name, name)
    measure, higher = _measure(name, costs or {})
    if name in OF_ONE_CLASS:
        measure = partial(_of_class, positive, measure)
    return Metric(name, higher, measure, path=name, positive=positive, costs=costs)


def _measure(name: str, costs: Costs) -> tuple[Measure, bool]:
    """The function that computes the metric, and whether higher is better."""
    if name == COST:
        return partial(_cost, costs), False
    if quantile := _quantile(name):
        return partial(_pinball, quantile), False
    if name in _LOSSES or name in _GAINS:
        return (_LOSSES | _GAINS)[name], name in _GAINS
    negated = f"neg_{name}" in get_scorer_names()
    return partial(ask_by_name, f"neg_{name}" if negated else name), not negated


def _quantile(name: str) -> float | None:
    stem, _, level = name.partition("_")
    return float(level or 0.5) if stem == PINBALL and level[:2] in ("", "0.") else None
