"""A table converted once to floats, and views of it that cost nothing until they are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing, check_array

from . import cells

NUMBER, DATE, TEXT, PROBABILITY = "number", "date", "text", "probability"
_CONVERTERS = {NUMBER: cells.numbers, DATE: cells.days, TEXT: cells.text_codes}


def kind_of(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return TEXT
    held = pd.api.types.infer_dtype(column)
    if held in ("datetime64", "datetime", "date"):
        return DATE
    if held in ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"):
        return NUMBER
    return TEXT


def pick_columns(frame: pd.DataFrame, names: Sequence[str]) -> list[pd.Series]:
    labels = {str(label): label for label in frame.columns}
    if missing := [name for name in names if name not in labels]:
        raise ValueError(f"The model needs columns that are missing: {', '.join(missing)}.")
    return [frame[labels[name]] for name in names]


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    kinds: tuple[str, ...]
    named: bool = True

    @classmethod
    def of(cls, source: Any) -> "Columns":
        if isinstance(source, pd.DataFrame):
            if source.columns.has_duplicates:
                raise ValueError("Two columns have the same name. Rename one.")
            kinds = tuple(kind_of(column) for _, column in source.items())
            return cls(tuple(map(str, source.columns)), kinds)
        width = np.shape(source)[1]
        return cls(tuple(f"x{n}" for n in range(width)), (NUMBER,) * width, named=False)

    def convert(self, source: Any) -> np.ndarray:
        """One float a cell: text as its hash, dates as days, NaN where a number is missing."""
        if not (self.named and isinstance(source, pd.DataFrame)):
            source = check_array(source, dtype=None, ensure_all_finite=False)
            if source.shape[1] != len(self.names):
                raise ValueError(f"The model takes {len(self.names)} columns, not {source.shape}.")
            source = pd.DataFrame(source, columns=self.names, copy=False)
        values = np.empty((len(source), len(self.names)), order="F")
        for place, column in enumerate(pick_columns(source, self.names)):
            values[:, place] = _CONVERTERS[self.kinds[place]](column)
        values[np.isinf(values)] = np.nan
        return np.ascontiguousarray(values)

    def places(self, names: Sequence[str] | None) -> list[int]:
        """Where the named columns are; None names them all."""
        if names is None:
            return list(range(len(self.names)))
        place = {name: number for number, name in enumerate(self.names)}
        return [place[name] for name in names]

    def select(self, places: Sequence[int]) -> "Columns":
        names = tuple(self.names[place] for place in places)
        return Columns(names, tuple(self.kinds[place] for place in places), self.named)


class Table:
    """Features as the user gave them (`raw`) and as floats (`values`, converted on first use)."""

    def __init__(self, source: Any, columns: Columns | None = None) -> None:
        self._source = source
        if columns is not None:
            self.columns = columns

    @classmethod
    def of_values(cls, values: np.ndarray, columns: Columns) -> "Table":
        table = cls(values, columns)
        table._converted = values
        return table

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self._source)

    @cached_property
    def _converted(self) -> np.ndarray:
        return self.columns.convert(self._source)

    def values(self) -> np.ndarray:
        return self._converted

    def raw(self) -> Any:
        return self._source

    def take(self, rows: np.ndarray) -> "Table":
        return _RowView(self, rows)

    def select(self, places: Sequence[int]) -> "Table":
        return _ColumnView(self, list(places))


class _RowView(Table):
    def __init__(self, parent: Table, rows: np.ndarray) -> None:
        self._parent, self._rows = parent, rows

    @cached_property
    def columns(self) -> Columns:
        return self._parent.columns

    def values(self) -> np.ndarray:
        return self._parent.values()[self._rows]

    def raw(self) -> Any:
        return _safe_indexing(self._parent.raw(), self._rows)

    def take(self, rows: np.ndarray) -> Table:
        return _RowView(self._parent, self._rows[rows])


class _ColumnView(Table):
    def __init__(self, parent: Table, places: list[int]) -> None:
        self._parent, self._places = parent, places
        self.columns = parent.columns.select(places)

    def values(self) -> np.ndarray:
        return self._parent.values()[:, self._places]

    def raw(self) -> Any:
        raw = self._parent.raw()
        if isinstance(raw, pd.DataFrame) and self.columns.named:
            return pd.concat(pick_columns(raw, self.columns.names), axis=1)
        return _safe_indexing(raw, self._places, axis=1)
