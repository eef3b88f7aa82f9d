"""Settling a problem's metric, positive class and costs before anything is fitted."""

import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ..errors import UserError, suggest
from ..models.labels import Costs, cost_matrix, find_class, usual_positive
from ..models.metrics import COST, OF_ONE_CLASS, Metric, Needs, get_metric
from ..models.prediction import Prediction
from ..models.sample import Sample
from .jobs import describe_error
from .metric_names import is_function_path, needs_of

Scoring = str | Callable[..., float] | None
TRIAL_ROWS = 100
_USUAL = {
    "regression": ("r2", "rmse", "mse", "mae", "correlation"),
    "classification": (
        "f1_weighted",
        "accuracy",
        "precision_weighted",
        "recall_weighted",
        "log_loss",
    ),
}


def checked_metric(
    scoring: Scoring, sample: Sample, positive: Any = None, costs: Any = None, place: str = "metric"
) -> Metric:
    """The metric for this target, tried on some of its rows so that a bad one fails at once.

    With no `scoring` it is the cost if there are `costs`, or else log loss or RMSE. `place` is
    what error messages call the setting.
    """
    positive, costs = _positive(positive, sample), _costs(costs, sample)
    if scoring is None:
        scoring = COST if costs else "rmse" if sample.classes is None else "log_loss"
    rows = _trial_rows(sample)
    if isinstance(scoring, str) and not is_function_path(scoring):
        needs = _needs_of_name(scoring, sample, place)
        metric = replace(get_metric(scoring, positive, costs), needs=needs)
        if metric.name == COST and not costs:
            raise UserError(f"{place}: cost needs `costs: {{ACTUAL: {{PREDICTED: COST}}}}`.")
    else:
        metric = _own_metric(scoring, positive, costs, place)
        metric = replace(metric, needs=_needs_of_function(metric, rows))
    try:
        with warnings.catch_warnings(action="ignore"):
            return _tried(metric, rows)
    except Exception as error:  # It may be the user's own code.
        cause = error if isinstance(error, ValueError) else describe_error(error)
        raise UserError(f"{place}: {metric.name} does not suit this target ({cause}).") from error


def other_metric(metric: Metric, name: str, sample: Sample, place: str = "metric") -> Metric:
    """The named metric, with the positive class and the costs of `metric`."""
    return checked_metric(name, sample, metric.positive, metric.costs, place)


def usual_metrics(metric: Metric, sample: Sample) -> list[Metric]:
    """The metrics that a leaderboard shows: the tested one, then the usual ones for its task."""
    names = [
        *([COST] if metric.costs else []),
        *(["roc_auc", "average_precision"] if metric.positive is not None else []),
        *_USUAL[_task(sample)],
    ]
    others = (
        replace(get_metric(name, metric.positive, metric.costs), needs=needs_of(name))
        for name in names
        if name != metric.name
    )
    return [metric, *others]


def _task(sample: Sample) -> str:
    return "regression" if sample.classes is None else "classification"


def _positive(label: Any, sample: Sample) -> str | None:
    if label is not None:
        return _label(label, sample, "positive")
    if sample.classes is None or len(sample.classes) != 2:
        return None
    return str(sample.classes[usual_positive(sample.y, sample.classes)])


def _label(label: Any, sample: Sample, place: str) -> str:
    """The class that the user means, as the target spells it."""
    if sample.classes is None:
        raise UserError(f"{place} is about classes, and the target is read as numbers. Set --task.")
    found = find_class(label, sample.classes)
    if found is None:
        hint = suggest(label, sample.classes)
        raise UserError(f"{place}: the target has no class {str(label)!r}. {hint}")
    return str(sample.classes[found])


def _costs(given: Any, sample: Sample) -> Costs | None:
    if given is None:
        return None
    if not (isinstance(given, Mapping) and all(isinstance(r, Mapping) for r in given.values())):
        raise UserError("costs must have the form {ACTUAL: {PREDICTED: COST}}.")
    costs: Costs = {}
    for actual, row in given.items():
        cells = costs.setdefault(_label(actual, sample, "costs"), {})
        for predicted, cost in row.items():
            label = _label(predicted, sample, "costs")
            if label in cells or not (isinstance(cost, Real) and np.isfinite(float(cost))):
                raise UserError(f"costs: give one finite number for {actual} taken as {predicted}.")
            cells[label] = float(cost)
    classes = np.empty(0) if sample.classes is None else sample.classes
    matrix = cost_matrix(costs, classes)
    regret = matrix - matrix.diagonal()[:, None]
    if (regret < 0).any() or not regret.any():
        raise UserError(
            "costs: some mistake must cost more than the right answer, and none less. "
            "Write a gain as a negative cost."
        )
    return {actual: dict(sorted(row.items())) for actual, row in sorted(costs.items())}


