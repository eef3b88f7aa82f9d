"""`AutoEnsemble*` against skrub's `tabular_pipeline` and AutoGluon `medium`, on free text."""

import json
import time

import numpy as np
import pandas as pd

from . import peers
from .stopwatch import prediction_times


def skrub(train, test, target, task, metric, labels, time_predictions):
    """As `peers.ours`."""
    from skrub import tabular_pipeline

    np.random.seed(0)
    model = tabular_pipeline("regressor" if task == "regression" else "classifier")
    start = time.perf_counter()
    model.fit(train.drop(columns=target), train[target])
    times, X = {"fit_s": time.perf_counter() - start}, test.drop(columns=target)
    if time_predictions:
        times |= prediction_times(model.predict, X)
    return (model.predict(X) if labels else model.predict_proba(X)), times


def measure(settings):
    """Each side's error and fitting time, and our error over that of the best of the others."""
    pool = settings.data / "pool"
    for about in json.loads((pool / "pool.json").read_text()):
        if not about["text"]:
            continue
        frame, target, task = pd.read_parquet(pool / about["file"]), about["target"], about["task"]
        train, test = peers.split(frame, settings.split)
        fits = peers.sides(settings, peers.PRESETS["medium"]) | {"skrub": skrub}
        sides = {side: peers.scored(fit, train, test, target, task) for side, fit in fits.items()}
        best = min(result["error"] for side, result in sides.items() if side != "ours")
        yield {"table": about["file"], **sides, "error_ratio": sides["ours"]["error"] / best}
