"""The sentences that explain a verdict, and the rounded figures that they quote."""

import math

import numpy as np

from .verdict import Verdict

_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine")
_ORDINALS = ("second", "third", "fourth", "fifth", "sixth", "seventh")
# Past this, an estimate of the rows needed only says that the gain is next to nothing.
_COUNTLESS_ROWS = 10_000_000


def explained(verdict: Verdict, opponent: str, equivalence: float | None = None) -> Verdict:
    """The verdict with its notes: the finding, the bound that decides, and what was allowed for."""
    if verdict.gain == 0 and verdict.bounds == (0, 0):
        return verdict.adding(
            f"{verdict.challenger} and {opponent} have identical {verdict.metric} scores."
        )
    notes = _finding(verdict, opponent, equivalence)
    quotes_lower_bound = verdict.passed or (verdict.outcome == "inconclusive" and _leads(verdict))
    if verdict.allowed_for and quotes_lower_bound:
        notes.append(f"That allows for {' and '.join(verdict.allowed_for)}.")
    if verdict.rows_needed and verdict.rows_needed >= _COUNTLESS_ROWS:
        notes.append("It would take many millions of rows to settle so small a difference.")
    elif verdict.rows_needed:
        notes.append(f"About {verdict.rows_needed:,} more rows would settle it.")
    return verdict.adding(*notes)


def allowances(challengers: int, attempt: int) -> list[str]:
    """The other tries that a test allowed for, as phrases such as "the best of four"."""
    count = dict(enumerate(_COUNTS, 2)).get(challengers, challengers)
    ordinal = dict(enumerate(_ORDINALS, 2)).get(attempt)
    phrases = [f"the best of {count}"] if challengers > 1 else []
    if attempt > 1:
        phrases.append(f"a {ordinal} attempt" if ordinal else f"{attempt} attempts")
    return phrases


def percent(gain: float, score: float) -> float:
    """The gain in percent of the opponent's score. NaN if that is near 0, as a constant's R² is."""
    return 100 * gain / abs(score) if abs(gain) < 10 * abs(score) else math.nan


def roughly(rows: float) -> int:
    """A number of rows, rounded up to two significant digits and to at least 10."""
    step = 10 ** max(1, int(math.log10(max(rows, 1))) - 1)
    return max(1, math.ceil(rows / step)) * step


def _finding(verdict: Verdict, opponent: str, equivalence: float | None) -> list[str]:
    name, (low, high), margin = verdict.challenger, verdict.bounds, verdict.margin
    share = "" if math.isnan(verdict.gain_percent) else f" ({_size(verdict.gain_percent, 2)}%)"
    amount = f"{_size(verdict.gain)} in {verdict.metric}{share}"
    standing = f"It is {'behind' if verdict.gain < 0 else 'ahead'} by {amount}."
    level = f"At the {verdict.alpha:g} level"
    if verdict.outcome == "better":
        bar = f", above the margin of {margin:g}" if margin > 0 else ""
        return [
            f"{name} beat {opponent} by {amount}.",
            f"{level}, the gain is at least {_size(low)}{bar}.",
        ]
    if verdict.outcome == "worse":
        return [
            f"{name} lost to {opponent} by {amount}.",
            f"{level}, it is behind by at least {_size(high)}.",
        ]
    if verdict.outcome == "equivalent" and not verdict.passed:
        return [f"{level}, {name} is within {equivalence:g} of {opponent}.", standing]
    if margin < 0:
        claim = "is" if verdict.passed else "was not shown to be"
        claim += f" at most {-margin:g} worse than {opponent}"
    else:
        claim = f"was not shown to beat {opponent}"
        claim += f" by more than {margin:g}" if margin else ""
    if math.isnan(low):
        return [f"{name} {claim}.", standing]
    bound = low if _leads(verdict) else high
    side = "behind" if bound < 0 else "ahead"
    # A bound on the gain's own side of 0 is still short of a margin.
    least = "as little as " if 0 <= bound <= verdict.gain or verdict.gain <= bound < 0 else ""
    return [f"{name} {claim}.", standing, f"{level}, it could be {side} by {least}{_size(bound)}."]


def _leads(verdict: Verdict) -> bool:
    """Whether the lower bound is the one to quote, since the challenger is nearer to passing."""
    return verdict.gain >= min(verdict.margin, 0)


def _size(value: float, digits: int = 3) -> str:
    """A figure without its sign, and without an exponent where it can do without."""
    value = abs(value)
    if not 1e-6 <= value < 1e12:
        return f"{value:.{digits}g}"
    if value >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")
