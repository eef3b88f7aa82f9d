"""Choosing metrics, and scoring a model's stored predictions with them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..models.metrics import (
    CLASSIFICATION_METRICS,
    REGRESSION_METRICS,
    Metric,
    Prediction,
    default_metric,
    get_metric,
)
from ..models.sample import Sample
from .folds import Folds
from .jobs import describe_error
from .metric_names import is_for_classes
from .result import Result

Scoring = str | Callable[..., float] | None


def checked_metric(scoring: Scoring, classify: bool, place: str = "metric") -> Metric:
    if isinstance(scoring, str):
        try:
            suits = is_for_classes(scoring) == classify
        except ValueError as error:
            raise UserError(f"{place}: {error}") from None
        if not suits:
            task = "classification" if classify else "regression"
            usual = ", ".join(metric.name for metric in usual_metrics(classify))
            raise UserError(f"{place}: {scoring} does not suit {task}. Try one of: {usual}.")
    elif not (scoring is None or callable(scoring)):
        raise UserError(f"{place}: the test takes one metric, as a name or a scorer.")
    return get_metric(scoring or default_metric(classify))


def try_metric(metric: Metric, sample: Sample) -> None:
    """Score the true answers, so that a metric that cannot suit the target fails before any fit."""
    rows = np.union1d(np.arange(min(len(sample), 100)), _one_of_each_class(sample))
    some = sample.take(rows)
    try:
        with warnings.catch_warnings(action="ignore"):
            perfect = some.y if some.classes is None else np.eye(len(some.classes))[some.y]
            metric.score(some, Prediction.of(perfect))
    except (ValueError, TypeError) as error:
        cause = describe_error(error)
        raise UserError(
            f"{metric.name} does not suit this target ({cause}). Choose another."
        ) from None


def _one_of_each_class(sample: Sample) -> np.ndarray:
    return np.unique(sample.y if sample.classes is not None else [0], return_index=True)[1]


def usual_metrics(classify: bool) -> tuple[Metric, ...]:
    return CLASSIFICATION_METRICS if classify else REGRESSION_METRICS


def safe_score(metric: Metric, sample: Sample, prediction: Prediction) -> float:
    """NaN where the metric is undefined, as AUC is on one class or on labels alone."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return metric.score(sample, prediction)
    except (ValueError, AttributeError):
        return np.nan


@dataclass(frozen=True)
class Scores:
    """By metric, in its own units. A model that failed has none."""

    folds: dict[str, list[float]]
    holdout: dict[str, float]

    @classmethod
    def of(cls, result: Result, sample: Sample, folds: Folds, metrics: list[Metric]) -> "Scores":
        tests = [sample.take(test) for _, test in folds.splits] if result.folds else []
        pairs = list(zip(tests, result.folds, strict=True))
        holdout = sample.take(folds.holdout)
        final = result.holdout if len(holdout) else None
        return cls(
            {m.name: [safe_score(m, *pair) for pair in pairs] for m in metrics if pairs},
            {m.name: safe_score(m, holdout, final) for m in metrics if final},
        )
