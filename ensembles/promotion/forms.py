"""Finding out in what form a logged model answers, so that its successor can answer alike."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..data.names import find
from ..evaluation.problem import Problem
from ..models.answers import Form
from ..models.sample import Sample
from ..models.table import as_frame
from ..tracking.loading import LoggedModel
from ..tracking.packaging import Interface, that_admit
from ..tracking.signature import stored_spelling
from .served import inputs_of, new_to

ROWS_ASKED = 200


def interface_of(problem: Problem, champion: LoggedModel) -> Interface | None:
    """What a winner inherits from the champion. None if its answers cannot be understood."""
    form, signature = form_of(problem, champion), champion.signature
    if form is None:
        return None
    if signature is None:
        return Interface(None, None, form, {})
    X = as_frame(inputs_of(problem, champion).table.raw())
    # A column whose change was accepted may be in other units now.
    spelling = stored_spelling(champion.about, None)
    kept = {name: one for name, one in spelling.items() if not find(name, problem.origin.accepted)}
    return Interface(that_admit(signature.inputs, X), signature.outputs, form, kept)


def typical_request(problem: Problem, model: LoggedModel) -> Sample:
    """Some rows as the model's callers send them: those with no gaps, which some refuse."""
    train = problem.folds.train
    # Newer rows may hold a category that the model refuses.
    if model.provenance and len(known := train[~new_to(problem, model)[train]]):
        train = known
    sample = inputs_of(problem, model).take(train[:: max(1, len(train) // ROWS_ASKED)])
    X = as_frame(sample.table.raw())
    if not isinstance(X, pd.DataFrame):
        return sample
    gaps = X.isna().sum(axis=1).to_numpy()
    return sample.take(np.flatnonzero(gaps == gaps.min()))


def form_of(problem: Problem, model: LoggedModel) -> Form | None:
    """The form that one of our models records, or that anybody else's is seen to answer in."""
    if model.about:
        return Form(**model.about.get("form", {}))
    asked, _ = typical_request(problem, model), model.pyfunc
    try:
        answer = model.serve(as_frame(asked.table.raw()))
    except Exception:  # Somebody else's code. `breaks_callers` reports the failure.
        return None
    if (container := _container(answer)) is None:
        return None
    frame = pd.DataFrame(answer).infer_objects()
    names = frame.columns.tolist() if container == "frame" else None
    if asked.classes is None:
        return Form(container, [None], names) if frame.shape[1] == 1 else None
    known = getattr(model.estimator, "classes_", None)
    classes = np.asarray(asked.classes if known is None else known)
    numbers = frame.select_dtypes("floating")
    logarithms = numbers.shape[1] > 1 and bool((numbers <= 0).all(axis=None))
    numbers = np.exp(numbers) if logarithms else numbers
    held = _classes_held(numbers, classes)
    # Column order is only a convention, so each column must be seen to point at its class.
    if known is None and any(_misleads(numbers[name], held[name], asked) for name in held):
        return None
    if not all(frame[name].isin(classes.tolist()).all() for name in frame if name not in held):
        return None
    return Form(container, [held.get(name) for name in frame], names, logarithms)


def _container(answer: Any) -> Any:
    if isinstance(answer, pd.DataFrame):
        return "frame"
    if isinstance(answer, np.ndarray):
        return {1: "vector", 2: "matrix"}.get(answer.ndim)
    if isinstance(answer, pd.Series):
        return "series"
    return "list" if isinstance(answer, list) and all(map(np.isscalar, answer)) else None


def _classes_held(numbers: pd.DataFrame, classes: np.ndarray) -> dict[Any, str]:
    """For each column that holds a probability, the label of its class."""
    labels = [str(label) for label in classes]
    if numbers.empty or not ((numbers >= 0) & (numbers <= 1)).all(axis=None):
        return {}
    named = {name: _label_in(name, labels) for name in numbers}
    by_name = {name: label for name, label in named.items() if label is not None}
    if numbers.shape[1] == len(labels) and np.allclose(numbers.sum(axis=1), 1, atol=1e-4):
        complete = len(set(by_name.values())) == len(labels)
        return by_name if complete else dict(zip(numbers, labels, strict=True))
    if numbers.shape[1] == 1 and len(labels) == 2 and (numbers % 1).any(axis=None):
        return by_name or {numbers.columns[0]: labels[1]}
    return {}


def _label_in(name: Any, labels: list[str]) -> str | None:
    """The label that a column's name ends with, as `p_fraud` does with `fraud`."""
    endings = [one for one in labels if re.search(rf"(^|[\W_]){re.escape(one)}\W*$", str(name))]
    return max(endings, key=len, default=None) if isinstance(name, str) else None


def _misleads(chance: pd.Series, label: str, asked: Sample) -> bool:
    """Whether the column is lower for rows of this class than for the others."""
    own = asked.labels().astype(str) == label
    return bool(chance[own].mean() < chance[~own].mean() - 1e-9)
