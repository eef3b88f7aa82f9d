"""What is checked of every winner, whatever the study says. Each check returns its objection."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.names import listed
from ..evaluation.jobs import describe_error
from ..evaluation.problem import Problem
from ..models.metrics import Prediction
from ..tracking.loading import LoggedModel
from .served import as_prediction, inputs_of, predict_rows

ROWS_CHECKED = 1000


def fails_to_reproduce(
    problem: Problem, packaged: LoggedModel, rows: np.ndarray, judged: Prediction
) -> str | None:
    """Reloaded and called as it will be served, it must give the predictions it was judged on."""
    some = np.arange(min(len(rows), ROWS_CHECKED))
    rows, judged = rows[some], judged.take(some)
    sample = inputs_of(problem, packaged).take(rows)
    try:
        reloaded = predict_rows(problem, packaged, rows)
        served = as_prediction(packaged.serve(sample.table.raw()), sample.classes)
    except Exception as error:  # Somebody else's code.
        return f"its packaged form fails ({describe_error(error)})"
    pairs = (reloaded.output, judged.output), (served.point, reloaded.point)
    # Single-precision libraries round differently with the size of the batch.
    tolerance = 1e-4 * np.abs(judged.output).max()
    if all(a.shape == b.shape and np.allclose(a, b, rtol=0, atol=tolerance) for a, b in pairs):
        return None
    return "its packaged form does not reproduce the predictions that it was judged on"


def breaks_callers(problem: Problem, packaged: LoggedModel, champion: LoggedModel) -> str | None:
    """It must take what the champion's callers send, and answer in kind."""
    X = inputs_of(problem, champion).take(problem.folds.train[:1000]).table.raw()
    if isinstance(X, pd.DataFrame):
        # The champion's signature may refuse gaps, so the fullest rows ask the question.
        X = X.iloc[X.isna().sum(axis=1).to_numpy().argsort(kind="stable")[:5]]
    wanted, offered = packaged.columns, champion.columns
    if wanted and offered and (extra := [name for name in wanted if name not in offered]):
        return f"it needs {listed(extra)}, which the champion's callers do not send"
    if wanted and not isinstance(X, pd.DataFrame):
        return "it needs named columns, and the champion's callers send arrays"
    answers = []
    for model, failure in (
        (packaged, "it does not accept the champion's inputs"),
        (champion, "the champion itself cannot be served these rows"),
    ):
        try:
            answers.append(_kind(model.serve(X), problem.sample.classes))
        except Exception as error:  # Somebody else's code.
            return f"{failure} ({str(error).rpartition('Error: ')[2][:200]})"
    ours, theirs = answers
    return None if ours == theirs else f"it returns {ours} where the champion returns {theirs}"


def _kind(answer: Any, classes: np.ndarray | None) -> str:
    values = np.asarray(answer)
    if values.size != len(values):
        return f"{values.size // len(values)} values a row"
    cells = pd.Series(values.ravel()).infer_objects()
    if classes is not None and set(cells.tolist()) <= set(classes.tolist()):
        return "this table's labels"
    if cells.dtype.kind in "iuf":
        return "numbers"
    return f"labels such as {cells.iloc[0]!r}"
