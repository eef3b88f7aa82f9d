"""`predict`: a registered model's answer for every row of a table, a chunk at a time."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data.findings import rows
from ..data.names import listed
from ..data.reading import Reading
from ..data.sources import Source
from ..data.writing import beside, check_destination, write_table
from ..errors import UserError
from ..evaluation.jobs import describe_error
from ..models.answers import Answers, Form
from ..report.screen import Screen
from ..tracking.connection import connected
from ..tracking.loading import LoggedModel
from ..tracking.registry import Registry
from .model_rows import chunks_for

_EXAMPLES = 3


def predict(
    name: str, number: int | None, source: Source, out: Path, params: dict[str, Any], screen: Screen
) -> None:
    """Write every row of the table with its prediction, and say how the table was read.

    `number` is the version, or None for the champion. `params` are the served model's:
    `probabilities`, `threshold` and `interval`, with None for those that are not wanted.
    """
    check_destination(source, out)
    with connected() as client:
        registry = Registry(client, name, wait=False)
        version = registry.champion() if number is None else registry.version(number)
        if version is None:
            raise UserError(
                f"{name!r} has no champion. Check --name, run `ensembles run` first, "
                "or choose a --version."
            )
        model = LoggedModel(version.uri)
    params = {
        key: value for key, value in params.items() if value is not None and value is not False
    }
    _check_params(model, params)
    served = model.served
    oddities, readings = Oddities(), list[Reading]()

    def answered() -> Iterator[pa.Table]:
        for cells, X, reading in chunks_for(model, source):
            readings[:] = [reading]
            answer = _answer(model, X, params)
            oddities.add(X, served.inputs.unseen(X) if served is not None else {})
            yield beside(cells.columns, answer)

    write_table(answered(), out)
    (reading,) = readings
    for line in (reading.describe(), *oddities.describe()):
        screen.say(line)
    screen.say(
        f"Wrote {reading.rows:,} predictions by version {version.number} of {name} to {out}."
    )
    screen.record(
        {
            "name": name,
            "version": version.number,
            "out": str(out),
            "rows": reading.rows,
            "reading": reading.describe(),
            "unseen": dict(oddities.unseen),
            "empty_columns": oddities.empty_columns,
            "empty_rows": oddities.empty_rows,
        }
    )


@dataclass
class Oddities:
    """What makes predictions less sure: unseen categories, and columns or rows without a value."""

    # For each column, how many rows have a category that training lacked, and the first few.
    unseen: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    empty_rows: int = 0
    _empty: pd.Series | None = None

    @property
    def empty_columns(self) -> list[str]:
        return [] if self._empty is None else self._empty.index[self._empty].tolist()

    def add(self, X: pd.DataFrame, unseen: dict[str, Counter[str]]) -> None:
        """Count one more chunk of the model's inputs."""
        gaps = X.isna()
        self._empty = gaps.all() if self._empty is None else self._empty & gaps.all()
        self.empty_rows += int(gaps.to_numpy().all(axis=1).sum())
        for name, counts in unseen.items():
            self.unseen[name] += counts.total()
            commonest = [category for category, _ in counts.most_common(_EXAMPLES)]
            self.examples[name] = list(dict.fromkeys(self.examples[name] + commonest))[:_EXAMPLES]

    def describe(self) -> list[str]:
        lines = [
            f"Unseen categories in {name!r}: {rows(count)}, such as {listed(self.examples[name])}."
            for name, count in self.unseen.most_common(20)
        ]
        if more := len(self.unseen) - len(lines):
            lines.append(f"Unseen categories in {more:,} more columns.")
        if empty := self.empty_columns:
            lines.append(f"Empty in every row: {listed(empty)}.")
        if self.empty_rows:
            lines.append(f"Predicted from no value at all: {rows(self.empty_rows)}.")
        return lines


def _check_params(model: LoggedModel, params: dict[str, Any]) -> None:
    """Refuse a parameter that the model lacks, which MLflow would drop with a mere warning."""
    offered = model.parameters
    if hasattr(model.estimator, "predict_proba"):
        offered.add("probabilities")
    for key in params.keys() - offered:
        raise UserError(f"{model.uri} does not offer {key}. Leave out --{key}.")


def _answer(model: LoggedModel, X: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
    """The columns to add to the rows."""
    served = model.served
    try:
        with warnings.catch_warnings(action="ignore"):
            if served is not None:
                # Called directly, since MLflow takes longer to check a cell than we do to read it.
                answer = served(served.inputs.exact(X), params)
            elif params.keys() - model.parameters:
                answer = Answers(Form()).of(model.estimator, X, params)
            else:
                answer = model.pyfunc.predict(model.as_declared(X), params or None)
    except UserError:
        raise
    except Exception as error:  # Somebody else's code may raise anything.
        cause = describe_error(error).removeprefix("MlflowException: ")
        raise UserError(f"{model.uri} cannot predict these rows. {cause}") from None
    if isinstance(answer, pd.DataFrame) and answer.shape[1] > 1:
        return answer
    values = np.asarray(answer).reshape(len(X), -1)
    if values.shape[1] > 1:
        return pd.DataFrame(values).add_prefix("prediction_")
    return pd.DataFrame({"prediction": values[:, 0]})
