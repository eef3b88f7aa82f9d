"""`AutoEnsemble*` against skrub's `tabular_pipeline` and AutoGluon `medium`, on free text."""

import json
import time

import numpy as np
import pandas as pd

from . import peers

MEDIUM = {"presets": "medium", "time_limit": 120}


def skrub(train, test, target, task, metric, labels):
    """As `peers.ours`."""
    from skrub import tabular_pipeline

    np.random.seed(0)
    model = tabular_pipeline("regressor" if task == "regression" else "classifier")
    start = time.perf_counter()
    model.fit(train.drop(columns=target), train[target])
    times, X = {"fit_s": time.perf_counter() - start}, test.drop(columns=target)
    return (model.predict(X) if labels else model.predict_proba(X)), times


def measure(settings):
    """Each side's error and fitting time, and our error over that of the best of the others."""
    pool = settings.data / "pool"
    for about in json.loads((pool / "pool.json").read_text()):
        if not about["text"]:
            continue
        frame, target, task = pd.read_parquet(pool / about["file"]), about["target"], about["task"]
        order = np.random.RandomState(settings.split).permutation(len(frame))
        test, train = frame.iloc[order[: len(frame) // 4]], frame.iloc[order[len(frame) // 4 :]]
        values, sides = task == "regression", {}
        for side, fit in (peers.sides(settings, MEDIUM) | {"skrub": skrub}).items():
            output, times = fit(train, test, target, task, "rmse" if values else "log_loss", values)
            sides[side] = {"error": peers.error(output, train, test, target), **times}
        best = min(result["error"] for side, result in sides.items() if side != "ours")
        yield {"table": about["file"], **sides, "error_ratio": sides["ours"]["error"] / best}
