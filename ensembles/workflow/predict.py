"""`predict`: a registered model's answers for every row of a table."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.names import find, listed
from ..data.reading import Spelling, read
from ..data.sources import read_cells
from ..data.spec import ReadOptions
from ..data.writing import check_destination, write_predictions
from ..errors import UserError
from ..evaluation.jobs import describe_error
from ..models.serving import with_probabilities
from ..report.screen import Screen
from ..tracking.connection import connect
from ..tracking.loading import LoggedModel
from ..tracking.registry import Registry


def predict(
    name: str, number: int | None, table: str, out: Path, probabilities: bool, screen: Screen
) -> None:
    """Write every row of the table with its prediction."""
    registry = Registry(connect(), name)
    check_destination(table, out)
    version = registry.champion() if number is None else registry.version(number)
    if version is None:
        raise UserError(
            f"{registry.name!r} has no champion. Check --name, run `ensembles run` first, "
            "or choose a --version."
        )
    model = LoggedModel(version.uri)
    X, options = _read_inputs(model, table)
    if probabilities and not hasattr(model.estimator, "predict_proba"):
        raise UserError(f"{version.uri} gives no probabilities. Leave out --probabilities.")
    try:
        answer = with_probabilities(model.estimator, X) if probabilities else _answer(model, X)
    except UserError:
        raise
    except Exception as error:  # Somebody else's code may raise anything.
        raise UserError(
            f"{version.uri} cannot predict these rows. {describe_error(error)}"
        ) from None
    write_predictions(table, options, answer, out)
    screen.say(f"Wrote {len(X):,} predictions by version {version.number} of {name} to {out}.")


def _read_inputs(model: LoggedModel, table: str) -> tuple[Any, ReadOptions]:
    """The model's columns, read as its training file was wherever this file leaves a doubt."""
    wanted = model.columns
    like = Spelling(**model.about["spelling"]) if model.about else None
    options = _options(model, table)

    def needed(name: str) -> bool:
        return not wanted or find(name, wanted) is not None

    frame, reading = read(table, options, like=like, needed=needed)
    if wanted is None:
        return frame, options
    found = [find(name, list(frame.columns)) for name in wanted]
    if missing := [name for name, column in zip(wanted, found, strict=True) if column is None]:
        raise UserError(
            f"{reading.name} lacks {listed(missing, 30)}, which the model needs. Add it."
        )
    return frame[found].set_axis(wanted, axis=1), options


def _options(model: LoggedModel, table: str) -> ReadOptions:
    """What the study said of its values holds for any file, and what it said of layout may not."""
    training, target, wanted = model.about.get("read", {}), model.about.get("target"), model.columns
    values = {key: training[key] for key in ("missing", "dates") if key in training}
    names = training.get("names", [])
    features = [name for name in names if not find(name, [str(target)])]
    has_layout = wanted and training.keys() - values.keys()
    layouts: list[dict[str, Any]] = [{}, training] if has_layout else []
    if layouts and names:
        # A file with no header may also lack the target, or have just the inputs.
        layouts += [{**training, "names": features}, {**training, "names": wanted}]
    for layout in layouts:
        options = ReadOptions(**{**values, **layout})
        with suppress(UserError):
            columns = list(read_cells(table, options).columns)
            if all(find(name, columns) for name in wanted or ()):
                return options
    return ReadOptions(**values)


def _answer(model: LoggedModel, X: pd.DataFrame) -> pd.DataFrame:
    served = model.serve(X)
    if isinstance(served, pd.DataFrame) and served.shape[1] > 1:
        return served.reset_index(drop=True)
    values = np.asarray(served).reshape(len(X), -1)
    if values.shape[1] > 1:
        return pd.DataFrame(values).add_prefix("prediction_")
    return pd.DataFrame({"prediction": values[:, 0]})
