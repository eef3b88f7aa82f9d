"""Test cost at 10:1 on the pool's binary tables, against a tuned threshold over LightGBM."""

import json

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from ensembles import AutoEnsembleClassifier

MISS, FALSE_ALARM = 10, 1
# It bounds the time. The rows beyond it are tested on too.
MAX_TRAINING_ROWS = 4000


def pool_splits(settings, task, max_training_rows):
    """Each ordinary table of this task: its name, then the training and the test X and y."""
    folder = settings.data / "pool"
    for about in json.loads((folder / "pool.json").read_text()):
        if about["task"] != task or about["text"] or about["time"]:
            continue
        frame = pd.read_parquet(folder / about["file"])
        y = frame.pop(about["target"])
        # LightGBM takes dates only as numbers, and text only as categories.
        for name, dates in frame.select_dtypes(["datetime", "datetimetz"]).items():
            frame[name] = (dates - dates.min()).dt.days
        words = frame.select_dtypes(exclude=["number", "bool"])
        X = frame.astype(dict.fromkeys(words, "category"))
        order = np.random.RandomState(settings.split).permutation(len(X))
        test, train = np.split(order, [max(len(X) // 4, len(X) - max_training_rows)])
        yield about["file"], X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]


def row_costs(actual, predicted):
    return np.where(actual, MISS, FALSE_ALARM) * (np.asarray(actual) != predicted)


def measure(settings):
    """The rarer class is the positive one. `noise` is the difference's standard error."""
    ratios = []
    scorer = make_scorer(lambda *both: row_costs(*both).mean(), greater_is_better=False)
    for name, X, y, X_test, y_test in pool_splits(settings, "binary", MAX_TRAINING_ROWS):
        rare = y.value_counts().idxmin()
        models = (
            AutoEnsembleClassifier(costs={True: {False: MISS}, False: {True: FALSE_ALARM}}),
            TunedThresholdClassifierCV(LGBMClassifier(verbose=-1), scoring=scorer, cv=5),
        )
        ours, theirs = (
            row_costs(y_test == rare, model.fit(X, y == rare).predict(X_test)) for model in models
        )
        ratios.append(ours.mean() / theirs.mean())
        noise = (ours - theirs).std() / len(ours) ** 0.5
        yield {"table": name, "ours": ours.mean(), "tuned_lightgbm": theirs.mean(), "noise": noise}
    yield {"mean_ratio": np.mean(ratios), "worst_ratio": max(ratios)}
