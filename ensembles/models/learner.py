"""One estimator with its feature set, row sampling and preprocessing."""

from typing import Any

import numpy as np
from numpy.random import Generator, default_rng
from scipy.special import softmax
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from .adapting import fit_estimator
from .base import Model
from .encoding import CODED, Encoder
from .sample import Sample
from .table import NUMBER, Table


class Learner(Model):
    """A pipeline that picks `columns`, encodes them, runs `steps`, then fits `estimator`.

    `bootstrap` is the seed of a draw of rows, or None to keep them. `noise` is the standard
    deviation added to numeric features while training. `encoding` is one of `Encoder`'s styles, or
    `raw` to hand over the user's columns untouched.
    """

    def __init__(
        self,
        estimator: Any,
        columns: list[str] | None = None,
        encoding: str = "onehot",
        steps: list[Any] | None = None,
        bootstrap: int | None = None,
        noise: float = 0.0,
    ) -> None:
        self.estimator = estimator
        self.columns = columns
        self.encoding = encoding
        self.steps = steps
        self.bootstrap = bootstrap
        self.noise = noise

    def _wrapped(self) -> Any:
        return self.estimator

    def _learn(self, sample: Sample) -> None:
        self.places_ = None if self.columns is None else sample.table.columns.places(self.columns)
        sample, random = sample.on(self._selected(sample.table)), default_rng(self.bootstrap or 0)
        if self.bootstrap is not None:
            sample = sample.take(sample.layout.draw(random, 1.0, replace=True))
        y, estimator = sample.y, clone(self.estimator)
        self.estimator_: Any = None
        if sample.classes is not None:
            # XGBoost wants the classes that it sees numbered without gaps.
            self.present_, y = np.unique(y, return_inverse=True)
            if len(self.present_) == 1:
                return
            _renumber_class_weights(estimator, sample.classes[self.present_])
        self.encoder_: Encoder | None = None
        categories = None
        if self.encoding == "raw":
            X = sample.table.raw()
        else:
            self.encoder_ = Encoder(self.encoding, self._keeps_missing())
            X = self.encoder_.fit_transform(sample, self._noisy(sample.table, random))
            categories = None if self.steps else self.encoder_.category_places(X.shape[1]) or None
        if self.steps:
            estimator = make_pipeline(*clone(self.steps), estimator)
        fit_estimator(
            estimator,
            X,
            y,
            sample.layout,
            sample_weight=sample.weights,
            categorical_feature=categories,
            layout=sample.layout,
        )
        self.estimator_ = estimator

    def output(self, table: Table) -> np.ndarray:
        table = self._selected(table)
        if self.estimator_ is None:
            return self._aligned(np.ones((len(table.values()), 1)))
        X = self.encoder_.transform(table) if self.encoder_ else table.raw()
        if not hasattr(self, "classes_"):
            return np.asarray(self.estimator_.predict(X), dtype=float).ravel()
        if hasattr(self.estimator_, "predict_proba"):
            return self._aligned(self.estimator_.predict_proba(X))
        if hasattr(self.estimator_, "decision_function"):
            margins = self.estimator_.decision_function(X)
            if margins.ndim == 1:
                margins = np.column_stack([np.zeros_like(margins), margins])
            return self._aligned(softmax(margins, axis=1))
        return self._aligned(np.eye(len(self.present_))[self.estimator_.predict(X)])

    def _aligned(self, proba: np.ndarray) -> np.ndarray:
        aligned = np.zeros((len(proba), len(self.classes_)))
        aligned[:, self.present_] = proba
        if proba.dtype != aligned.dtype:
            aligned /= aligned.sum(axis=1, keepdims=True)
        return aligned

    def _selected(self, table: Table) -> Table:
        return table if self.places_ is None else table.select(self.places_)

    def _keeps_missing(self) -> bool:
        if self.encoding not in CODED or self.steps:
            return False
        return get_tags(self.estimator).input_tags.allow_nan

    def _noisy(self, table: Table, random: Generator) -> np.ndarray:
        values = table.values()
        if not self.noise:
            return values
        scale = self.noise * (np.array(table.columns.kinds) == NUMBER)
        return values + random.normal(size=values.shape) * scale


def _renumber_class_weights(estimator: Any, labels: np.ndarray) -> None:
    if isinstance(weights := getattr(estimator, "class_weight", None), dict):
        by_text = {str(label): weight for label, weight in weights.items()}
        numbered = {code: by_text.get(str(label), 1.0) for code, label in enumerate(labels)}
        estimator.set_params(class_weight=numbered)
