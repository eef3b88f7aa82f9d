"""A model after it is evaluated."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..models.base import tested_rows
from ..models.metrics import Prediction
from .folds import Folds


@dataclass(frozen=True)
class Result:
    """Predictions for each fold's test rows and for `Folds.checked`, and the final model."""

    folds: list[Prediction] = field(default_factory=list)
    holdout: Prediction | None = None
    model: Any = None
    seconds: float = 0.0
    error: str | None = None

    def first_repeat(self, folds: Folds) -> tuple[np.ndarray, Prediction]:
        """The rows that the first repeat tested, and the out-of-fold predictions for them."""
        first = folds.repeats[0]
        return tested_rows(first), Prediction.joined(self.folds[: len(first)])
