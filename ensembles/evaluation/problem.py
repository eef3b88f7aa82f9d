"""The rows, folds and metric that every model in one decision shares."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..data.names import listed, match
from ..data.origin import Origin
from ..data.provenance import GROUPS, Provenance
from ..errors import Incomparable
from ..models.cells import BLANK_CODE, text_codes
from ..models.metrics import Metric
from ..models.sample import Sample
from ..models.table import Table, as_frame
from .choosing import usual_metrics
from .fingerprints import digest, sample_digest
from .folds import NO_ROWS, Folds
from .recipes import Recipe
from .result import Result
from .scoring import fold_scores, holdout_score


@dataclass(frozen=True, eq=False)
class Problem:
    """What the models of the registered model `name` are fitted and tested on."""

    name: str
    sample: Sample
    folds: Folds
    metric: Metric
    origin: Origin
    _samples: dict[tuple[str, ...] | None, Sample] = field(default_factory=dict)
    _provenances: dict[str, Provenance] = field(default_factory=dict)
    _newness: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def classify(self) -> bool:
        return self.sample.classes is not None

    @property
    def fingerprint(self) -> str:
        """Identifies the rows, whatever their folds and metric."""
        return sample_digest(self.sample)

    @property
    def key(self) -> str:
        """Identifies the rows, folds and metric together."""
        return digest(self.fingerprint, self.folds.digest, Recipe.of(self.metric).digest)

    @property
    def metrics(self) -> list[Metric]:
        """The tested metric, then the usual ones."""
        return usual_metrics(self.metric, self.sample)

    @property
    def usable_rows(self) -> np.ndarray:
        """The rows that a registered model may be fitted on: all but a --test table's."""
        return np.arange(len(self.sample) - self.origin.test_size)

    def for_a_run(self, dry: bool) -> "Problem":
        """The problem with its holdout counted in the test, or for a dry run left untouched."""
        if dry:
            return replace(self, folds=replace(self.folds, holdout=NO_ROWS))
        tested = not self.origin.test_size
        return replace(self, folds=replace(self.folds, holdout_is_tested=tested))

    def promise(self, result: Result) -> float:
        """The result's score on rows that it had not seen: the holdout's, or else the folds'."""
        held_out = holdout_score(self.metric, self.sample, self.folds, result)
        scores = fold_scores(self.metric, self.sample, self.folds, result)
        return float(np.mean(scores)) if np.isnan(held_out) else held_out

    def holdout_scores(self, result: Result) -> dict[str, float]:
        """The result's score on the holdout in each of `metrics`; none if there is no holdout."""
        if result.served_score is not None:
            return {self.metric.name: result.served_score}
        if not (result.holdout and len(self.folds.holdout)):
            return {}
        return {m.name: holdout_score(m, self.sample, self.folds, result) for m in self.metrics}

    def provenance(self, sample: Sample, rows: np.ndarray) -> Provenance:
        """Fingerprint `rows` for a model that is fitted on them with the columns of `sample`."""
        key = digest(sample_digest(sample), rows)
        if key not in self._provenances:
            keys = {name: column.iloc[rows] for name, column in self.origin.keys.items()}
            self._provenances[key] = Provenance.of(sample.table.take(rows).raw(), keys)
        return self._provenances[key]

    def sample_with(self, columns: list[str] | None) -> Sample:
        """These rows as a model with the given inputs takes them. None is for unnamed inputs."""
        key = None if columns is None else tuple(columns)
        if key not in self._samples:
            self._samples[key] = self._with_columns(columns)
        return self._samples[key]

    def seen_by(self, provenance: Provenance) -> np.ndarray:
        """For each row, whether it, a later row or one of its group is in `provenance`."""
        frame, keys = as_frame(self.origin.frame), dict(self.origin.keys)
        if isinstance(frame, pd.DataFrame):
            keys |= {name: frame[name] for name in provenance.keys if name in frame}
        seen, layout = provenance.has_seen(self._features_of(provenance), keys), self.sample.layout
        if layout.time is not None and seen.any():
            seen = layout.time <= layout.time[seen].max()
        return seen if layout.groups is None else np.isin(layout.groups, layout.groups[seen])

    def new_to(self, provenance: Provenance) -> np.ndarray:
        """For each row, whether it may be fitted on and is not in `provenance`."""
        if provenance.rows is not self._newness.get("of"):
            new = provenance.is_new(self._features_of(provenance))
            keys = self.origin.keys
            # Rows with few distinct features can all look old, but their IDs tell.
            for name in provenance.keys.keys() & keys.keys() - {GROUPS}:
                new |= ~np.isin(
                    text_codes(keys[name]), np.append(provenance.keys[name], BLANK_CODE)
                )
            new[len(self.usable_rows) :] = False
            self._newness.update(of=provenance.rows, new=new)
        return self._newness["new"]

    def _features_of(self, provenance: Provenance) -> object:
        X, columns = self.sample.table.raw(), provenance.columns
        by_name = isinstance(as_frame(X), pd.DataFrame) and columns.named
        return self.sample_with(list(columns.names)).table.raw() if by_name else X

    def _with_columns(self, columns: list[str] | None) -> Sample:
        X, frame = as_frame(self.sample.table.raw()), as_frame(self.origin.frame)
        if not isinstance(X, pd.DataFrame):
            if columns is None:
                return self.sample
            if np.shape(X)[1:] != (len(columns),):
                raise Incomparable(f"it takes the columns {listed(columns)}, which X lacks")
            X = pd.DataFrame(X, columns=columns)
        elif columns is None:
            X = X.to_numpy()
        elif columns == list(X.columns):
            return self.sample
        else:
            found = match(columns, list(map(str, frame.columns)))
            if absent := [name for name in columns if name not in found]:
                raise Incomparable(f"it needs {listed(absent)}, which the table lacks")
            X = frame.rename(columns=str)[list(found.values())].set_axis(columns, axis=1)
        return self.sample.on(Table(X))
