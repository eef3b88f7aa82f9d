"""Where a value falls along a chart's edge, and which round numbers to mark there."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from .text import finite


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float | None]) -> "Axis":
        """An axis that holds every finite value, with a little room at both ends."""
        known = [float(value) for value in values if value is not None and finite(value)]
        low, high = min(known, default=0.0), max(known, default=0.0)
        room = (abs(low) / 10 or 1) if math.isclose(low, high) else (high - low) / 20
        return cls(low - room, high + room)

    def at(self, value: float) -> float:
        """Per cent of the way along. Values past an end, infinities too, sit on that end."""
        share = (float(value) - self.low) / (self.high - self.low)
        return round(100 * min(max(share, 0), 1), 2)

    def ticks(self) -> list[tuple[float, str]]:
        """The place and label of two to five round numbers."""
        rough = (self.high - self.low) / 5
        power = math.floor(math.log10(rough))
        step = next(k * 10.0**power for k in (1, 2, 5, 10) if k * 10.0**power > rough)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        values = [step * multiple for multiple in range(first, last + 1)]
        style = "z,.12g" if -5 <= power <= 5 else "z.12g"
        return [(self.at(value), format(value, style)) for value in values]
