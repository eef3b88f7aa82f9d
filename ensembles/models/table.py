"""A table converted once to floats, and views of it that cost nothing until they are read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from . import cells
from .private import take_columns, take_rows
from .spelling import DATE, LOST_WORDS, NUMBER, TEXT, Unreadable
from .text import count_words, has_titles, is_free_text

__all__ = ["DATE", "NUMBER", "PROBABILITY", "TEXT", "Columns", "Table"]

PROBABILITY = "probability"
# By what `infer_dtype` says that a column holds. Anything else is text.
_KINDS = {
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], DATE),
    **dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal", "boolean"], NUMBER),
    **dict.fromkeys(["timedelta64", "timedelta", "empty"], NUMBER),
}


def as_frame(X: Any) -> Any:
    """A polars frame or an Arrow table as a pandas frame. Anything else comes back as it is."""
    return X.to_pandas() if is_arrow_table(X) else X


def is_arrow_table(X: Any) -> bool:
    """Whether X is a table in Arrow's layout, as those of polars and pyarrow are."""
    return all(hasattr(type(X), name) for name in ("to_pandas", "schema", "__arrow_c_stream__"))


def kind_of(column: pd.Series) -> str:
    """Whether a column holds numbers, dates or text. Booleans and durations are numbers."""
    return _KINDS.get(pd.api.types.infer_dtype(cells.plain(column)), TEXT)


def pick_columns(frame: pd.DataFrame, names: Sequence[str]) -> list[pd.Series]:
    """The named columns in that order, or an error that names those that are absent."""
    columns = {str(label): column for label, column in frame.items()}
    columns = {label.strip(): column for label, column in columns.items()} | columns
    if missing := [name for name in names if name not in columns]:
        raise ValueError(f"The model needs columns that are missing: {', '.join(missing)}.")
    return [columns[name] for name in names]


@contextmanager
def naming(column: object) -> Iterator[None]:
    """Put the column's name in the error for a cell that cannot be read."""
    try:
        yield
    except Unreadable as fault:
        cell = repr(fault.cell.item() if isinstance(fault.cell, np.generic) else fault.cell)[:80]
        raise ValueError(f"Column {column!r} holds {cell}, which {fault.problem}") from None


@dataclass(frozen=True)
class Columns:
    """The names and kinds of a table's columns. An array's are not `named`, and go by place."""

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    named: bool = True
    # The text columns that hold phrases, whose words are counted.
    free_text: tuple[str, ...] = ()
    # The text columns in which NA, None and a gap are different categories. Elsewhere they are
    # one, since pandas makes a gap of such words before a model sees them.
    worded: tuple[str, ...] = ()
    # The category columns with names of several words, which are counted too.
    titled: tuple[str, ...] = ()

    @property
    def counted(self) -> tuple[str, ...]:
        """The columns whose words are counted."""
        return self.free_text + self.titled

    @classmethod
    def of(cls, source: Any) -> "Columns":
        source = as_frame(source)
        if not isinstance(source, pd.DataFrame):
            width = np.shape(source)[1]
            return cls(tuple(f"x{n}" for n in range(width)), (NUMBER,) * width, named=False)
        if source.columns.has_duplicates:
            raise ValueError("Two columns have the same name. Rename one.")
        names = tuple(map(str, source.columns))
        kinds = tuple(kind_of(column) for _, column in source.items())
        text = {names[n]: cells.plain(source.iloc[:, n]) for n, k in enumerate(kinds) if k == TEXT}
        text = {name: column for name, column in text.items() if not is_nested(column)}
        free_text = tuple(name for name, column in text.items() if is_free_text(column))
        worded = tuple(name for name, column in text.items() if _kinds_of_gap(column) > 1)
        titled = tuple(name for name in text if name not in free_text and has_titles(text[name]))
        return cls(names, kinds, True, free_text, worded, titled)

    def convert(self, source: Any) -> np.ndarray:
        """One float a cell: text as its hash, dates as days, NaN where a number is missing."""
        frame = self.frame_of(source)
        values = np.empty((len(frame), len(self.names)), order="F")
        columns = zip(self.names, self.kinds, pick_columns(frame, self.names), strict=True)
        for place, (name, kind, column) in enumerate(columns):
            if kind == TEXT:
                blanks = [""] if name in self.worded else LOST_WORDS
                values[:, place] = cells.text_codes(column, blanks)
            else:
                with naming(name):
                    values[:, place] = cells.days(column) if kind == DATE else cells.numbers(column)
        values[np.isinf(values)] = np.nan
        return np.ascontiguousarray(values)

    def frame_of(self, source: Any) -> pd.DataFrame:
        """Any rows as a pandas frame in which these columns can be found by name."""
        source = as_frame(source)
        if self.named and isinstance(source, pd.DataFrame):
            return source
        source = check_array(source, dtype=None, ensure_all_finite=False)
        if source.shape[1] != len(self.names):
            raise ValueError(f"The model takes {len(self.names)} columns, not {source.shape}.")
        return pd.DataFrame(source, columns=self.names, copy=False)

    def places(self, names: Sequence[str] | None) -> list[int]:
        """Where the named columns are; None names them all."""
        if names is None:
            return list(range(len(self.names)))
        place = {name: number for number, name in enumerate(self.names)}
        return [place[name] for name in names]

    def select(self, places: Sequence[int]) -> "Columns":
        names = tuple(self.names[place] for place in places)
        return Columns(
            names,
            tuple(self.kinds[place] for place in places),
            self.named,
            tuple(name for name in self.free_text if name in names),
            tuple(name for name in self.worded if name in names),
            tuple(name for name in self.titled if name in names),
        )


