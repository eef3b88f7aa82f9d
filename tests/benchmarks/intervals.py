"""90% intervals on the pool's regression tables, against MAPIE's cross-conformal LightGBM."""

import warnings
from dataclasses import asdict

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.model_selection import KFold

from ensembles import AutoEnsembleRegressor
from ensembles.evaluation.candidate import Candidate
from ensembles.evaluation.engine import evaluate, fit_again
from ensembles.evaluation.folds import NO_ROWS, draw_folds, draw_holdout
from ensembles.evaluation.pools import Compute
from ensembles.evaluation.runner import Runner
from ensembles.models.intervals import Intervals, coverage
from ensembles.models.sample import Sample

from .costs import pool_splits

LEVEL = 0.9
# It bounds the time. The rows beyond it are tested on too.
MAX_TRAINING_ROWS = 2000


def ours(X, y, X_test):
    """The automatic ensemble's predictions and bounds, by the steps of a run without its store."""
    sample, runner = Sample.of(X, y, False), Runner(Compute(None))
    folds = draw_folds(sample.layout, draw_holdout(sample.layout, 0.2), 5, 1)
    candidate = Candidate(AutoEnsembleRegressor().recipe(sample.take(folds.train)), sample)
    rows, unseen = evaluate({"": candidate}, folds, runner)[""].out_of_sample(folds)
    intervals = Intervals().fit(sample.take(rows), unseen.point)
    final = fit_again(candidate, folds, runner, np.arange(len(sample)), NO_ROWS)
    predicted = final.model.predict(X_test)
    return predicted, *intervals.bounds(X_test, predicted, LEVEL)


def mapie(X, y, X_test):
    """CV+ over five folds, which is MAPIE's default."""
    from mapie.regression import CrossConformalRegressor

    folds = KFold(5, shuffle=True, random_state=0)
    model = CrossConformalRegressor(LGBMRegressor(verbose=-1), LEVEL, cv=folds)
    with warnings.catch_warnings(action="ignore"):
        predicted, bounds = model.fit_conformalize(X, y).predict_interval(X_test)
    return predicted, *bounds[:, :, 0].T


def measure(settings):
    rows = []
    for name, X, y, X_test, y_test in pool_splits(settings, "regression", MAX_TRAINING_ROWS):
        sides = {side.__name__: coverage(y_test, *side(X, y, X_test)) for side in (ours, mapie)}
        rows.append(sides)
        yield {"table": name, **{side: asdict(found) for side, found in sides.items()}}
    yield {
        "mean_coverage": np.mean([row["ours"].share for row in rows]),
        "worst_third": min(min(row["ours"].by_third) for row in rows),
        "mean_width_ratio": np.mean([row["ours"].width / row["mapie"].width for row in rows]),
    }