def _needs_of_name(name: str, sample: Sample, place: str) -> Needs:
    try:
        needs = needs_of(name)
    except ValueError as error:
        raise UserError(f"{place}: {error}") from None
    if (needs == "values") != (sample.classes is None):
        usual = ", ".join(_USUAL[_task(sample)])
        raise UserError(f"{place}: {name} does not suit {_task(sample)}. Try one of: {usual}.")
    return needs


def _own_metric(scoring: Any, positive: str | None, costs: Costs | None, place: str) -> Metric:
    function = scoring
    if isinstance(scoring, str):
        try:
            function = resolve_name(scoring)
        except (ImportError, AttributeError) as error:
            message = f"{place}: cannot import {scoring} ({error}). Check its path."
            raise UserError(message) from None
    if not callable(function):
        raise UserError(f"{place}: the test takes one metric, as a name, a scorer or a function.")
    metric = get_metric(function, positive, costs)
    if isinstance(scoring, str):
        return replace(metric, name=scoring.replace(":", "."), path=scoring)
    module, name = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    importable = module != "__main__" and getattr(sys.modules.get(module), name, None) is function
    return replace(metric, path=f"{module}.{name}" if importable else None)


def _trial_rows(sample: Sample) -> Sample:
    """The first rows, those with the extreme targets, and two of each class, weighted alike."""
    classes = range(0 if sample.classes is None else len(sample.classes))
    pairs = [np.flatnonzero(sample.y == code)[:2] for code in classes]
    pairs.append(np.array([sample.y.argmin(), sample.y.argmax()]))
    rows = sample.take(np.unique(np.concatenate([np.arange(min(len(sample), TRIAL_ROWS)), *pairs])))
    return rows if rows.weights is None else replace(rows, weights=np.ones(len(rows)))


def _sure_of(answers: np.ndarray, sample: Sample) -> Prediction:
    """A confident prediction of these answers. Values are a hair off, as a deviance refuses 0."""
    if sample.classes is None:
        return Prediction(answers + (answers.mean() - answers) * 1e-6)
    return Prediction.of(np.eye(len(sample.classes))[answers])


def _needs_of_function(metric: Metric, rows: Sample) -> Needs:
    """The least that the function can score. `_tried` reports it if there is nothing."""
    if rows.classes is None:
        return "values"
    proba = np.eye(len(rows.classes))[rows.y]
    margins = proba[:, 1] if len(rows.classes) == 2 else proba
    trials: dict[Needs, Prediction] = {
        "labels": Prediction(rows.y),
        "ranking": Prediction(rows.y, decision=margins),
    }
    for needs, prediction in trials.items():
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            metric.score(rows, prediction)
            return needs
    return "probabilities"


def _tried(metric: Metric, rows: Sample) -> Metric:
    """The metric, once it has scored the true answers above shuffled ones."""
    if len(np.unique(rows.y)) == 1:
        # A small batch of later rows can be like this, and many metrics are undefined on it.
        return metric
    best = metric.sign * metric.score(rows, _sure_of(rows.y, rows))
    shuffled = np.random.default_rng(0).permutation(rows.y)
    worse = metric.merit(rows, _sure_of(shuffled, rows))
    if np.isnan(best) and np.isnan(worse):
        raise ValueError("it gives no number")
    if worse > best:
        raise ValueError("it scores wrong answers higher than right ones, so negate it")
    return replace(metric, tunes_threshold=_tunes_threshold(metric, rows, best))


def _tunes_threshold(metric: Metric, rows: Sample, best: float) -> bool:
    """Whether the metric weighs false alarms against misses. `best` is the true answers' merit."""
    if rows.classes is None:
        return False
    two_classes = len(rows.classes) == 2
    if metric.costs:
        return two_classes
    if metric.needs != "labels" or not (two_classes or metric.name in OF_ONE_CLASS):
        return False
    # Recall and precision each let one kind of mistake go free. Their best threshold would give
    # nearly every row one label, so try that with each class, keeping one row of each right.
    codes, firsts = np.unique(rows.y, return_index=True)
    for code in codes:
        answers = np.full(len(rows), code)
        answers[firsts] = codes
        if (answers != rows.y).any() and not metric.merit(rows, Prediction(answers)) < best:
            return False
    return True