def is_nested(column: pd.Series) -> bool:
    """Whether a column's cells are lists, arrays or dictionaries."""
    present = column.dropna() if column.dtype == object else column[:0]
    return len(present) > 0 and isinstance(present.iloc[0], list | dict | set | np.ndarray)


def _kinds_of_gap(column: pd.Series) -> int:
    return int(column.hasnans + column[column.isin(LOST_WORDS)].nunique())


class Table:
    """Features as the user gave them (`raw`) and as floats (`values`, converted on first use)."""

    def __init__(self, source: Any, columns: Columns | None = None) -> None:
        self._source = source
        if columns is not None:
            self.columns = columns

    @classmethod
    def of_values(cls, values: np.ndarray, columns: Columns) -> "Table":
        table = cls(values, columns)
        table._converted, table._counted = values, {}
        return table

    @cached_property
    def columns(self) -> Columns:
        return Columns.of(self._source)

    @cached_property
    def _converted(self) -> np.ndarray:
        return self.columns.convert(self._source)

    @cached_property
    def _counted(self) -> dict[str, sparse.csr_array]:
        names = self.columns.counted
        texts = pick_columns(self.columns.frame_of(self._source), names) if names else []
        pairs = zip(names, texts, strict=True)
        return {name: _count_words(text, name in self.columns.free_text) for name, text in pairs}

    @cached_property
    def summaries(self) -> dict[str, np.ndarray]:
        """These rows' text features by the key of their summary, which members share."""
        return {}

    def values(self) -> np.ndarray:
        return self._converted

    def words(self) -> dict[str, sparse.csr_array]:
        """The counts of words in each column that is `counted`, made once for all folds."""
        return self._counted

    def raw(self) -> Any:
        return self._source

    def take(self, rows: np.ndarray) -> "Table":
        return _RowView(self, rows)

    def select(self, places: Sequence[int]) -> "Table":
        return _ColumnView(self, list(places))


class _RowView(Table):
    """Some rows of a table."""

    def __init__(self, parent: Table, rows: np.ndarray) -> None:
        self._parent, self._rows = parent, rows

    @cached_property
    def columns(self) -> Columns:
        return self._parent.columns

    def values(self) -> np.ndarray:
        return self._parent.values()[self._rows]

    def words(self) -> dict[str, sparse.csr_array]:
        return {name: counts[self._rows] for name, counts in self._parent.words().items()}

    def raw(self) -> Any:
        return take_rows(self._parent.raw(), self._rows)

    def take(self, rows: np.ndarray) -> Table:
        return _RowView(self._parent, self._rows[rows])


class _ColumnView(Table):
    """Some columns of a table."""

    def __init__(self, parent: Table, places: list[int]) -> None:
        self._parent, self._places = parent, places
        self.columns = parent.columns.select(places)

    def values(self) -> np.ndarray:
        return self._parent.values()[:, self._places]

    def words(self) -> dict[str, sparse.csr_array]:
        counted = self._parent.words()
        return {name: counted[name] for name in self.columns.counted if name in counted}

    def raw(self) -> Any:
        raw = self._parent.raw()
        if is_arrow_table(raw) and self.columns.named:
            return raw.select(list(self.columns.names))
        if isinstance(raw, pd.DataFrame) and self.columns.named:
            return pd.concat(pick_columns(raw, self.columns.names), axis=1)
        return take_columns(raw, self._places)


def _count_words(column: pd.Series, spelt: bool) -> sparse.csr_array:
    column = cells.plain(column)
    return count_words(column.mask(column.isin(LOST_WORDS)), spelt)
