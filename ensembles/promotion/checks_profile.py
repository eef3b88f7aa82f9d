"""The profile of a model: aggregates of its training rows, against which new rows are checked."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import TypeAdapter
from scipy import sparse

from ..errors import UserError
from ..models.cells import BLANK_CODE
from ..models.prediction import Prediction
from ..models.sample import Sample
from ..models.splits import SEED
from ..models.table import DATE, NUMBER, Table, as_frame, is_arrow_table
from .checks_gaps import FEWEST_ROWS, Gaps, measure_gaps
from .checks_labels import (
    MOST_FOREST_ROWS,
    OVERALL,
    Answers,
    Skill,
    forest_answers,
    measure_skill,
    suspect_stretches,
)
from .checks_magnitude import Magnitude, measure_magnitude

FORMAT = 1
# Rows predicted to find the important columns, all together.
IMPORTANCE_BUDGET = 6000
MOST_COLUMNS, MOST_ROWS = 150, 100_000

Predict = Callable[[Any], Prediction]


@dataclass(frozen=True)
class ColumnProfile:
    important: bool
    gaps: Gaps
    magnitude: Magnitude | None


@dataclass(frozen=True)
class Profile:
    """What a model knows of its columns and its target. It holds no row."""

    rows: int
    columns: dict[str, ColumnProfile]
    target: ColumnProfile
    skills: dict[str, Skill]
    # The longest stretch of its own rows on which it had no skill.
    longest_lapse: int

    @classmethod
    def of(
        cls, sample: Sample, predict: Predict, out_of_fold: tuple[np.ndarray, Prediction] | None
    ) -> "Profile":
        """Profile a model from its training rows and the predictions for some that it left out."""
        order = in_order(np.arange(len(sample)), sample.layout.time)
        latest = sample.take(order[-MOST_ROWS:])
        features = Features(latest.table.raw())
        some = np.arange(len(latest))[-MOST_FOREST_ROWS:]
        own = Answers.of(latest.take(some), predict(latest.table.take(some).raw()))
        names = _closest_columns(features, some, own)
        if out_of_fold is None:
            honest = _with_honest_skill(own, features.floats(names, some))
        else:
            rows, prediction = out_of_fold
            honest = Answers.of(sample.take(rows), prediction)
            honest = honest.take(np.argsort(order.argsort()[rows])[-MOST_ROWS:])
        important = _important(features, names, predict, float(honest.squared_errors().mean()))
        columns = {
            name: _column_profile(*features.column(name), name in important) for name in names
        }
        target = _column_profile(sample.y[order].astype(float), sample.classes is None, True)
        skills = measure_skill(honest)
        lapses = [rows.stop - rows.start for rows, *_ in suspect_stretches(honest, skills, 0)]
        return cls(len(sample), columns, target, skills, max(lapses, default=0))

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT} | asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Profile":
        if stored["format"] > FORMAT:
            raise UserError("This model's profile comes from a newer release. Upgrade.")
        return TypeAdapter(cls).validate_python(stored)


class Features:
    """A model's input as named columns. Sparse matrices and lists of texts have none."""

    def __init__(self, X: Any) -> None:
        self.X, X = X, as_frame(X)
        if isinstance(X, pd.DataFrame):
            self._frame = X.rename(columns=lambda n: n if isinstance(n, str) else f"x{n}")
        elif sparse.issparse(X) or np.ndim(X) != 2:
            self._frame = pd.DataFrame(index=range(np.shape(X)[0]))
        else:
            self._frame = pd.DataFrame(np.asarray(X), copy=False).add_prefix("x").infer_objects()
        self.names: list[str] = list(self._frame.columns)

    def __len__(self) -> int:
        return len(self._frame)

    def column(self, name: str, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, bool]:
        """The column as floats with NaN for empty cells, and whether it holds numbers."""
        table = Table(self._frame[name].iloc[rows].to_frame())
        values, kind = table.values()[:, 0], table.columns.kinds[0]
        if kind not in (NUMBER, DATE):
            values = np.where(values == BLANK_CODE, np.nan, values)
        return values, kind == NUMBER

    def floats(self, names: list[str], rows: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(name, rows)[0] for name in names}, range(len(rows)))

    def cells(self, name: str, rows: np.ndarray) -> Any:
        return self._frame[name].array.take(rows)

    def altered(self, rows: np.ndarray, columns: dict[str, Any]) -> Any:
        """The given rows in the form that the model takes, with some columns replaced."""
        frame = self._frame.iloc[rows].reset_index(drop=True)
        for name, cells in columns.items():
            dtype, cells = frame[name].dtype, pd.Series(cells)
            frame[name] = (cells.round() if dtype.kind in "iu" else cells).astype(dtype)
        if isinstance(self.X, pd.DataFrame):
            return frame.set_axis(self.X.columns, axis=1)
        if is_arrow_table(self.X):
            schema = pa.table(self.X[:0]).schema
            table = pa.Table.from_pandas(frame, schema, preserve_index=False)
            return table if isinstance(self.X, pa.Table) else type(self.X)(table)
        return frame.to_numpy().astype(np.asarray(self.X).dtype)


