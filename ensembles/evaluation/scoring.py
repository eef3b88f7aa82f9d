"""Scoring an evaluated model's stored predictions on the folds and on the holdout."""

import warnings

import numpy as np

from ..models.metrics import Metric
from ..models.prediction import Prediction
from ..models.sample import Sample
from .folds import Folds
from .result import Result


def safe_score(metric: Metric, sample: Sample, prediction: Prediction) -> float:
    """The score, or NaN where it is undefined, as AUC is on one class or on labels alone."""
    if not metric.can_score(prediction):
        return np.nan
    with warnings.catch_warnings(action="ignore"):
        return metric.sign * metric.merit(sample, prediction)


def fold_scores(metric: Metric, sample: Sample, folds: Folds, result: Result) -> list[float]:
    """The score on each fold, in the metric's own units. All are NaN for a model that failed."""
    if not result.folds:
        return [np.nan] * len(folds.splits)
    pairs = zip(folds.splits, result.folds, strict=True)
    return [safe_score(metric, sample.take(test), prediction) for (_, test), prediction in pairs]


def holdout_score(metric: Metric, sample: Sample, folds: Folds, result: Result) -> float:
    """The final model's score on the holdout, or NaN if either is missing."""
    if result.holdout is None or not len(folds.holdout):
        return np.nan
    return safe_score(metric, sample.take(folds.holdout), result.holdout)
