"""From the rows of a request to the rows that an estimator was fitted on, by name and type."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from . import cells
from .categories import Categories
from .dtypes import Dtype
from .spelling import DATE, DURATION, ISO, LOST_WORDS, NUMBER, TEXT, Spelling, Unreadable
from .table import as_frame, is_arrow_table, is_nested, kind_of, naming, pick_columns


@dataclass(frozen=True)
class Input:
    """One column of the training table: how it was spelt, its type, and its categories."""

    spelling: Spelling
    dtype: Dtype
    had_gaps: bool
    categories: Categories | None = None
    # A CSV reader takes 8.883 for a float even where the point marks thousands. Below this size,
    # a float in such a column may have been misread. It is 0 if misread ones cannot be told.
    misread_below: float = 0
    # Training values whose rows would not show a misreading: 8.000, or 8.883 beside no 12,5.
    known_thousands: tuple[float, ...] = ()

    @classmethod
    def of(
        cls, column: pd.Series, own: Spelling | None, earlier: Spelling | None, commas: np.ndarray
    ) -> "Input":
        """Learn from a training column. `commas` marks the rows that have a decimal comma."""
        dtype, column = Dtype.of(column), cells.plain(column)
        held = pd.api.types.infer_dtype(column)
        # A period goes by its name, such as 2024Q1.
        kind = DURATION if "timedelta" in held else TEXT if held == "period" else kind_of(column)
        spelling = own if own and own.kind == kind else Spelling(kind)
        if earlier and earlier.kind == kind:
            spelling = _inherited(column, spelling, earlier, typed=spelling is not own)
        if kind == TEXT and not is_nested(column):
            return cls(spelling, dtype, column.hasnans, Categories.of(column, spelling))
        if kind != NUMBER:
            return cls(spelling, dtype, column.hasnans)
        sizes = np.abs(cells.numbers(column).astype(float))
        present = np.isfinite(sizes) & (sizes > 0)
        sizes = sizes[present]
        spelling = replace(spelling, fractions=bool((sizes <= 1).all() and (sizes < 1).any()))
        limit = 2 * sizes.max(initial=0) / 1000
        if not spelling.looks_decimal or ((sizes <= limit) | (sizes % 1 != 0)).any():
            return cls(spelling, dtype, column.hasnans)
        known = np.unique(sizes[((sizes % 1000 == 0) | ~commas[present]) & (sizes < 1e6)])
        return cls(spelling, dtype, column.hasnans, None, float(limit), tuple(known.tolist()))

    @property
    def needs_text(self) -> bool:
        """Whether a CSV reader that guessed this column's type would change its values for good."""
        if self.categories:
            return self.categories.damaged
        return self.spelling.looks_decimal and not self.misread_below

    @property
    def is_plain_text(self) -> bool:
        """Whether any reader gives each of the training rows as text, even when it is alone."""
        if self.categories is None or self.had_gaps or self.dtype.objects is not str:
            return False
        usual = isinstance(self.dtype.declared, pd.StringDtype | np.dtypes.ObjectDType)
        words = any(self.categories.match(word) is not None for word in LOST_WORDS)
        return usual and not words and not self.categories.retyped

    def typed(self, column: pd.Series, commas: bool) -> Any:
        """The cells as training had them. `commas` says whether the request has decimal commas."""
        if self.spelling.kind == NUMBER:
            values = cells.numbers(column, self.spelling)
            if self.misread_below and column.dtype.kind == "f":
                values = self._in_thousands(values, commas)
            return self.dtype.numbers(values)
        if self.spelling.kind == DATE:
            return self.dtype.times(cells.dates(column, self.spelling))
        if self.spelling.kind == DURATION:
            return self.dtype.times(cells.durations(column))
        if self.categories is None:
            return self.dtype.nested(column.tolist())
        return self.dtype.labels(*self._matched(column, self.categories))

    def unseen(self, column: pd.Series) -> Counter[str]:
        """How often the column has each category that training lacked."""
        counts: Counter[str] = Counter()
        if self.categories is not None:
            values, codes = self._matched(column, self.categories)
            unseen = set(self.categories.unseen(values))
            for value, rows in zip(values, np.bincount(codes[codes >= 0]), strict=False):
                if value in unseen:
                    counts[str(value)] += int(rows)
        return counts

    def _matched(self, column: pd.Series, categories: Categories) -> tuple[list[Any], np.ndarray]:
        """The training value of each distinct cell and then of a gap, and each cell's place."""
        column = cells.plain(column)
        try:
            codes, distinct = pd.factorize(column.array)
        except TypeError:
            raise Unreadable(column.dropna().iloc[0], "is not a single value.") from None
        values = [categories.match(self.dtype.parsed(cell)) for cell in distinct.tolist()]
        return [*values, categories.gap], codes

    def _in_thousands(self, values: np.ndarray, commas: bool) -> np.ndarray:
        """Undo a CSV reader's misreading where the request or the training table proves it."""
        sizes, thousands = np.abs(values), np.round(values * 1000, 6)
        possible = (sizes >= 1) & (sizes < 1000) & (thousands % 1 == 0)
        small, decimals = sizes <= self.misread_below, values % 1 != 0
        known = np.isin(np.abs(thousands), self.known_thousands)
        misread = possible & small & (known | (decimals & commas))
        if (unsure := possible & (small | decimals | known) & ~misread).any():
            raise Unreadable(
                float(values[unsure][0]),
                f"may have been {thousands[unsure][0]:.0f} with a thousands mark. Leave that mark "
                "out, or send the cell as text with a comma before any decimals.",
            )
        return np.where(misread, thousands, values)


