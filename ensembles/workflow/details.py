"""Row-level material for the report on the best challenger."""

from contextlib import suppress

import numpy as np
import pandas as pd

from ..errors import UserError
from ..evaluation.scoring import safe_score
from ..models.metrics import Prediction
from ..models.splits import SEED
from ..report.records import Details
from .contenders import Contender
from .fitted import Fitted
from .problem import Problem

# Rows predicted for the importance of all features together, and the fewest that one may get.
IMPORTANCE_BUDGET, MIN_ROWS, MAX_ROWS = 6000, 50, 1000


def gather_details(
    problem: Problem, best: Contender, packaged: Fitted, contenders: list[Contender]
) -> Details | None:
    folds, sample = problem.folds, problem.sample
    importance = {}
    if best.result.holdout and len(folds.holdout):
        rows, prediction = folds.holdout, best.result.holdout
        with suppress(UserError):
            importance = _importance(problem, packaged)
    elif best.result.folds:
        rows, prediction = best.result.first_repeat(folds)
    else:
        return None
    errors = {
        one.name: _errors(sample.y, *one.result.first_repeat(folds))
        for one in contenders
        if one.role == "learner" and one.result.folds
    }
    return Details(
        "classification" if problem.classify else "regression",
        best.name,
        sample.y[rows],
        prediction.point,
        [] if sample.classes is None else [str(label) for label in sample.classes],
        prediction.proba,
        errors,
        importance,
    )


def _errors(target: np.ndarray, rows: np.ndarray, prediction: Prediction) -> np.ndarray:
    y = target[rows]
    if prediction.proba is not None:
        return 1 - prediction.proba[np.arange(len(y)), y]
    return prediction.point - y if y.dtype.kind == "f" else (prediction.point != y).astype(float)


def _importance(problem: Problem, packaged: Fitted) -> dict[str, float]:
    """Permutation importance on the holdout, with every shuffled copy predicted in one batch."""
    holdout, table = problem.folds.holdout, packaged.view.table
    X = table.take(holdout[:1]).raw()
    if not isinstance(X, pd.DataFrame) or X.shape[1] * MIN_ROWS > 4 * IMPORTANCE_BUDGET:
        return {}
    random = np.random.default_rng(SEED)
    count = min(len(holdout), np.clip(IMPORTANCE_BUDGET // X.shape[1], MIN_ROWS, MAX_ROWS))
    rows = random.choice(holdout, count, replace=False)
    X, shuffle = table.take(rows).raw(), random.permutation(count)
    copies = {}
    for place, (name, column) in enumerate(X.items(), 1):
        order = np.tile(np.arange(count), X.shape[1] + 1)
        order[place * count : (place + 1) * count] = shuffle
        copies[name] = column.array.take(order)
    prediction = packaged.predict_table(pd.DataFrame(copies))
    sample, metric = problem.sample.take(rows), problem.metric
    intact, *shuffled = (
        metric.sign * safe_score(metric, sample, prediction.take(part))
        for part in np.split(np.arange(len(prediction.point)), X.shape[1] + 1)
    )
    return {str(name): intact - merit for name, merit in zip(X.columns, shuffled, strict=True)}
