"""Prediction timing, the same for the product and for its peers."""

import time

import numpy as np


def median_seconds(call, times):
    spans = []
    for _ in range(times):
        start = time.perf_counter()
        call()
        spans.append(time.perf_counter() - start)
    return float(np.median(spans))


def prediction_times(predict, X):
    row = X.iloc[:1]
    batch = X.sample(20_000, replace=True, random_state=0).reset_index(drop=True)
    return {
        "row_ms": 1000 * median_seconds(lambda: predict(row), 21),
        "batch_s": median_seconds(lambda: predict(batch), 3),
    }
