"""The base class of this package's estimators, which take raw rows and give original labels."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, Self

import numpy as np
from joblib import cpu_count
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from .prediction import Prediction
from .sample import Sample
from .splits import Split
from .table import Table

# Small enough to stay in cache and to bound memory, large enough to hide the cost of a call.
CHUNK_ROWS = 8192


class Model(BaseEstimator, ABC):
    """An ordinary scikit-learn classifier or regressor, according to what it wraps.

    Inside, models speak in samples and outputs. An output is a vector of values, or a matrix with
    one column of probabilities for each of the sample's classes.
    """

    @abstractmethod
    def _wrapped(self) -> Any:
        """The estimator that decides between classifier and regressor."""

    @abstractmethod
    def _learn(self, sample: Sample) -> None: ...

    @abstractmethod
    def output(self, table: Table) -> np.ndarray: ...

    def decide(self, output: np.ndarray) -> Prediction:
        """Turn an output into a prediction: by default, the likeliest class."""
        return Prediction.of(output)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        return self.fit_sample(Sample.of(X, y, is_classifier(self), sample_weight, groups, time))

    def fit_sample(self, sample: Sample) -> Self:
        self._learn(sample)
        return self._remember(sample)

    def predict(self, X: Any) -> np.ndarray:
        output = self._output_of_raw(X)
        return output if output.ndim == 1 else self.classes_[self.decide(output).point]

    @available_if(is_classifier)
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._output_of_raw(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def _remember(self, sample: Sample) -> Self:
        self.columns_ = sample.table.columns
        self.n_features_in_ = len(self.columns_.names)
        if self.columns_.named:
            self.feature_names_in_ = np.array(self.columns_.names, dtype=object)
        if sample.classes is not None:
            self.classes_ = sample.classes
        return self

    def _output_of_raw(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        table = Table(X, self.columns_)
        size = len(table.values())
        with one_thread():
            if size <= CHUNK_ROWS:
                return self.output(table)
            # The libraries release the interpreter lock while they predict.
            parts = chunks(table, size, cores := cpu_count())
            with ThreadPoolExecutor(cores, initializer=_one_openmp_thread) as threads:
                return np.concatenate(list(threads.map(self.output, parts)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if is_classifier(self._wrapped()):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        return tags


def one_thread() -> Any:
    """A context in which libraries use one thread.

    On a busy machine their own threads can make one row take a hundred times longer.
    """
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _one_openmp_thread() -> None:
    """Limit the calling thread to one OpenMP thread, as OpenMP keeps a limit for each."""
    _thread_pools().select(user_api="openmp").limit(limits=1)


def labels_and_probabilities(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Any classifier's labels and probabilities, in one pass if it is one of ours."""
    proba = model.predict_proba(X)
    if isinstance(model, Model):
        return model.classes_[model.decide(proba).point], proba
    return np.asarray(model.predict(X)).ravel(), proba


def chunks(table: Table, size: int, threads: int = 1) -> list[Table]:
    """Split a table of `size` rows into parts of at most CHUNK_ROWS, as many for each thread."""
    parts = np.array_split(np.arange(size), threads * -(-size // (threads * CHUNK_ROWS)))
    return [table.take(rows) for rows in parts]


def out_of_fold(model: Model, sample: Sample, splits: list[Split]) -> np.ndarray:
    """The model's outputs for each split's test rows, one split after another."""
    return np.concatenate(
        [
            clone(model).fit_sample(sample.take(train)).output(sample.table.take(test))
            for train, test in splits
        ]
    )


def tested_rows(splits: list[Split]) -> np.ndarray:
    """The test rows of the splits, one split after another."""
    return np.concatenate([test for _, test in splits])
