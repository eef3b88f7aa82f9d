"""A model after it is evaluated."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..models.base import tested_rows
from ..models.metrics import Prediction
from .folds import Folds


@dataclass(frozen=True)
class Result:
    """A model's predictions for each fold's test rows and for `Folds.checked`.

    `model` is its fit on all the folds' rows. The fields from `recipe` on are set by logging it.
    """

    folds: list[Prediction] = field(default_factory=list)
    holdout: Prediction | None = None
    model: Any = None
    seconds: float = 0.0
    error: str | None = None
    role: Literal["learner", "challenger", "champion", "opponent"] = "learner"
    # Digests of how it is made, and of this very fit.
    recipe: str = ""
    fingerprint: str = ""
    run_id: str | None = None
    model_id: str | None = None
    size_bytes: int | None = None
    latency_ms: float | None = None
    # A champion's score as it is served, where that was tested in place of its refit.
    served_score: float | None = None
    weights: dict[str, float] = field(default_factory=dict)

    @property
    def uri(self) -> str:
        return f"models:/{self.model_id}"

    def equals(self, other: "Result") -> bool:
        """Whether both made the very same predictions on every fold."""
        return bool(self.folds and other.folds) and all(
            np.array_equal(ours.output, theirs.output) and np.array_equal(ours.point, theirs.point)
            for ours, theirs in zip(self.folds, other.folds, strict=True)
        )

    def first_repeat(self, folds: Folds) -> tuple[np.ndarray, Prediction]:
        """The rows that the first repeat tested, and the out-of-fold predictions for them."""
        first = folds.repeats[0]
        return tested_rows(first), Prediction.joined(self.folds[: len(first)])

    def out_of_sample(self, folds: Folds) -> tuple[np.ndarray, Prediction]:
        """As `first_repeat`, followed by the holdout."""
        rows, prediction = self.first_repeat(folds)
        if not (self.holdout and len(folds.holdout)):
            return rows, prediction
        return np.concatenate([rows, folds.holdout]), Prediction.joined([prediction, self.holdout])
