"""From evaluated models to the plain records that the leaderboard and the report show."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ..evaluation.importance import importance
from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..evaluation.scoring import fold_scores
from ..models.decisions import threshold_curve
from ..models.intervals import Coverage, Intervals, coverage
from ..models.metrics import Prediction
from ..models.sample import Sample
from .records import Board, Details, Standing

INTERVAL = 0.9


def gather_board(
    problem: Problem, results: dict[str, Result], statuses: dict[str, str] | None = None
) -> Board:
    """The leaderboard. `statuses` says where some of the models' versions are."""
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
            (statuses or {}).get(name, ""),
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
        problem.origin.target,
        datetime.now(UTC).date().isoformat(),
        len(folds.holdout),
    )


def gather_details(
    problem: Problem,
    name: str,
    results: dict[str, Result],
    predict: Callable[[Any], Prediction],
    sample: Sample,
    threshold: float | None,
) -> Details:
    """Row-level results of the model `name`, which takes `sample` and never saw its holdout."""
    folds, best = problem.folds, results[name]
    held_out = len(folds.holdout) > 0
    if best.holdout and held_out:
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
        held_out,
        problem.metric.positive,
        _threshold_scores(problem, sample.take(rows), prediction),
        threshold,
        _coverage(problem, sample, best) if held_out and not problem.classify else None,
    )


def _threshold_scores(
    problem: Problem, tested: Sample, prediction: Prediction
) -> dict[float, float]:
    metric, proba = problem.metric, prediction.proba
    if metric.needs != "labels" or proba is None or proba.shape[1] != 2:
        return {}
    thresholds, scores = threshold_curve(metric, tested, proba)
    return dict(zip(thresholds.tolist(), scores.tolist(), strict=True))


def _coverage(problem: Problem, sample: Sample, result: Result) -> Coverage | None:
    """How intervals that are learnt on the folds cover the holdout."""
    rows, out_of_fold = result.first_repeat(problem.folds)
    if result.holdout is None or len(rows) < 1 / (1 - INTERVAL):
        return None
    holdout, predicted = sample.take(problem.folds.holdout), result.holdout.point
    intervals = Intervals().fit(sample.take(rows), out_of_fold.point)
    return coverage(
        holdout.y, predicted, *intervals.bounds(holdout.table.raw(), predicted, INTERVAL)
    )


def _errors(target: np.ndarray, rows: np.ndarray, prediction: Prediction) -> np.ndarray:
    y = target[rows]
    if prediction.proba is not None:
        return 1 - prediction.proba[np.arange(len(y)), y]
    return prediction.point - y if y.dtype.kind == "f" else (prediction.point != y).astype(float)
