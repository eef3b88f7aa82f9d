"""Giving values that have been read the type that an estimator was fitted on."""

import ast
import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import plain
from .spelling import Unreadable


@dataclass(frozen=True)
class Dtype:
    """The type of one training column: any of NumPy, pandas or Arrow, or Python objects."""

    declared: Any
    # The same without Arrow or sparseness, which `declared` is made from.
    plain: Any
    # For a column of objects: their class, their time zone, and the object that marked a gap.
    objects: type = str
    zone: Any = None
    gap: Any = np.nan

    @classmethod
    def of(cls, column: pd.Series) -> "Dtype":
        declared, column = column.dtype, plain(column)
        if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype != object:
            held = column.cat.categories if column.dtype == "category" else column.iloc[:0]
            objects = type(held[0]) if len(held) else str
            return cls(declared, column.dtype, objects, getattr(column.dtype, "tz", None))
        gaps = column.isna().to_numpy()
        first = column.iloc[gaps.argmin()]
        gap = column.iloc[gaps.argmax()] if gaps.any() else np.nan
        return cls(declared, column.dtype, type(first), getattr(first, "tzinfo", None), gap)

    def numbers(self, values: np.ndarray) -> Any:
        """Numbers in this type, or as floats if it cannot hold them, as int64 cannot a gap."""
        dtype = self.plain
        if values.dtype == dtype:
            return self._declared(values)
        if dtype == np.dtype(object):
            return self._declared(self._objects(map(self._number, values.tolist())))
        target = getattr(dtype, "numpy_dtype", dtype)
        gaps = np.isnan(values)
        with np.errstate(all="ignore"):
            cast = np.where(gaps, target.type(0), values).astype(target)
        if target.kind != "f" and not ((cast == values) | gaps).all():
            return self._declared(values.astype(float))
        if not isinstance(dtype, np.dtype):
            return self._declared(pd.Series(cast).astype(dtype).mask(gaps).array)
        if gaps.any():
            cast = values.astype(target if target.kind == "f" else float)
        return self._declared(cast)

    def times(self, values: np.ndarray) -> Any:
        """Naive UTC datetimes, or timedeltas, in this type."""
        if values.dtype == self.plain:
            return self._declared(values)
        times = pd.Index(values)
        if self.zone is not None:
            times = times.tz_localize("UTC").tz_convert(self.zone)
        if self.plain != np.dtype(object):
            return self._declared(times.astype(self.plain).array)
        if self.objects is date:
            return self._declared(self._objects(times.date))
        return self._declared(self._objects(times))

    def labels(self, values: list[Any], codes: np.ndarray) -> Any:
        """`values[codes]` in this type. A categorical has a gap for a category that it lacks."""
        if isinstance(self.plain, pd.CategoricalDtype):
            places = self.plain.categories.get_indexer(self._objects(values))
            return self._declared(pd.Categorical.from_codes(places[codes], dtype=self.plain))
        if self.plain == np.dtype(object):
            return self._declared(self._objects(values)[codes])
        try:
            return self._declared(pd.array(values, dtype=self.plain).take(codes))
        except (TypeError, ValueError):
            odd = next(value for value in values if isinstance(value, str))
            raise Unreadable(odd, f"is not of the type {self.plain}.") from None

    def parsed(self, cell: Any) -> Any:
        """The object that a cell's text stands for, where training held objects other than text."""
        if not isinstance(cell, str) or self.objects is str:
            return cell
        with suppress(ValueError):
            if issubclass(self.objects, pd.Timedelta):
                return pd.Timedelta(cell)
            if issubclass(self.objects, datetime):
                return pd.Timestamp(datetime.fromisoformat(cell))
            if hasattr(self.objects, "fromisoformat"):
                return self.objects.fromisoformat(cell)
        return cell.encode() if self.objects is bytes else cell

    def nested(self, cells: list[Any]) -> Any:
        """Lists, arrays or dictionaries, which text may hold as JSON or as Python prints them."""
        made = np.array if self.objects is np.ndarray else self.objects
        values = (_nested(cell) if isinstance(cell, str) else cell for cell in cells)
        return self._declared(self._objects(made(v) if np.iterable(v) else None for v in values))

    def _number(self, value: float) -> Any:
        if self.objects is Decimal:
            return Decimal(str(value)) if value == value else None
        if issubclass(self.objects, bool | np.bool_) and value in (0, 1):
            return bool(value)
        return int(value) if self.objects is int and float(value).is_integer() else value

    def _objects(self, values: Any) -> np.ndarray:
        objects = np.fromiter(values, object)
        objects[pd.isna(objects)] = self.gap
        return objects

    def _declared(self, values: Any) -> Any:
        if isinstance(self.declared, pd.SparseDtype):
            return pd.arrays.SparseArray(values, fill_value=self.declared.fill_value)
        if not isinstance(self.declared, pd.ArrowDtype):
            return values
        cells = pa.array(values, from_pandas=True)
        # 2.5 stays a float in a column of integers.
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if not pa.types.is_boolean(self.declared.pyarrow_dtype) or cells.type != pa.float64():
                cells = cells.cast(self.declared.pyarrow_dtype)
            elif set(cells.to_pylist()) <= {0, 1, None}:
                cells = cells.cast(pa.bool_())
        return pd.arrays.ArrowExtensionArray(cells)


def _nested(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError):
            if isinstance(value := parse(text), list | dict | set):
                return value
    raise Unreadable(text, "is not a list or a dictionary.")
