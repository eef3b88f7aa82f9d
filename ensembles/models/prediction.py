"""A model's stored predictions for some rows."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Prediction:
    """Predictions for some rows, with probabilities and margins where the model gives them.

    `point` holds values, or positions in the list of classes.
    """

    point: np.ndarray
    proba: np.ndarray | None = None
    decision: np.ndarray | None = None

    @classmethod
    def of(cls, output: np.ndarray) -> "Prediction":
        return cls(output) if output.ndim == 1 else cls(output.argmax(axis=1), output)

    @classmethod
    def joined(cls, parts: list["Prediction"]) -> "Prediction":
        fields = zip(*((part.point, part.proba, part.decision) for part in parts), strict=True)
        point, *rest = (
            None if any(part is None for part in f) else np.concatenate(f) for f in fields
        )
        return cls(np.asarray(point), *rest)

    @property
    def output(self) -> np.ndarray:
        """What combiners work on: probabilities if there are any."""
        return self.point if self.proba is None else self.proba

    def take(self, rows: np.ndarray) -> "Prediction":
        rest = (None if part is None else part[rows] for part in (self.proba, self.decision))
        return Prediction(self.point[rows], *rest)
