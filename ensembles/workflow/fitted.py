"""A logged model as it is, with no refit, facing this problem's rows."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..data.names import find
from ..errors import UserError
from ..evaluation.engine import Candidate
from ..evaluation.jobs import class_codes, describe_error, predict_raw, standardised
from ..models.metrics import Prediction
from ..models.sample import Sample
from ..tracking.loading import Pulled
from .fidelity import why_not_refittable, why_refit_differs
from .problem import Problem
from .training_size import rows_remembered


@dataclass(frozen=True)
class Fitted:
    """Its methods raise UserError with the end of a sentence that starts with the model's name."""

    pulled: Pulled
    problem: Problem

    @cached_property
    def view(self) -> Sample:
        estimator = self.pulled.estimator
        if (
            hasattr(estimator, "__sklearn_tags__")
            and is_classifier(estimator) != self.problem.classify
        ):
            task = "classification" if self.problem.classify else "regression"
            raise UserError(f"it was not made for {task}")
        theirs, ours = self.pulled.about.get("target"), self.problem.target
        if theirs and ours and not find(theirs, [ours]):
            raise UserError(f"it predicts {theirs!r}, not {ours!r}; choose another --name")
        columns, X = self.pulled.columns, self.problem.sample.table.raw()
        if columns is None and estimator is None and not self.pulled.takes_arrays:
            # A function with no signature gets the table as its author most likely wrote for.
            return self.problem.sample
        if columns is None and isinstance(X, pd.DataFrame) and not isinstance(X.columns[0], str):
            return self.problem.sample
        return self.problem.view_for(columns)

    @cached_property
    def why_no_refit(self) -> str | None:
        pulled = self.pulled
        if pulled.estimator is None:
            return "is not a scikit-learn estimator, so it cannot be refitted"
        if pulled.flavor == "xgboost":
            return "was saved in the XGBoost flavor, which loses its hyperparameters"
        return why_not_refittable(pulled.estimator)

    @cached_property
    def why_no_fair_refit(self) -> str | None:
        pulled = self.pulled
        return self.why_no_refit or why_refit_differs(
            pulled.estimator, pulled.sklearn_version, self.trained_rows, self.problem
        )

    @cached_property
    def trained_rows(self) -> int:
        """0 if that is not known."""
        provenance = self.pulled.provenance
        return len(provenance.rows) if provenance else rows_remembered(self.pulled.estimator)

    @cached_property
    def candidate(self) -> Candidate:
        return Candidate(standardised(self.pulled.estimator), self.view)

    @cached_property
    def unseen(self) -> np.ndarray:
        """For each row, whether the model is known never to have seen it."""
        provenance = self.pulled.provenance
        if provenance is None:
            return np.zeros(len(self.problem.sample), dtype=bool)
        return ~self.problem.seen_by(provenance)

    def predict(self, rows: np.ndarray) -> Prediction:
        return self.predict_table(self.view.table.take(rows).raw())

    def predict_table(self, X: Any) -> Prediction:
        classes = self.problem.sample.classes
        try:
            with warnings.catch_warnings(action="ignore"):
                if self.pulled.estimator is not None:
                    return predict_raw(self.pulled.estimator, X, classes)
                return as_prediction(self.pulled.serve(X), classes)
        except Exception as error:  # Somebody else's code.
            raise UserError(f"it cannot predict these rows ({describe_error(error)})") from None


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
