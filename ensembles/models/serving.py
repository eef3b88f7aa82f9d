"""Serving any estimator: raw rows in, labels or probabilities out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from . import cells
from .base import labels_and_probabilities
from .spelling import Spelling
from .table import DATE, NUMBER, kind_of, naming, pick_columns


@dataclass(frozen=True)
class Inputs:
    """The training table's columns, and how its file spelt numbers, dates and missing values."""

    kinds: dict[str, str] = field(default_factory=dict)
    categories: dict[str, list[Any]] = field(default_factory=dict)
    zones: dict[str, Any] = field(default_factory=dict)
    # For a model that was fitted on an array, which has no named columns.
    dimensions: int = 2
    decimal: str = "."
    thousands: str | None = None
    missing: list[str] = field(default_factory=list)
    dates: dict[str, str] = field(default_factory=dict)
    # Columns in which a missing-value code is an ordinary value.
    uncoded: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, X: Any, **spelling: Any) -> "Inputs":
        if not (isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X)):
            return cls(dimensions=np.ndim(X))
        categories = {name: X[name].cat.categories.tolist() for name in X.select_dtypes("category")}
        zones = {name: X[name].dt.tz for name in X.select_dtypes("datetimetz")}
        kinds = {name: kind_of(column) for name, column in X.items()}
        return cls(kinds, categories, zones, **spelling)

    def answer(self, model: Any, raw: Any, probabilities: bool) -> Any:
        X = self.typed(raw)
        return with_probabilities(model, X) if probabilities else model.predict(X)

    def typed(self, raw: Any) -> Any:
        if not isinstance(raw, pd.DataFrame):
            return raw
        if not self.kinds:
            return raw.to_numpy() if self.dimensions > 1 else raw.to_numpy().ravel()
        columns = zip(self.kinds, pick_columns(raw, list(self.kinds)), strict=True)
        typed = {name: self._typed(name, column) for name, column in columns}
        return pd.DataFrame(typed, index=raw.index, copy=False)

    def _typed(self, name: str, column: pd.Series) -> Any:
        if self.kinds[name] == NUMBER:
            return self._numbers(column)
        if self.missing:
            column = column.mask(column.isin(self.missing))
        if self.kinds[name] == DATE:
            layout = self.dates.get(name, "ISO8601")
            with naming(name):
                dates = pd.Series(cells.dates(column, Spelling(DATE, layout=layout)))
            zone = self.zones.get(name)
            return (dates.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else dates).array
        if name in self.categories:
            known = column.astype(object).where(column.isin(self.categories[name]))
            return pd.Categorical(known, self.categories[name])
        # A column with no values at all arrives as floats.
        return column.astype(object) if column.dtype.kind == "f" else column.array

    def _numbers(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind not in "biuf":
            column = column.astype(object).map(self._respelt)
        with naming(column.name):
            values = cells.numbers(column)
        if self.missing and column.name not in self.uncoded:
            codes = pd.to_numeric([code.replace(",", ".") for code in self.missing], "coerce")
            return np.where(np.isin(values, codes), np.nan, values)
        return values

    def _respelt(self, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if cell.strip() in self.missing and not any(map(str.isdigit, cell)):
            return np.nan
        return cell.replace(self.thousands or "", "").replace(self.decimal, ".")


def with_probabilities(model: Any, X: Any) -> pd.DataFrame:
    """A `prediction` column, then one `probability_<label>` column for each class."""
    if not hasattr(model, "predict_proba"):
        raise ValueError("This model gives no probabilities.")
    labels, proba = labels_and_probabilities(model, X)
    frame = pd.DataFrame(proba, columns=[f"probability_{label}" for label in model.classes_])
    frame.insert(0, "prediction", labels)
    return frame
