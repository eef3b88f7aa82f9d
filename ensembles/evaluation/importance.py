"""Permutation importance: how much worse a model scores when one feature is shuffled."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..models.metrics import Metric, Prediction
from ..models.sample import Sample
from ..models.splits import SEED
from .scoring import safe_score

# Rows predicted for all features together, and the fewest and most that one feature gets.
BUDGET, MIN_ROWS, MAX_ROWS = 6000, 50, 1000


def importance(
    predict: Callable[[Any], Prediction], sample: Sample, metric: Metric
) -> dict[str, float]:
    """The loss for each named feature, in the metric's units. All copies go in one batch."""
    X = sample.table.take(np.arange(1)).raw()
    if not isinstance(X, pd.DataFrame) or X.shape[1] * MIN_ROWS > 4 * BUDGET:
        return {}
    random = np.random.default_rng(SEED)
    count = min(len(sample), np.clip(BUDGET // X.shape[1], MIN_ROWS, MAX_ROWS))
    some = sample.take(random.choice(len(sample), count, replace=False))
    shuffle, copies = random.permutation(count), {}
    for place, (name, column) in enumerate(some.table.raw().items(), 1):
        order = np.tile(np.arange(count), X.shape[1] + 1)
        order[place * count : (place + 1) * count] = shuffle
        copies[name] = column.array.take(order)
    prediction = predict(pd.DataFrame(copies))
    intact, *shuffled = (
        metric.sign * safe_score(metric, some, prediction.take(part))
        for part in np.split(np.arange(len(prediction.point)), X.shape[1] + 1)
    )
    return {str(name): intact - merit for name, merit in zip(X.columns, shuffled, strict=True)}