def in_order(rows: np.ndarray, time: np.ndarray | None) -> np.ndarray:
    """The rows by time, and otherwise as the table has them."""
    return rows if time is None else rows[np.argsort(time[rows], kind="stable")]


def _column_profile(values: np.ndarray, numeric: bool, important: bool) -> ColumnProfile:
    return ColumnProfile(
        important, measure_gaps(values), measure_magnitude(values) if numeric else None
    )


def _closest_columns(features: Features, rows: np.ndarray, own: Answers) -> list[str]:
    """Every column, or of a wide table those that correlate most with the predictions."""
    if len(features.names) <= MOST_COLUMNS:
        return features.names
    ranks = features.floats(features.names, rows).rank(pct=True).fillna(0.5)
    predicted = own.ranks()[1]
    closeness = ((ranks - ranks.mean()).T @ (predicted - predicted.mean(axis=0))).abs().max(axis=1)
    return list(closeness.nlargest(MOST_COLUMNS).index)


def _with_honest_skill(own: Answers, features: pd.DataFrame) -> Answers:
    """A model flatters itself on its training rows, so a forest that did not see them caps it."""
    if features.empty or len(own) < FEWEST_ROWS:
        return own
    forest = forest_answers(own, features)
    if not own.classes:  # The forest predicts ranks.
        values = np.quantile(own.actual, np.clip(forest.predicted, 0, 1))
        forest = Answers(forest.actual, values, [])
    return min(own, forest, key=lambda answers: measure_skill(answers)[OVERALL].correlation)


def _important(features: Features, names: list[str], predict: Predict, error: float) -> set[str]:
    """The columns whose shuffling moves the predictions much, beside the others or the error."""
    if not names:
        return set()
    random = np.random.default_rng(SEED)
    count = min(len(features), IMPORTANCE_BUDGET // (len(names) + 1), 500)
    rows = random.choice(len(features), count, replace=False)
    copies, shuffled = np.tile(rows, len(names) + 1), {}
    for place, name in enumerate(names, 1):
        order = copies.copy()
        order[place * count : (place + 1) * count] = np.roll(rows, 1)
        shuffled[name] = features.cells(name, order)
    output = predict(features.altered(copies, shuffled)).output.reshape(len(names) + 1, count, -1)
    moves = np.nan_to_num(((output[1:] - output[0]) ** 2).sum(axis=2).mean(axis=1))
    # A flexible model follows even a useless column a little, in proportion to its error.
    least = np.clip(0.1 * error, 0.02 * moves.max(), 0.25 * moves.max())
    return {name for name, move in zip(names, moves, strict=True) if move > least}
