"""The rule that a challenger must meet, and the record of how it fared."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, get_args

from ..errors import UserError, suggest
from .ttest import check_alpha

Outcome = Literal["better", "worse", "equivalent", "inconclusive", "blocked"]
Comparison = Literal["refit", "unseen_rows", "non_inferiority", "refresh", "later_rows", "none"]
Correction = Literal["max_t", "holm"]


@dataclass(frozen=True)
class Rule:
    """`margin` is the minimum gain; a gain shown to lie within ±`equivalence` is equivalent."""

    alpha: float = 0.05
    margin: float = 0.0
    equivalence: float | None = None
    correction: Correction = "max_t"

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        if not 0 <= self.margin < math.inf:
            raise UserError(f"The margin is {self.margin}. Give a minimum gain of 0 or more.")
        if self.equivalence is not None and not 0 < self.equivalence < math.inf:
            raise UserError(f"The equivalence margin is {self.equivalence}. Give one above 0.")
        if self.correction not in get_args(Correction):
            hint = suggest(self.correction, get_args(Correction))
            raise UserError(f"Unknown correction {self.correction!r}. {hint}")


DEFAULT_RULE = Rule()


@dataclass(frozen=True)
class ChallengerTest:
    """One challenger's row in the table of tests."""

    name: str
    gain: float
    interval: tuple[float, float]
    t: float
    p: float
    p_two_sided: float
    p_adjusted: float
    outcome: Outcome


@dataclass(frozen=True)
class Verdict:
    """The decision on `challenger`. `passed` says that the statistics allow its promotion."""

    outcome: Outcome
    challenger: str | None = None
    gain: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    t: float = math.nan
    p: float = math.nan
    p_adjusted: float = math.nan
    detectable: float = math.nan
    # What happened to the registry, such as "Promoted" or "Held". Empty where none was involved.
    headline: str = ""
    # Whole sentences, which `reason` joins.
    notes: list[str] = field(default_factory=list)
    comparison: Comparison = "none"
    passed: bool = False
    attempt: int = 1
    promoted_version: int | None = None
    repeated: bool = False
    tests: list[ChallengerTest] = field(default_factory=list)

    @classmethod
    def blocked(cls, reason: str, challenger: str | None = None) -> "Verdict":
        return cls("blocked", challenger, notes=[reason])

    @property
    def reason(self) -> str:
        """What happened and why, in a few sentences."""
        return " ".join([f"{self.headline}."] * bool(self.headline) + self.notes)

    def adding(self, *notes: str) -> "Verdict":
        """A copy with more sentences at the end."""
        return replace(self, notes=[*self.notes, *notes])

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON: NaN and infinities become None."""
        return _to_json({**asdict(self), "reason": self.reason})

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Verdict":
        """The inverse of `to_dict`, with NaN for each missing figure. Skips unknown keys."""
        tests = [_from_json(ChallengerTest, row) for row in record.get("tests", [])]
        notes = record.get("notes") or [record["reason"]]
        return _from_json(cls, {**record, "notes": notes, "tests": tests})


def _to_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _from_json(kind: type, record: Mapping[str, Any]) -> Any:
    def number(value: float | None) -> float:
        return math.nan if value is None else value

    values = {}
    for item in fields(kind):
        if item.name in record:
            value = record[item.name]
            if item.name == "interval":
                value = tuple(map(number, value))
            values[item.name] = number(value) if item.type is float else value
    return kind(**values)
