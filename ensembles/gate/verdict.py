"""The rule that a challenger must meet, and the record of how it fared."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

Outcome = Literal["better", "worse", "equivalent", "inconclusive", "blocked"]
Comparison = Literal["refit", "unseen_rows", "non_inferiority", "refresh", "later_rows", "none"]
UNKNOWN = (math.nan, math.nan)


@dataclass(frozen=True)
class Rule:
    """What a challenger must show: a gain above `margin`, at the level `alpha`.

    A gain shown to lie within ±`equivalence` is equivalent. The study's schema checks the values.
    """

    alpha: float = 0.05
    margin: float = 0.0
    equivalence: float | None = None
    correction: Literal["max_t", "holm"] = "max_t"


DEFAULT_RULE = Rule()


@dataclass(frozen=True)
class ChallengerTest:
    """One challenger's test against the champion. The fields mean what they do in `Verdict`."""

    name: str
    gain: float
    interval: tuple[float, float]
    t: float
    p: float
    p_two_sided: float
    p_adjusted: float
    outcome: Outcome
    bounds: tuple[float, float] = UNKNOWN
    gain_percent: float = math.nan


@dataclass(frozen=True)
class Verdict:
    """The decision on a challenger, with the figures and the sentences behind it.

    A figure that does not apply is NaN.

    Attributes
    ----------
    outcome : {"better", "worse", "equivalent", "inconclusive", "blocked"}
        What the test showed. `blocked` means that no fair test was possible, or that a
        safeguard objected.
    challenger : str or None
        The winner, or else the challenger with the largest gain.
    metric : str
        The tested metric.
    champion_score : float
        The champion's score on the tested rows, in the metric's units.
    gain, gain_percent : float
        The challenger's lead, in the metric's units and in percent of the champion's score.
        Positive is better.
    interval : (float, float)
        The gain's two-sided 95% interval, with no allowance for other tries.
    bounds : (float, float)
        The bounds that decide. The challenger passes if the first is above `margin`, and is
        worse if the second is below 0.
    alpha, margin : float
        The level of the test, and the gain that had to be exceeded.
    t, p : float
        The textbook test, one-sided. On folds it is `corrected_ttest` of the fold scores.
    p_adjusted : float
        The p that decides. It is at most `alpha` exactly when the lower bound clears `margin`.
    allowed_for : list of str
        The other tries that lowered that bound, such as "the best of four".
    detectable : float
        The smallest true gain that would have passed four times in five.
    rows_needed : int or None
        Roughly how many more rows would settle an inconclusive verdict, if the gain holds.
    headline : str
        What happened in the registry, such as "Promoted" or "Held". Empty if there is none.
    notes : list of str
        Whole sentences, which `reason` joins.
    comparison : str
        What was compared: `refit`, `unseen_rows`, `non_inferiority`, `refresh`, `later_rows` or
        `none`.
    passed : bool
        Whether the challenger may be promoted.
    attempt : int
        Which try this is at this champion on these rows.
    promoted_version : int or None
        The version that this call made champion.
    repeated : bool
        Whether this is the recorded verdict on an input that was judged before.
    tests : list of ChallengerTest
        The same figures for every challenger.

    Examples
    --------
    >>> verdict = Verdict.blocked("No row is new to both models.", "forest")
    >>> verdict.passed, verdict.reason
    (False, 'No row is new to both models.')
    >>> Verdict.from_dict(verdict.to_dict()).outcome
    'blocked'
    """

    outcome: Outcome
    challenger: str | None = None
    gain: float = math.nan
    interval: tuple[float, float] = UNKNOWN
    t: float = math.nan
    p: float = math.nan
    p_adjusted: float = math.nan
    detectable: float = math.nan
    headline: str = ""
    notes: list[str] = field(default_factory=list)
    comparison: Comparison = "none"
    passed: bool = False
    attempt: int = 1
    promoted_version: int | None = None
    repeated: bool = False
    tests: list[ChallengerTest] = field(default_factory=list)
    metric: str = ""
    champion_score: float = math.nan
    gain_percent: float = math.nan
    bounds: tuple[float, float] = UNKNOWN
    alpha: float = math.nan
    margin: float = math.nan
    allowed_for: list[str] = field(default_factory=list)
    rows_needed: int | None = None

    @classmethod
    def blocked(cls, reason: str, challenger: str | None = None) -> "Verdict":
        """A verdict that no fair test was possible, for a reason given as a whole sentence."""
        return cls("blocked", challenger, notes=[reason])

    @property
    def reason(self) -> str:
        """What happened and why, in a few sentences."""
        return " ".join([f"{self.headline}."] * bool(self.headline) + self.notes)

    def adding(self, *notes: str) -> "Verdict":
        """A copy with more sentences at the end."""
        return replace(self, notes=[*self.notes, *notes])

    def to_dict(self) -> dict[str, Any]:
        """The verdict as strict JSON, in which NaN and infinities are None."""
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
            if item.name in ("interval", "bounds"):
                value = tuple(map(number, value))
            values[item.name] = number(value) if item.type is float else value
    return kind(**values)
