"""Scoring served models on rows that came later, and adding up the evidence between them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data.names import find_all
from ..data.provenance import GROUPS, row_hashes
from ..evaluation.problem import Problem
from ..evaluation.scoring import safe_score
from ..gate.sequential import Tally
from ..models.intervals import Coverage, coverage
from ..models.prediction import Prediction
from ..tracking.loading import LoggedModel
from .judging import Pairing
from .served import inputs_of, new_to, predict_rows, unseen_by

# The level of the intervals whose coverage is measured.
INTERVAL = 0.9

Counted = Mapping[tuple[str, ...], np.ndarray]


@dataclass(frozen=True)
class Showing:
    """A served model's predictions for some of a problem's rows."""

    problem: Problem
    model: LoggedModel
    rows: np.ndarray

    @classmethod
    def on_unseen(cls, problem: Problem, model: LoggedModel, rows: np.ndarray) -> "Showing":
        """The model on those of `rows` that it is not known to have been trained on.

        A known customer's later rows are what it is served, unless it was tested on new groups.
        """
        inputs_of(problem, model)
        if model.provenance is not None:
            layout = problem.sample.layout
            by_group = layout.groups is not None and layout.time is None
            rows = rows[(unseen_by if by_group else new_to)(problem, model)[rows]]
        return cls(problem, model, rows)

    @cached_property
    def prediction(self) -> Prediction:
        if not len(self.rows):
            return Prediction(np.empty(0))
        return predict_rows(self.problem, self.model, self.rows)

    @cached_property
    def scores(self) -> dict[str, float]:
        """Its score in the tested metric and the usual ones. None of them if there are no rows."""
        if not len(self.rows):
            return {}
        sample = self.problem.sample.take(self.rows)
        return {one.name: safe_score(one, sample, self.prediction) for one in self.problem.metrics}

    def against(self, champion: "Showing") -> Pairing:
        """Both models' predictions for this one's rows, which are among the champion's."""
        theirs = champion.prediction.take(champion.rows.searchsorted(self.rows))
        return Pairing(self.rows, self.prediction, theirs)

    def merit(self, places: np.ndarray) -> float:
        """Its score on some of its rows, turned so that higher is better."""
        metric, sample = self.problem.metric, self.problem.sample.take(self.rows[places])
        return metric.sign * safe_score(metric, sample, self.prediction.take(places))

    def interval_coverage(self) -> Coverage | None:
        """How often its served intervals held the truth, if it gives intervals."""
        if not (self.model.about.get("intervals") and len(self.rows)):
            return None
        sample = inputs_of(self.problem, self.model).take(self.rows)
        answer = self.model.pyfunc.get_raw_model()(sample.table.raw(), {"interval": INTERVAL})
        columns = ("prediction", "prediction_lower", "prediction_upper")
        return coverage(sample.y, *(answer[name] for name in columns))


@dataclass(frozen=True)
class Evidence:
    """All that later rows have shown of one model against another.

    `guardrails` has, for each, the rows that it was measured on and their mean gain.
    """

    tally: Tally = field(default_factory=Tally)
    guardrails: dict[str, tuple[int, float]] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {"tally": self.tally.to_dict(), "guardrails": self.guardrails}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any] | None) -> "Evidence":
        return cls(Tally.from_dict(stored["tally"]), stored["guardrails"]) if stored else cls()

    def with_rival(self, rival: Showing, champion: Showing) -> "Evidence":
        """With the rival's gains over the champion on its rows."""
        places = champion.rows.searchsorted(rival.rows)
        tally = self.tally.adding(
            lambda part: (rival.merit(part), champion.merit(places[part])),
            len(places),
            _groups(rival),
        )
        return replace(self, tally=tally)

    def with_promise(self, promise: float, champion: Showing) -> "Evidence":
        """With the champion's shortfall from its promised score."""
        merit = champion.problem.metric.sign * promise
        tally = self.tally.adding(
            lambda part: (merit, champion.merit(part)), len(champion.rows), _groups(champion)
        )
        return replace(self, tally=tally)

    def with_guardrails(self, measured: Mapping[str, tuple[int, float, float]]) -> "Evidence":
        """With one more batch's gains, so that a lucky batch cannot clear a guardrail."""
        means = dict(self.guardrails)
        for what, (rows, gain, _) in measured.items():
            if rows and math.isfinite(gain):
                earlier, mean = means.get(what, (0, 0.0))
                means[what] = earlier + rows, mean + (gain - mean) * rows / (earlier + rows)
        return replace(self, guardrails=means)


def uncounted_rows(problem: Problem, champion: LoggedModel, counted: Counted) -> np.ndarray:
    """The rows that no earlier evaluation counted. Of identical rows, those beyond its number."""
    fresh = np.ones(len(problem.sample), dtype=bool)
    for columns, earlier in counted.items():
        if (hashes := _hashes(problem, champion, columns)) is not None:
            copies = earlier.searchsorted(hashes, "right") - earlier.searchsorted(hashes, "left")
            fresh &= pd.Series(hashes).groupby(hashes).cumcount().to_numpy() >= copies
    return np.flatnonzero(fresh)


def counting(champion: Showing, counted: Counted, time: str | None) -> Counted:
    """`counted` with the champion's rows, each known by its inputs, its time and its IDs.

    Labels and other columns play no part, so that correcting or adding one makes no row new.
    """
    problem, model = champion.problem, champion.model
    names = [*(model.columns or ()), *(model.provenance.keys if model.provenance else ()), time]
    present = find_all(filter(None, names), _names(problem)) if model.columns else []
    columns = tuple(sorted(set(present)))
    hashes = _hashes(problem, model, columns)
    assert hashes is not None
    earlier = counted.get(columns, hashes[:0])
    return {**counted, columns: np.sort(np.concatenate([earlier, hashes[champion.rows]]))}


def _hashes(problem: Problem, model: LoggedModel, columns: tuple[str, ...]) -> np.ndarray | None:
    """Each row's hash in these columns, or None if some are absent. No names stand for all."""
    if not columns:
        return row_hashes(inputs_of(problem, model).table.raw())
    present = find_all(columns, _names(problem))
    return row_hashes(problem.origin.frame[present]) if len(present) == len(columns) else None


def _names(problem: Problem) -> list[str]:
    return [name for name in getattr(problem.origin.frame, "columns", ()) if isinstance(name, str)]


def _groups(showing: Showing) -> np.ndarray | None:
    labels = showing.problem.origin.keys.get(GROUPS)
    return None if labels is None else labels.to_numpy()[showing.rows]
