"""The checks that every winner must pass, whatever the study says. Each returns its objection."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.names import listed
from ..evaluation.jobs import class_codes, describe_error
from ..evaluation.problem import Problem
from ..models.answers import Form
from ..models.labels import class_place, find_class
from ..models.prediction import Prediction
from ..models.table import as_frame
from ..tracking.fresh_process import answer_afresh
from ..tracking.loading import LoggedModel
from .forms import form_of, typical_request
from .served import as_prediction, inputs_of, predict_rows

ROWS_CHECKED = 1000


def fails_to_reproduce(
    problem: Problem, packaged: LoggedModel, rows: np.ndarray, judged: Prediction
) -> str | None:
    """Object unless the package, served by a new process, gives the judged predictions."""
    some = np.arange(min(len(rows), ROWS_CHECKED))
    rows, judged = rows[some], judged.take(some)
    sample = inputs_of(problem, packaged).take(rows)
    try:
        reloaded = predict_rows(problem, packaged, rows)
        request = packaged.as_declared(as_frame(sample.table.raw()))
        answer = answer_afresh(packaged.folder, request)
        pairs = _paired(answer, form_of(problem, packaged), reloaded, sample.classes)
    except Exception as error:  # Somebody else's code.
        cause = describe_error(error).removeprefix("RuntimeError: ")
        return f"its packaged form fails in a new process ({cause})"
    # Single-precision libraries round differently with the size of the batch.
    tolerance = 1e-4 * np.abs(judged.output).max()
    pairs.append((reloaded.output, judged.output))
    if all(a.shape == b.shape and np.allclose(a, b, rtol=0, atol=tolerance) for a, b in pairs):
        return None
    return "its packaged form does not reproduce the predictions that it was judged on"


def _paired(
    answer: Any, form: Form | None, expected: Prediction, classes: np.ndarray | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each column of a served answer, with what it should hold."""
    if classes is None or form is None:
        return [(as_prediction(answer, classes).point, expected.point)]
    pairs = []
    for label, (_, column) in zip(form.columns, pd.DataFrame(answer).items(), strict=True):
        if label is None:
            pairs.append((class_codes(column.to_numpy(), classes), expected.point))
        elif expected.proba is not None:
            chance = np.exp(column) if form.logarithms else column
            pairs.append((np.asarray(chance), expected.proba[:, class_place(label, classes)]))
    return pairs


def needs_new_inputs(winner: LoggedModel, champion: LoggedModel) -> str | None:
    """Object if the winner needs columns that the champion does not."""
    wanted, offered = winner.columns, champion.columns
    if wanted and offered and (extra := [name for name in wanted if name not in offered]):
        return (
            f"it needs {listed(extra)}, which the champion's callers do not send "
            "(once they do, pass --allow-new-inputs)"
        )
    return None


def loses_probabilities(
    winner: LoggedModel, champion: LoggedModel, form: Form | None = None
) -> str | None:
    """Object if the champion offers probabilities and the winner, answering in `form`, does not."""
    offers = [hasattr(model.estimator, "predict_proba") for model in (winner, champion)]
    if offers[1] and not (offers[0] or (form and form.classes)):
        return "it gives no probabilities, and the champion does"
    return None


def breaks_callers(problem: Problem, winner: LoggedModel, champion: LoggedModel) -> str | None:
    """Object unless the winner takes the champion's requests, and answers them in the same form.

    Columns that only the winner needs are added to the requests: `needs_new_inputs` judges those.
    """
    form = form_of(problem, winner)
    if objection := loses_probabilities(winner, champion, form):
        return objection
    if dropped := lost_parameters(problem, winner, champion):
        return f"it would ignore {listed(sorted(dropped))}, which the champion's callers may pass"
    request = as_frame(typical_request(problem, champion).table.raw())
    if winner.columns and not isinstance(request, pd.DataFrame):
        return "it needs named columns, and the champion's callers send arrays"
    widened = request
    if needs_new_inputs(winner, champion):
        widened = as_frame(typical_request(problem, winner).table.raw())
    kinds = []
    for model, X, failure in (
        (winner, widened, "it does not accept the champion's inputs"),
        (champion, request, "the champion itself cannot be served these rows"),
    ):
        try:
            answer = model.serve(X)
        except Exception as error:  # Somebody else's code.
            return f"{failure} ({str(error).rpartition('Error: ')[2][:200]})"
        kinds.append(_kind(answer, form_of(problem, model), problem.sample.classes))
    if kinds[0] != kinds[1]:
        return f"it returns {kinds[0]} where the champion returns {kinds[1]}"
    return _lacks_a_column(form, problem.sample.classes)


def lost_parameters(problem: Problem, winner: LoggedModel, champion: LoggedModel) -> set[str]:
    """The parameters that work on the champion, and would not on the winner."""
    return _parameters(problem, champion) - _parameters(problem, winner)


def _parameters(problem: Problem, model: LoggedModel) -> set[str]:
    """The parameters that its signature declares, less any that it could only refuse."""
    about, positive = model.about, problem.metric.positive
    chances = problem.classify and (
        model.estimator is None or hasattr(model.estimator, "predict_proba")
    )
    works = {
        "probabilities": chances,
        "threshold": chances and about.get("positive", positive) == positive,
        "interval": not problem.classify and about.get("intervals", True),
    }
    return {name for name in model.parameters if works.get(name, True)}


def _lacks_a_column(form: Form | None, classes: np.ndarray | None) -> str | None:
    """Object if the table has a new class, whose probability has no place in the answer."""
    if form and form.classes and classes is not None and len(classes) > max(2, len(form.classes)):
        known = np.array(form.classes, dtype=object)
        new = [str(label) for label in classes if find_class(label, known) is None]
        return f"the champion's callers expect no probability for {listed(new)}"
    return None


def _kind(answer: Any, form: Form | None, classes: np.ndarray | None) -> str:
    """An answer's form in words, which are equal for answers that callers read alike."""
    names = (
        f" in the columns {listed(list(map(str, answer)))}" if hasattr(answer, "columns") else ""
    )
    if form and form.classes:
        held = ", ".join("the label" if one is None else f"P({one})" for one in form.columns)
        return f"{'logarithms of ' * form.logarithms}{held}{names}"
    if isinstance(answer, dict):
        return f"a mapping of {listed(list(map(str, answer)))}"
    values = np.asarray(answer)
    if values.size != len(values):
        return f"{values.size // len(values)} values a row{names}"
    cells = pd.Series(values.ravel()).infer_objects()
    if classes is not None and set(cells.tolist()) <= set(classes.tolist()):
        return f"this table's labels{names}"
    return f"numbers{names}" if cells.dtype.kind in "iuf" else f"labels such as {cells.iloc[0]!r}"
