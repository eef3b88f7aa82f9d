"""Numbers and users' text, worded the same way in every output."""

import math
import re
import shlex

from .records import Board

MISSING = "–"
SYNTHETIC = "Synthetic data: these figures say nothing about real data."

# Control codes, lone surrogates, and the marks that reverse the text that follows them.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text with everything that could steer a terminal spelled out. Line breaks stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def one_line(text: object) -> str:
    return printable(" ".join(str(text).split()))


def shorten(text: object, limit: int) -> str:
    """One line, cut in the middle because similar names tend to differ at either end."""
    line = one_line(text)
    if len(line) <= limit:
        return line
    tail = limit // 3
    return f"{line[: limit - tail - 1]}…{line[len(line) - tail :]}"


def command(verb: str, name: str, *options: object) -> str:
    """A command for the registered model `name`, quoted so that it pastes into a shell."""
    return f"`{shlex.join(['ensembles', verb, '--name', name, *map(str, options)])}`"


def finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def number(value: float | None, like: float | None = None, sign: str = "") -> str:
    """Four significant digits, or as many decimals as `like` gets so that a column lines up."""
    if value is None or math.isnan(value):
        return MISSING
    if math.isinf(value):
        return f"{value:{sign}}".replace("inf", "∞")
    scale = like if like and finite(like) else value or 1
    decimals = max(0, 3 - math.floor(math.log10(abs(scale))))
    if decimals > 7 or abs(value) >= 1e9 or (value and not round(value, decimals)):
        return f"{value:{sign}z.3g}"
    return f"{value:{sign}z,.{decimals}f}"


def statistic(value: float | None) -> str:
    return f"{value:z.2f}" if value is not None and abs(value) < 1000 else number(value)


def p_value(value: float | None) -> str:
    if value is None or not finite(value):
        return MISSING
    # Four decimals, so that a p just either side of 0.05 does not read as 0.05.
    return "<0.0001" if value < 0.0001 else f"{value:.4f}"


def interval(bounds: tuple[float, float] | None, like: float | None = None) -> str:
    if bounds is None or not any(map(finite, bounds)):
        return MISSING
    return " to ".join(number(bound, like, "+") for bound in bounds)


def seconds(value: float | None) -> str:
    if value is None or not finite(value):
        return MISSING
    if value >= 1:
        return f"{value:,.1f} s"
    return f"{value * 1000:.{0 if value >= 0.01 else 2}f} ms"


def size(count: int | None) -> str:
    if count is None:
        return MISSING
    return f"{count / 1e3:.1f} kB" if count < 1e6 else f"{count / 1e6:,.1f} MB"


def metric_label(board: Board) -> str:
    return f"{board.metric} ({'higher' if board.higher_is_better else 'lower'} is better)"


def subject(board: Board) -> str:
    """What was predicted and tested, on what, and when."""
    target = f"Predicts {board.target}. " if board.target else ""
    date = f" on {board.date}" if board.date else ""
    return f"{target}Scored by {metric_label(board)}{date}; {design_label(board)}."


def design_label(board: Board) -> str:
    return f"{board.rows:,} rows, {board.design}"
