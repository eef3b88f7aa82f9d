"""The data, folds, metric and rule that every model in one decision shares."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from ..data.names import find, listed
from ..data.provenance import GROUPS, Provenance
from ..data.reading import Spelling
from ..data.spec import ReadOptions
from ..errors import UserError
from ..evaluation.fingerprints import sample_digest
from ..evaluation.folds import Folds, draw_holdout, folds_from_cv
from ..evaluation.recipes import Recipe
from ..evaluation.scoring import Scoring, checked_metric, try_metric, usual_metrics
from ..gate.verdict import Rule
from ..models.metrics import Metric
from ..models.sample import Sample
from ..models.table import Table
from ..studies.schema import GateSpec


@dataclass(frozen=True)
class Problem:
    """`frame` has every column, since a champion may use some that the challengers do not."""

    name: str
    sample: Sample
    folds: Folds
    metric: Metric
    gate: GateSpec
    frame: Any
    # Whether the metric is only the default, which may give way where a model cannot meet it.
    default_metric: bool = False
    keys: dict[str, pd.Series] = field(default_factory=dict)
    source: str = "data in memory"
    findings: list[str] = field(default_factory=list)
    spelling: Spelling = field(default_factory=Spelling)
    read: ReadOptions = field(default_factory=ReadOptions)
    target: str | None = None
    synthetic: bool = False
    _provenances: dict[str, Provenance] = field(default_factory=dict)

    @property
    def classify(self) -> bool:
        return self.sample.classes is not None

    @property
    def data(self) -> tuple[str, str]:
        return self.source, sample_digest(self.sample)

    @property
    def metrics(self) -> list[Metric]:
        """The tested metric, then the usual ones."""
        others = usual_metrics(self.classify)
        return [self.metric, *(metric for metric in others if metric.name != self.metric.name)]

    @property
    def metric_digest(self) -> str:
        """Scorers that differ can share a name."""
        return Recipe.of(self.metric).digest

    @property
    def rule(self) -> Rule:
        return Rule(
            **self.gate.model_dump(include={"alpha", "margin", "equivalence", "correction"})
        )

    def provenance_of(self, view: Sample) -> Provenance:
        """Of the training rows, for a model that sees them through `view`."""
        if sample_digest(view) not in self._provenances:
            train = self.folds.train
            keys = {name: key.iloc[train] for name, key in self.keys.items()}
            self._provenances[sample_digest(view)] = Provenance.of(
                view.table.take(train).raw(), keys
            )
        return self._provenances[sample_digest(view)]

    def view_for(self, columns: list[str] | None) -> Sample:
        """These rows as a model with the given inputs takes them. None is for unnamed inputs."""
        X = self.sample.table.raw()
        if not isinstance(X, pd.DataFrame):
            if columns is None:
                return self.sample
            if np.shape(X)[1:] != (len(columns),):
                raise UserError(f"it takes the columns {listed(columns)}, which X lacks")
            X = pd.DataFrame(X, columns=columns)
        elif columns is None:
            X = X.to_numpy()
        elif columns == list(X.columns):
            return self.sample
        else:
            found = [find(name, list(map(str, self.frame.columns))) for name in columns]
            if absent := [name for name, ours in zip(columns, found, strict=True) if ours is None]:
                raise UserError(f"it needs {listed(absent)}, which the table lacks")
            X = self.frame.rename(columns=str)[found].set_axis(columns, axis=1)
        return self.sample.on(Table(X))

    def seen_by(self, provenance: Provenance) -> np.ndarray:
        """For each row, whether it, a later row or one of its group is in `provenance`."""
        columns = provenance.columns
        keys = dict(self.keys)
        X = self.sample.table.raw()
        if isinstance(X, pd.DataFrame):
            keys |= {name: self.frame[name] for name in provenance.keys if name in self.frame}
            if columns.named:
                X = self.view_for(list(columns.names)).table.raw()
        seen, layout = provenance.has_seen(X, keys), self.sample.layout
        if layout.time is not None and seen.any():
            seen = layout.time <= layout.time[seen].max()
        return seen if layout.groups is None else np.isin(layout.groups, layout.groups[seen])


def problem_from_arrays(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    name: str,
    holdout: float,
    gate: GateSpec,
    scoring: Scoring,
    cv: Any,
    groups: Any,
    time: Any,
    sample_weight: Any,
) -> Problem:
    """From scikit-learn's arguments. `estimator` says whether the target holds classes."""
    classify = is_classifier(estimator)
    if isinstance(X, list):
        X = np.asarray(X)
    try:
        sample = Sample.of(X, y, classify, sample_weight, groups, time)
    except (TypeError, ValueError) as error:
        raise UserError(f"X and y cannot be used: {error}") from None
    metric = checked_metric(scoring, classify, "scoring")
    try_metric(metric, sample)
    keys = {} if groups is None else {GROUPS: pd.Series(np.asarray(groups))}
    # Splits that are given as lists of rows leave none over.
    listed_splits = isinstance(cv, PredefinedSplit | Iterable)
    layout = sample.layout
    if isinstance(cv, TimeSeriesSplit) and time is None:
        layout = replace(layout, time=np.arange(len(sample)))
    outer = draw_holdout(layout, 0 if listed_splits else holdout)
    folds = folds_from_cv(cv, sample, outer)
    return Problem(name, sample, folds, metric, gate, X, scoring is None, keys)
