"""The units of work: one fit of one estimator, or of one combiner. Each uses a single thread."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..models.adapting import fit_parameters
from ..models.base import Model, chunks, labels_and_probabilities
from ..models.combiners import Outputs
from ..models.ensemble import Ensemble
from ..models.metrics import Prediction
from ..models.sample import Sample
from ..models.splits import SEED

Samples = Mapping[str, Sample]
# OpenMP can hang if a forked worker starts threads.
_THREAD_COUNTS = ("n_jobs", "num_threads", "nthread", "thread_count")


@dataclass(frozen=True)
class Fit:
    prediction: Prediction | None = None
    model: Any = None
    seconds: float = 0.0
    error: str | None = None


@dataclass(frozen=True)
class FitJob:
    """Fit on `train` and predict `test` (sorted); return the model too if `keep`."""

    estimator: Any
    sample: str
    train: np.ndarray
    test: np.ndarray
    keep: bool

    def work(self, samples: Samples) -> Fit:
        sample = samples[self.sample]
        model = fit(self.estimator, sample.take(self.train))
        prediction = predict(model, sample.take(self.test)) if len(self.test) else None
        return Fit(prediction, model if self.keep else None)


@dataclass(frozen=True)
class CombinerJob:
    """Fit a combiner on its members' out-of-fold outputs for the `train` rows."""

    estimator: Ensemble
    sample: str
    train: np.ndarray
    outputs: Outputs

    def work(self, samples: Samples) -> Fit:
        tested = samples[self.sample].take(self.train)
        return Fit(model=self.estimator.fit_combiner(self.outputs, tested))


Job = FitJob | CombinerJob


def run_job(job: Job, samples: Samples) -> Fit:
    """A failure is a result: it costs that model its place, and the others go on."""
    start = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore"):
            return replace(job.work(samples), seconds=time.process_time() - start)
    except Exception as error:
        return Fit(error=describe_error(error))


def describe_error(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:400]


def standardised(estimator: Any) -> Any:
    """An unfitted copy that leaves nothing to chance, and uses one thread of the full pool."""
    estimator = clone(estimator)
    parameters, changes = estimator.get_params(), {}
    for key, value in parameters.items():
        path, _, name = key.rpartition("__")
        # To scikit-learn alone, `n_jobs=None` means one thread.
        from_sklearn = type(parameters.get(path, estimator)).__module__.startswith("sklearn.")
        if name in _THREAD_COUNTS and (value is not None or not from_sklearn):
            changes[key] = 1
        elif name == "random_state" and value is None:
            changes[key] = SEED
    return estimator.set_params(**changes)


def fit(estimator: Any, sample: Sample) -> Any:
    model = clone(estimator)
    if isinstance(model, Model):
        return model.fit_sample(sample)
    extras = fit_parameters(
        model, sample_weight=sample.weights, groups=sample.layout.groups, time=sample.layout.time
    )
    model.fit(sample.table.raw(), sample.labels(), **extras)
    return model


def predict(model: Any, sample: Sample) -> Prediction:
    if isinstance(model, Model):
        outputs = [model.output(table) for table in chunks(sample.table, len(sample))]
        prediction = model.decide(np.concatenate(outputs))
    else:
        prediction = predict_raw(model, sample.table.raw(), sample.classes)
    if len(prediction.point) != len(sample) or not np.isfinite(prediction.output).all():
        raise ValueError("it did not give one finite prediction for each row")
    return prediction


def predict_raw(model: Any, X: Any, classes: np.ndarray | None) -> Prediction:
    """Any fitted estimator's predictions, aligned to `classes`."""
    if classes is None:
        return Prediction(np.asarray(model.predict(X), dtype=float).ravel())
    proba = decision = None
    if hasattr(model, "predict_proba"):
        point, given = labels_and_probabilities(model, X)
        # A spare last column takes the classes that this table lacks.
        proba = np.zeros((len(point), len(classes) + 1))
        proba[:, _places(model.classes_, classes)] = given
        proba = proba[:, :-1]
    else:
        point = model.predict(X)
    if hasattr(model, "decision_function") and len(model.classes_) == len(classes):
        decision = model.decision_function(X)
    return Prediction(class_codes(point, classes), proba, decision)


def class_codes(labels: Any, classes: np.ndarray) -> np.ndarray:
    labels = np.asarray(labels).ravel()
    codes = _places(labels, classes)
    if (codes < 0).any():
        raise ValueError(f"it predicts {labels[codes < 0].tolist()[0]!r}, which the target lacks")
    return codes


def _places(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    # XGBoost answers 0 and 1 for False and True, which pandas keeps apart.
    known, asked = (pd.Index(side).infer_objects() for side in (classes, labels))
    known, asked = (side.astype(int) if side.dtype == bool else side for side in (known, asked))
    return np.asarray(known.get_indexer(asked))
