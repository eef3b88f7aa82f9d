"""A logged model as it is served, with no refit, facing a problem's rows.

Where the two do not suit each other, `Incomparable` is raised with a clause about "it", the model.
"""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..data.names import find
from ..errors import Incomparable
from ..evaluation.jobs import class_codes, describe_error, predict_raw
from ..evaluation.problem import Problem
from ..models.labels import find_class
from ..models.metrics import Prediction
from ..models.sample import Sample
from ..models.table import as_frame
from ..tracking.loading import LoggedModel

ROWS_TRIED_SINGLY = 400


def inputs_of(problem: Problem, model: LoggedModel) -> Sample:
    """The problem's rows, with the columns that the model takes."""
    estimator, columns = model.estimator, model.columns
    if hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator) != problem.classify:
        task = "classification" if problem.classify else "regression"
        raise Incomparable(f"it was not made for {task}")
    theirs, ours = model.about.get("target"), problem.origin.target
    if theirs and ours and not find(theirs, [ours]):
        raise Incomparable(f"it predicts {theirs!r}, not {ours!r}; choose another --name")
    X = problem.sample.table.take(np.arange(1)).raw()
    numbered = isinstance(X, pd.DataFrame) and not isinstance(X.columns[0], str)
    # A function with no signature gets the table as its author most likely wrote for.
    if columns is None and (numbered or (estimator is None and not model.takes_arrays)):
        return problem.sample
    return problem.sample_with(columns)


def respelt(y: Any, champion: LoggedModel | None) -> Any:
    """The labels as the champion writes them, where another source has 1 or True for its TRUE."""
    known = getattr(champion and champion.estimator, "classes_", None)
    if known is None or np.ndim(y) != 1:
        return y
    codes, labels = pd.factorize(np.asarray(y))
    places = [find_class(label, known) for label in labels]
    same = set(labels.tolist()) <= set(np.asarray(known).tolist())
    if same or None in places or len(set(places)) < len(places) or (codes < 0).any():
        return y
    return np.asarray(known)[np.array(places)[codes]]


def unseen_by(problem: Problem, model: LoggedModel) -> np.ndarray:
    """For each row, whether the model is known never to have seen it."""
    if model.provenance is None:
        return np.zeros(len(problem.sample), dtype=bool)
    return ~problem.seen_by(model.provenance)


def new_to(problem: Problem, model: LoggedModel) -> np.ndarray:
    """For each row, whether retraining the model would add it. Its group may be an old one."""
    assert model.provenance is not None
    return problem.new_to(model.provenance)


def predict_rows(problem: Problem, model: LoggedModel, rows: np.ndarray) -> Prediction:
    X = inputs_of(problem, model).table.take(rows).raw()
    return predict_table(model, problem.sample.classes, X)


def servable(
    problem: Problem, model: LoggedModel, rows: np.ndarray
) -> tuple[np.ndarray, Prediction]:
    """Which of `rows` the model can predict, as positions among them, and its predictions.

    A model that refuses some rows, as one may a new category, is tried on a few hundred singly.
    """
    try:
        return np.arange(len(rows)), predict_rows(problem, model, rows)
    except Incomparable:
        answers = {}
        for place in range(0, len(rows), -(-len(rows) // ROWS_TRIED_SINGLY)):
            with suppress(Incomparable):
                answers[place] = predict_rows(problem, model, rows[place : place + 1])
        if not answers:
            raise
        return np.array(list(answers)), Prediction.joined(list(answers.values()))


def predict_table(model: LoggedModel, classes: np.ndarray | None, X: Any) -> Prediction:
    # Loaded first, because a model that does not load is an error and not a verdict.
    loaded, served = model.predictor, model.served
    try:
        with warnings.catch_warnings(action="ignore"):
            if served and isinstance(frame := as_frame(X), pd.DataFrame):
                X = served.inputs.typed(served.inputs.exact(frame))
            if loaded is model.estimator:
                return predict_raw(loaded, X, classes)
            return as_prediction(model.serve(X), classes)
    except (MemoryError, OSError):
        raise
    except Exception as error:  # Somebody else's code.
        raise Incomparable(f"it cannot predict these rows ({describe_error(error)})") from None


def as_prediction(served: Any, classes: np.ndarray | None) -> Prediction:
    """A served model's answer: values, labels, or the probabilities of classes numbered from 0."""
    if isinstance(served, pd.DataFrame) and "prediction" in served:
        served = served["prediction"]
    output = np.asarray(served)
    output = output[:, 0] if output.shape[1:] == (1,) else output
    if classes is None:
        return Prediction(output.astype(float).reshape(len(output)))
    numbered = classes.tolist() == list(range(len(classes)))
    if numbered and output.dtype.kind == "f" and (output % 1).any():
        proba = np.column_stack([1 - output, output]) if output.ndim == 1 else output
        if proba.shape[1] == len(classes) and proba.min() >= 0 and np.allclose(proba.sum(1), 1):
            return Prediction.of(proba.astype(float))
    return Prediction(class_codes(output.reshape(len(output)), classes))
