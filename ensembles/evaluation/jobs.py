"""The units of work: one fit of one estimator, or of one combiner. Each uses a single thread."""

import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ..models.adapting import WeightsIgnoredWarning, fitted_clone, parts
from ..models.base import Model, chunks, labels_and_probabilities
from ..models.combiners import Outputs
from ..models.ensemble import Ensemble
from ..models.metrics import Prediction
from ..models.private import set_output_unless_set
from ..models.sample import Sample
from ..models.splits import SEED

Samples = Mapping[str, Sample]
# OpenMP can hang if a forked worker starts threads.
_THREAD_COUNTS = ("n_jobs", "num_threads", "nthread", "thread_count")
_SHOWN_WARNINGS = (ConvergenceWarning, WeightsIgnoredWarning)


@dataclass(frozen=True)
class Fit:
    """The outcome of a job: what it was asked for, or else an error."""

    prediction: Prediction | None = None
    model: Any = None
    seconds: float = 0.0
    error: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class FitJob:
    """A job that fits on `train`, predicts `test` (sorted), and returns the model if `keep`."""

    estimator: Any
    sample: str
    train: np.ndarray
    test: np.ndarray
    keep: bool

    def work(self, samples: Samples) -> Fit:
        sample = samples[self.sample]
        if get_tags(self.estimator).input_tags.pairwise:
            # A precomputed kernel has a column for each row, and only the training rows' count.
            sample = sample.on(sample.table.select(self.train.tolist()))
        model = fit(self.estimator, sample.take(self.train))
        prediction = predict(model, sample.take(self.test)) if len(self.test) else None
        return Fit(prediction, model if self.keep else None)


@dataclass(frozen=True)
class CombinerJob:
    """A job that fits a combiner on its members' out-of-fold outputs for the `train` rows."""

    estimator: Ensemble
    sample: str
    train: np.ndarray
    outputs: Outputs

    def work(self, samples: Samples) -> Fit:
        tested = samples[self.sample].take(self.train)
        return Fit(model=self.estimator.fit_combiner(self.outputs, tested))


Job = FitJob | CombinerJob


def run_job(job: Job, samples: Samples, settings: dict[str, Any]) -> Fit:
    """Do a job under the caller's scikit-learn settings. A failure is returned, not raised."""
    start = time.process_time()
    try:
        with (
            config_context(**settings),
            parallel_config("sequential"),
            _seeded_numpy(),
            warnings.catch_warnings(record=True, action="ignore") as caught,
        ):
            for category in _SHOWN_WARNINGS:
                warnings.simplefilter("always", category)
            done = job.work(samples)
    except SystemExit as stop:
        return Fit(error=f"{learner_name(job)} called sys.exit({stop.code!r})")
    except Exception as error:
        return Fit(error=describe_error(error))
    shown = [one for one in caught if issubclass(one.category, _SHOWN_WARNINGS)]
    texts = dict.fromkeys(_describe_warning(one, job) for one in shown)
    return replace(done, seconds=time.process_time() - start, warnings=tuple(texts))


def learner_name(job: Job) -> str:
    """The class name of what a job fits, looking through our wrappers and pipelines."""
    inner = (part for part in parts(job.estimator) if not isinstance(part, Model))
    learner = next(inner, job.estimator)
    return type(learner[-1] if isinstance(learner, Pipeline) else learner).__name__


def describe_error(error: BaseException) -> str:
    """An exception's type and message, on one line of bounded length."""
    return _one_line(f"{type(error).__name__}: {error}")


def _describe_warning(warning: warnings.WarningMessage, job: Job) -> str:
    unnamed = issubclass(warning.category, ConvergenceWarning)
    return _one_line(f"{learner_name(job)}: {warning.message}" if unnamed else str(warning.message))


def _one_line(text: str) -> str:
    return " ".join(text.split())[:400]


@contextmanager
def _seeded_numpy() -> Iterator[None]:
    """Seed NumPy's global generator, which serves whatever has no seed that we could set."""
    state = np.random.get_state()
    np.random.seed(SEED)
    try:
        yield
    finally:
        np.random.set_state(state)


def standardised(estimator: Any) -> Any:
    """Clone an estimator so that it is seeded, uses one thread, and needs no global setting."""
    estimator, container = clone(clonable(estimator)), get_config()["transform_output"]
    for part in list(parts(estimator)):
        if changes := _standard_settings(part):
            part.set_params(**changes)
        # The clone has its own copy of the splitter.
        splitter = getattr(part, "cv", None)
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = SEED  # type: ignore[union-attr]
        # The process that serves the model will not have this setting.
        if container != "default" and hasattr(part, "set_output") and hasattr(part, "transform"):
            set_output_unless_set(part, container)
    return estimator


def clonable(estimator: Any) -> Any:
    """The estimator, or a copy with tuples for CatBoost's lists, on which `clone` fails."""
    if any(map(_is_catboost, parts(estimator))):
        estimator = deepcopy(estimator)
        for part in filter(_is_catboost, parts(estimator)):
            lists = {name: one for name, one in part.get_params().items() if isinstance(one, list)}
            if lists and not part.is_fitted():
                part.set_params(**{name: tuple(one) for name, one in lists.items()})
    return estimator


def _is_catboost(part: Any) -> bool:
    return any(kind.__module__.startswith("catboost.") for kind in type(part).__mro__)


def _standard_settings(part: Any) -> dict[str, Any]:
    given = part.get_params(deep=False)
    # To scikit-learn alone, `n_jobs=None` means one thread.
    from_sklearn = type(part).__module__.startswith("sklearn.")
    threads = [name for name in _THREAD_COUNTS if name in given]
    changes = {name: 1 for name in threads if given[name] is not None or not from_sklearn}
    if given.get("random_state", 0) is None:
        changes["random_state"] = SEED
    if _is_catboost(part):
        # It lists only the parameters that were given, and by default writes to the current folder.
        changes["thread_count"] = 1
        if not {"train_dir", "allow_writing_files"} & given.keys():
            changes["allow_writing_files"] = False
    return changes


def fit(estimator: Any, sample: Sample) -> Any:
    """Fit a clone of any estimator on a sample, with its weights, groups and times."""
    if isinstance(estimator, Model):
        return clone(estimator).fit_sample(sample)
    return fitted_clone(estimator, sample)


def predict(model: Any, sample: Sample) -> Prediction:
    """Predict a sample's rows with a fitted model, and refuse answers that are not finite."""
    if isinstance(model, Model):
        outputs = [model.output(table) for table in chunks(sample.table, len(sample))]
        prediction = model.decide(np.concatenate(outputs))
    else:
        prediction = predict_raw(model, sample.table.raw(), sample.classes)
    if len(prediction.point) != len(sample) or not np.isfinite(prediction.output).all():
        raise ValueError("it did not give one finite prediction for each row")
    return prediction


def predict_raw(model: Any, X: Any, classes: np.ndarray | None) -> Prediction:
    """Predict with any fitted estimator, and align the result to `classes`."""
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
    """Turn predicted labels into positions in `classes`."""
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
