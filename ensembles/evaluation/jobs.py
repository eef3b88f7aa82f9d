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


def seeded(estimator: Any) -> Any:
    """An unfitted copy in which nothing is left to chance, so that a second try gives the same."""
    estimator = clone(estimator)
    unset = [key for key, value in _parameters(estimator, "random_state").items() if value is None]
    return estimator.set_params(**dict.fromkeys(unset, SEED))


def fit(estimator: Any, sample: Sample) -> Any:
    model = clone(estimator)
    if isinstance(model, Model):
        return model.fit_sample(sample)
    extras = fit_parameters(
        model, sample_weight=sample.weights, groups=sample.layout.groups, time=sample.layout.time
    )
    single_threaded(model).fit(sample.table.raw(), sample.labels(), **extras)
    return model


def single_threaded(estimator: Any) -> Any:
    """The pool already fills every core. To scikit-learn alone, `n_jobs=None` means one."""
    parameters = estimator.get_params()
    for key, value in _parameters(estimator, "n_jobs").items():
        owner = parameters.get(key.removesuffix("__n_jobs")) if "__" in key else estimator
        if value is not None or not type(owner).__module__.startswith("sklearn."):
            estimator.set_params(**{key: 1})
    return estimator


def predict(model: Any, sample: Sample) -> Prediction:
    if isinstance(model, Model):
        outputs = [model.output(table) for table in chunks(sample.table, len(sample))]
        prediction = Prediction.of(np.concatenate(outputs))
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
        proba[:, pd.Index(classes).get_indexer(model.classes_)] = given
        proba = proba[:, :-1]
    else:
        point = model.predict(X)
    if hasattr(model, "decision_function") and len(model.classes_) == len(classes):
        decision = model.decision_function(X)
    return Prediction(class_codes(point, classes), proba, decision)


def class_codes(labels: Any, classes: np.ndarray) -> np.ndarray:
    labels = np.asarray(labels).ravel()
    codes = pd.Index(classes).get_indexer(labels)
    if (codes < 0).any():
        raise ValueError(f"it predicts {labels[codes < 0].tolist()[0]!r}, which the target lacks")
    return codes


def _parameters(estimator: Any, name: str) -> dict[str, Any]:
    parameters = estimator.get_params()
    return {key: value for key, value in parameters.items() if key.rpartition("__")[2] == name}