def _inherited(column: pd.Series, own: Spelling, earlier: Spelling, typed: bool) -> Spelling:
    """The column's spelling, with the champion's wherever its own table says nothing."""
    if own.kind == DATE and own.layout == ISO:
        return replace(own, layout=earlier.layout)
    if own.kind != NUMBER:
        return own
    values = cells.numbers(column).astype(float)
    if typed or not (own.thousands or (values[np.isfinite(values)] % 1).any()):
        own = replace(own, decimal=earlier.decimal, thousands=earlier.thousands)
    if not (own.missing or np.isin(values, earlier.missing_numbers).any()):
        own = replace(own, missing=earlier.missing)
    as_fractions = earlier.unit == "%" and not (np.abs(values) > 1).any()
    return own if own.unit or as_fractions else replace(own, unit=earlier.unit or "")


@dataclass(frozen=True)
class Inputs:
    """The columns that an estimator was fitted on, and the container that held them."""

    # By name, or by label or place where the columns are not `named`. Empty if X had no columns.
    columns: dict[Any, Input] = field(default_factory=dict)
    named: bool = False
    container: type = np.ndarray
    # An Arrow schema for a polars frame or an Arrow table; the dtype for an array.
    schema: Any = None
    dimensions: int = 2

    @classmethod
    def of(
        cls,
        X: Any,
        spelling: Mapping[str, Spelling] | None = None,
        earlier: Mapping[str, Spelling] | None = None,
    ) -> "Inputs":
        """Learn from all the training rows.

        `spelling` is that of the file they were read from, and `earlier` the champion's, in which
        its callers may go on writing.
        """
        container, schema, dimensions = type(X), None, 2
        if is_arrow_table(X):
            table = X.to_arrow() if hasattr(X, "to_arrow") else X
            X, schema = table.to_pandas(types_mapper=pd.ArrowDtype), table.schema.remove_metadata()
        elif isinstance(X, pd.Series):
            X, dimensions = X.to_frame(), 1
        elif sparse.issparse(X) or np.ndim(X) > 2:
            return cls()
        elif not isinstance(X, pd.DataFrame):
            X = np.asarray(X)
            container, schema, dimensions = np.ndarray, X.dtype, X.ndim
            X = pd.DataFrame(X, dtype=object if X.dtype == object else None)
        spelling, earlier, commas = spelling or {}, earlier or {}, np.zeros(len(X), bool)
        for name, column in X.items():
            if name in spelling and spelling[name].decimal == "," and column.dtype.kind == "f":
                commas |= cells.numbers(column) % 1 > 0
        columns = {
            name: Input.of(X[name], spelling.get(name), earlier.get(name), commas)
            for name in X.columns
        }
        named = dimensions == 2 and all(isinstance(name, str) for name in columns)
        return cls(columns, named, container, schema, dimensions)

    @property
    def kinds(self) -> dict[str, str]:
        """What each named column holds."""
        return {name: one.spelling.kind for name, one in self.columns.items() if self.named}

    def typed(self, raw: Any) -> Any:
        """A request's rows as the estimator takes them. A row's values never depend on the others.

        Raises ValueError, naming the column and the cell, for a value that is not certain.
        """
        raw = as_frame(raw)
        if not isinstance(raw, pd.DataFrame):
            return raw
        if not self.columns:
            return raw.to_numpy()
        numeric = self.container is np.ndarray and self.schema.kind in "biuf"
        if numeric and (values := raw.to_numpy()).dtype.kind in "biuf":
            values = self.columns[0].dtype.numbers(values[:, : len(self.columns)])
            return values if self.dimensions == 2 else values.ravel()
        typed, picked = {}, self._picked(raw)
        commas = self._has_commas(picked)
        for (name, one), column in zip(self.columns.items(), picked, strict=True):
            with naming(name):
                values = one.typed(column, commas)
            # A frame would make text of objects.
            loose = values.dtype == object
            typed[name] = pd.Series(values, raw.index, object) if loose else values
        return self._contained(pd.DataFrame(typed, index=raw.index, copy=False))

    def exact(self, read: pd.DataFrame) -> pd.DataFrame:
        """Rows that this grammar has already read, so that `typed` takes no float for a misread."""
        doubted = [name for name, one in self.columns.items() if one.misread_below]
        return read.astype(dict.fromkeys(doubted, object)) if doubted else read

    def unseen(self, raw: pd.DataFrame) -> dict[str, Counter[str]]:
        """For each column, how often it has each category that training lacked."""
        pairs = zip(self.columns.items(), self._picked(raw), strict=True) if self.columns else ()
        return {str(name): found for (name, one), rows in pairs if (found := one.unseen(rows))}

    def _has_commas(self, picked: list[pd.Series]) -> bool:
        """Whether a number has a decimal comma, so that a point in the others marked thousands."""
        pairs = list(zip(self.columns.values(), picked, strict=True))
        if not any(one.misread_below and column.dtype.kind == "f" for one, column in pairs):
            return False
        written = (column for one, column in pairs if one.spelling.decimal == ",")
        return any(isinstance(cell, str) and "," in cell for column in written for cell in column)

    def _picked(self, raw: pd.DataFrame) -> list[pd.Series]:
        names = list(map(str, self.columns))
        labelled = self.container is not np.ndarray and {*names} <= {*map(str, raw.columns)}
        if self.named or labelled:
            return pick_columns(raw, names)
        if raw.shape[1] < len(names):
            raise ValueError(f"The model takes {len(names)} columns, not {raw.shape[1]}.")
        # Columns without names go by place, and as in MLflow any further ones are ignored.
        return [column for _, column in raw.items()][: len(names)]

    def _contained(self, frame: pd.DataFrame) -> Any:
        if isinstance(self.schema, pa.Schema):
            arrays = [pa.chunked_array([pa.array(column.array)]) for _, column in frame.items()]
            fields = [f.with_type(a.type) for f, a in zip(self.schema, arrays, strict=True)]
            table = pa.table(arrays, schema=pa.schema(fields))
            return table if self.container in (pa.Table, pa.RecordBatch) else self.container(table)
        rows = frame if self.dimensions == 2 else frame.iloc[:, 0]
        if self.container is not np.ndarray:
            return rows
        if self.schema.kind == "U":
            return rows.to_numpy(object, na_value="").astype(str)
        return rows.to_numpy(object if self.schema.kind == "O" else None)
