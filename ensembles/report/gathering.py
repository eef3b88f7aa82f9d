"""From evaluated models to the plain records that the leaderboard and the report show."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..evaluation.importance import importance
from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..evaluation.scoring import fold_scores
from ..models.metrics import Prediction
from ..models.sample import Sample
from .records import Board, Details, Standing


def gather_board(problem: Problem, results: dict[str, Result]) -> Board:
    folds, metric = problem.folds, problem.metric
    entries = [
        Standing(
            name,
            one.role,
            fold_scores(metric, problem.sample, folds, one) if one.folds else [],
            problem.holdout_scores(one),
            one.seconds or None,
            one.size_bytes,
            one.latency_ms,
            one.weights,
            one.error,
            one.run_id,
        )
        for name, one in results.items()
    ]
    return Board(
        problem.name,
        metric.name,
        metric.higher_is_better,
        entries,
        len(problem.sample),
        folds.n_train,
        folds.n_test,
        folds.describe(),
        problem.origin.synthetic,
    )


def gather_details(
    problem: Problem,
    name: str,
    results: dict[str, Result],
    predict: Callable[[Any], Prediction],
    sample: Sample,
) -> Details:
    """Row-level results of the model `name`, which takes `sample` and never saw its holdout."""
    folds, best = problem.folds, results[name]
    if best.holdout and len(folds.holdout):
        rows, prediction = folds.holdout, best.holdout
        importances = importance(predict, sample.take(rows), problem.metric)
    else:
        (rows, prediction), importances = best.first_repeat(folds), {}
    errors = {
        learner: _errors(sample.y, *one.first_repeat(folds))
        for learner, one in results.items()
        if one.role == "learner" and one.folds
    }
    return Details(
        "classification" if problem.classify else "regression",
        name,
        sample.y[rows],
        prediction.point,
        [] if sample.classes is None else [str(label) for label in sample.classes],
        prediction.proba,
        errors,
        importances,
    )


def _errors(target: np.ndarray, rows: np.ndarray, prediction: Prediction) -> np.ndarray:
    y = target[rows]
    if prediction.proba is not None:
        return 1 - prediction.proba[np.arange(len(y)), y]
    return prediction.point - y if y.dtype.kind == "f" else (prediction.point != y).astype(float)
