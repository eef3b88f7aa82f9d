"""Problems and saved models, for tests that need no store."""

import tempfile
from pathlib import Path

from sklearn.base import clone

from ensembles.data.origin import Origin
from ensembles.evaluation.candidate import Candidate
from ensembles.evaluation.choosing import checked_metric
from ensembles.evaluation.folds import draw_folds, draw_holdout
from ensembles.evaluation.problem import Problem
from ensembles.models.sample import Sample
from ensembles.tracking.packaging import save_model


def problem_of(X, y, **settings):
    sample = Sample.of(X, y, y.dtype.kind != "f")
    folds = draw_folds(sample.layout, draw_holdout(sample.layout, 0.2), 3, 1)
    return Problem("m", sample, folds, checked_metric(None, sample, **settings), Origin(X))


def saved(parent, estimator, problem, columns=None, **extras):
    """Fits the estimator on the training rows, and returns the folder of its package."""
    sample = problem.sample_with(columns) if columns else problem.sample
    rows, folder = problem.folds.train, Path(tempfile.mkdtemp(dir=parent))
    fitted = clone(estimator).fit(sample.table.take(rows).raw(), sample.labels()[rows])
    save_model(folder, fitted, Candidate(estimator, sample), problem, rows, **extras)
    return str(folder)
