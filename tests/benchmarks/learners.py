"""Each learner that is written here against its counterpart in scikit-learn or LightGBM.

Both sides get the same encoded columns, and the same size where they have one. Figures are ours
over the library's, as geometric means over the tables.
"""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from ensembles.models.learner import Learner
from ensembles.studies.catalogue import default_encoding, make_estimator
from ensembles.studies.schema import Component

from . import peers
from .stopwatch import median_seconds

TABLES = {
    "concrete": "strength",
    "computer_prices": "price",
    "doctor_visits": "visits",
    "nebraska_rain": "rain",
    "hpc_jobs": "class",
    "weight_lifting": "classe",
}
MAX_ROWS = 4000
# Default settings, but for the refit on all rows that the automatic study asks of boosting.
PARAMS = {"boosting": {"refit": True}}
COUNTERPARTS = {
    "net": {"model": "mlp", "params": {"hidden_layer_sizes": [64, 64], "early_stopping": True}},
    "kernel": {"model": "svm"},
    "forest": {"model": "extra_trees", "params": {"max_features": 0.7}},
    "boosting": {"model": "lightgbm"},
}


def measure(settings):
    for name, counterpart in COUNTERPARTS.items():
        ratios = {}
        for table, target in TABLES.items():
            frame = pd.read_parquet(settings.data / "pool" / f"{table}.parquet")
            train, test = peers.split(frame, settings.split)
            ours, theirs = (
                _figures(spec, default_encoding(name), train[:MAX_ROWS], test, target)
                for spec in ({"model": name, "params": PARAMS.get(name, {})}, counterpart)
            )
            ratios[table] = {key: ours[key] / theirs[key] for key in ours}
        ratios = pd.DataFrame(ratios)
        yield {
            "learner": name,
            "against": counterpart["model"],
            **np.exp(np.log(ratios).mean(axis=1)),
            "errors": ratios.loc["error"].to_dict(),
        }


def _figures(spec, encoding, train, test, target):
    classify = not pd.api.types.is_numeric_dtype(train[target]) or train[target].nunique() == 2
    estimator = make_estimator(Component(**spec), classify, "benchmark")
    # What a careful user would add: these two need a scaled target, and an SVM probabilities.
    if spec["model"] in ("mlp", "svm") and not classify:
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    elif spec["model"] == "svm":
        estimator = CalibratedClassifierCV(estimator, cv=3, ensemble=False)
    model, X = Learner(estimator, encoding=encoding), test.drop(columns=target)
    predict = model.predict_proba if classify else model.predict
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        model.fit(train.drop(columns=target), train[target])
        fitted = time.process_time()
        output = predict(X)
        return {
            "fit_s": fitted - start,
            "batch_s": time.process_time() - fitted,
            "row_ms": 1000 * median_seconds(lambda: predict(X[:1]), 21),
            "error": peers.error(output, train, test, target),
        }
