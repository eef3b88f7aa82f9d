"""The plain records that every chart, table and page is drawn from."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import numpy as np

    from ..gate.verdict import Verdict
    from ..models.intervals import Coverage

# An opponent is what the challengers met where there was no champion.
Role = Literal["learner", "challenger", "champion", "opponent"]


@dataclass(frozen=True)
class Standing:
    """One model's results. Scores are in the metric's own units."""

    name: str
    role: Role
    # Empty for a model that failed, and for a champion that could not be refitted.
    fold_scores: list[float] = field(default_factory=list)
    holdout: dict[str, float] = field(default_factory=dict)
    fit_seconds: float | None = None
    size_bytes: int | None = None
    latency_ms: float | None = None
    weights: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    run_id: str | None = None
    # Where its version is after the verdict, such as "version 2, in Production".
    status: str = ""

    @property
    def in_production(self) -> bool:
        return self.status.endswith("Production")

    @property
    def mean(self) -> float:
        """NaN with no folds, or if any fold is NaN."""
        scores = self.fold_scores
        return sum(map(float, scores)) / len(scores) if scores else math.nan

    @property
    def scored(self) -> bool:
        return math.isfinite(self.mean)

    @property
    def std(self) -> float:
        """The sample standard deviation; NaN with fewer than two folds."""
        if len(self.fold_scores) < 2:
            return math.nan
        mean = self.mean
        deviations = [float(score) - mean for score in self.fold_scores]
        return math.hypot(*deviations) / math.sqrt(len(deviations) - 1)


@dataclass(frozen=True)
class Board:
    """A leaderboard: every model of one study, scored on the same folds."""

    model: str
    metric: str
    higher_is_better: bool
    entries: list[Standing]
    rows: int
    n_train: float
    n_test: float
    design: str
    synthetic: bool = False
    target: str | None = None
    date: str = ""
    holdout_rows: int = 0

    @property
    def opponent(self) -> Standing | None:
        """The champion, or whatever stood in for one."""
        return next((one for one in self.entries if one.role in ("champion", "opponent")), None)

    def ranked(self) -> list[Standing]:
        """Best mean first; models without a finite mean come last."""
        sign = -1 if self.higher_is_better else 1
        return sorted(
            self.entries,
            key=lambda entry: sign * entry.mean if entry.scored else math.inf,
        )


@dataclass(frozen=True)
class Details:
    """Row-level results of `model`, the best challenger."""

    # "regression"; any other task is drawn as classification.
    task: str
    model: str
    # For classification, positions in `classes`.
    actual: np.ndarray
    predicted: np.ndarray
    classes: list[str] = field(default_factory=list)
    probabilities: np.ndarray | None = None
    # Each learner's out-of-fold error on each row.
    member_errors: dict[str, np.ndarray] = field(default_factory=dict)
    # How much worse the metric gets, in its own units, when the feature is shuffled.
    importance: dict[str, float] = field(default_factory=dict)
    # Whether the rows are the holdout's, and not those of the folds.
    held_out: bool = True
    positive: str | None = None
    # For a metric of labels, its score at each threshold, and the model's own threshold.
    threshold_scores: dict[float, float] = field(default_factory=dict)
    threshold: float | None = None
    # Of a regressor's 90% intervals.
    coverage: Coverage | None = None


@dataclass(frozen=True)
class Report:
    """Everything on the page of one challenge."""

    board: Board
    verdict: Verdict
    details: Details | None
    # The data audit, and how the files were read.
    findings: list[str]
    command: str
