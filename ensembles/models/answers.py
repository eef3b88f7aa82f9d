"""What a served model answers: labels, values, probabilities or intervals, in its callers' form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from .base import labels_and_probabilities
from .intervals import Intervals
from .label_rules import at_threshold
from .labels import class_place


@dataclass(frozen=True)
class Form:
    """The shape of the answer to a request that has no parameters.

    Each of `columns` is None for the prediction, or the label of the class whose probability it
    holds. `names` are a frame's column names.
    """

    container: Literal["vector", "list", "series", "matrix", "frame"] = "vector"
    columns: list[str | None] = field(default_factory=lambda: [None])
    names: list[Any] | None = None
    logarithms: bool = False

    @property
    def classes(self) -> list[str]:
        """The classes whose probabilities it holds."""
        return [label for label in self.columns if label is not None]

    def filled(self, predicted: Any, proba: Any, classes: Any) -> Any:
        """An answer in this form."""
        if self.logarithms:
            proba = np.log(np.maximum(proba, np.finfo(float).tiny))
        columns = [
            predicted if label is None else proba[:, class_place(label, classes)]
            for label in self.columns
        ]
        if self.container == "frame":
            return pd.DataFrame(dict(zip(self.names or (), map(np.ravel, columns), strict=True)))
        if self.container == "matrix":
            return np.column_stack(columns)
        if self.container == "series":
            return pd.Series(np.ravel(columns[0]))
        return np.ravel(columns[0]).tolist() if self.container == "list" else columns[0]


@dataclass(frozen=True)
class Answers:
    """Everything besides the estimator that decides a served model's answers."""

    form: Form
    positive: str | None = None
    intervals: Intervals | None = None

    def of(self, model: Any, X: Any, params: Mapping[str, Any]) -> Any:
        """Answer typed rows, given a caller's `probabilities`, `threshold` or `interval`."""
        threshold, level = params.get("threshold"), params.get("interval")
        if params.get("probabilities") or threshold is not None or self.form.classes:
            predicted, proba = self._decided(model, X, threshold)
        else:
            predicted, proba = np.asarray(model.predict(X)), None
            # CatBoost gives a column where others give a vector.
            predicted = predicted.ravel() if predicted.shape[1:] == (1,) else predicted
        if level is not None:
            return self.with_interval(X, predicted, level)
        form, classes = self.form, getattr(model, "classes_", None)
        # A threshold moves only the label, which some forms lack.
        if params.get("probabilities") or (threshold is not None and None not in form.columns):
            labels = [str(label) for label in model.classes_]
            names = ["prediction", *(f"probability_{label}" for label in labels)]
            form = Form("frame", [None, *labels], names)
        return form.filled(predicted, proba, classes)

    def _decided(self, model: Any, X: Any, threshold: float | None) -> tuple[Any, Any]:
        if not hasattr(model, "predict_proba"):
            raise ValueError("This model gives no probabilities.")
        if threshold is None:
            return labels_and_probabilities(model, X)
        if self.positive is None:
            raise ValueError("A threshold needs a positive class. Train with --positive.")
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold is {threshold:g}. Give a probability from 0 to 1.")
        proba, classes = model.predict_proba(X), np.asarray(model.classes_)
        return classes[at_threshold(proba, class_place(self.positive, classes), threshold)], proba

    def with_interval(self, X: Any, predicted: np.ndarray, level: float) -> pd.DataFrame:
        """The predictions for these rows, with their intervals."""
        if self.intervals is None:
            raise ValueError("This model gives no intervals. Only registered regressors do.")
        lower, upper = self.intervals.bounds(X, predicted, level)
        return pd.DataFrame(
            {"prediction": predicted, "prediction_lower": lower, "prediction_upper": upper}
        )
