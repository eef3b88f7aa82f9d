"""Fits the product and AutoGluon on the same split, and scores both the same way."""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import root_mean_squared_error

from ensembles import AutoEnsembleClassifier, AutoEnsembleRegressor

from .stopwatch import prediction_times

AUTOGLUON = "autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3"
PRESETS = {
    "medium": {"presets": "medium", "time_limit": 120},
    "best": {
        "presets": "best",
        "time_limit": 120,
        "num_stack_levels": 0,
        "dynamic_stacking": False,
    },
}


def split(frame, seed):
    """The training rows, and a random quarter to test on."""
    order = np.random.RandomState(seed).permutation(len(frame))
    return frame.iloc[order[len(frame) // 4 :]], frame.iloc[order[: len(frame) // 4]]


def scored(fit, train, test, target, task, **options):
    """One contestant's RMSE or log loss, with its times."""
    values = task == "regression"
    metric = "rmse" if values else "log_loss"
    output, times = fit(train, test, target, task, metric, values, True, **options)
    return {"error": error(output, train, test, target), **times}


def auto_ensemble(task, **options):
    return (AutoEnsembleRegressor if task == "regression" else AutoEnsembleClassifier)(**options)


def autogluon_python(folder):
    """The interpreter of AutoGluon's own environment, which is built on first use."""
    python = Path(folder).absolute() / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "torch", "pyarrow", AUTOGLUON], check=True
        )
    return python


def sides(settings, fit):
    """Each contestant's fitting function, by name. `fit` holds AutoGluon's settings."""
    if settings.autogluon is None:
        return {"ours": ours}
    return {
        "ours": ours,
        "autogluon": partial(autogluon, autogluon_python(settings.autogluon), fit),
    }


def ours(train, test, target, task, metric, labels, time_predictions=False, **options):
    """The output for `test` (labels or values if `labels`, else probabilities), and the times."""
    model = auto_ensemble(task, scoring=metric, **options)
    start = time.perf_counter()
    model.fit(train.drop(columns=target), train[target])
    times = {"fit_s": time.perf_counter() - start, "weights": model.weights_}
    X = test.drop(columns=target)
    if time_predictions:
        times |= prediction_times(model.predict, X)
    return (model.predict(X) if labels else model.predict_proba(X)), times


def autogluon(python, fit, train, test, target, task, metric, labels, time_predictions=False):
    """As `ours`. `fit` holds the arguments of AutoGluon's `fit`."""
    job = {"target": target, "task": task, "metric": metric, "labels": labels, "fit": fit}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        train.to_parquet(folder / "train.parquet")
        test.drop(columns=target).to_parquet(folder / "test.parquet")
        (folder / "job.json").write_text(json.dumps(job | {"time_predictions": time_predictions}))
        script = Path(__file__).with_name("autogluon_peer.py")
        subprocess.run([python, script, folder], check=True, stderr=subprocess.DEVNULL)
        return np.load(folder / "output.npy"), json.loads((folder / "times.json").read_text())


def error(output, train, test, target):
    """RMSE, or log loss with probabilities clipped at 1e-6."""
    if output.ndim == 1:
        return float(root_mean_squared_error(test[target], output))
    truth = test[target].to_numpy()[:, None] == np.array(sorted(train[target].unique()))
    return float(-np.log(np.clip((output * truth).sum(axis=1), 1e-6, 1)).mean())
