"""The short form, for a pull-request comment or a run's description."""

import re
from bisect import bisect_left

from ..gate.verdict import Verdict
from .records import Board
from .standings import (
    TEST_HEADER,
    bar,
    challenger_rows,
    leaders,
    score_header,
    score_rows,
    served_note,
)
from .text import SYNTHETIC, one_line, shorten, subject

# MLflow holds 5,000 characters in a description; the rest is left for the caller's links.
LIMIT = 4800
_MOST_ROWS = 40

# Inline markup, an underscore unless it is inside a word, and what opens a list or a rule.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= |$)")
# Mentions, references, emoji and bare addresses are found after entities are decoded, so only
# an invisible character in their midst stops them.
_LINK_START = re.compile(r"[@#]|:(?=\S)|www(?=\.)", re.IGNORECASE)


def escape_markdown(text: object) -> str:
    """One line that renders as the text itself, in a paragraph or a table cell."""
    unlinked = _LINK_START.sub("\\g<0>\u200b", one_line(text))
    # Entities, because renderers disagree on which characters a backslash escapes.
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", unlinked)


def render_markdown(board: Board, verdict: Verdict | None) -> str:
    """The verdict, the leaderboard and the tests, with as many rows as fit under LIMIT."""
    opening = []
    if verdict:
        headline = verdict.headline or verdict.outcome.capitalize()
        opening.append(f"**{headline}.** {_fit(' '.join(verdict.notes), 2800)}")
    if board.synthetic:
        opening.append(f"> {SYNTHETIC}")
    opening.append(_fit(f"{board.model}: {subject(board)}", 400))
    tests = challenger_rows(board, verdict) if verdict else []

    for count in range(_MOST_ROWS, -1, -1):
        entries = leaders(board, count, keep=verdict.challenger if verdict else None)
        parts = opening + _table(
            score_header(board), score_rows(board, entries), len(board.entries)
        )
        parts += filter(None, [served_note(board, verdict)])
        if verdict and tests:
            parts += [*_table(TEST_HEADER, tests[: max(count, 1)], len(tests)), bar(verdict)]
        text = "\n\n".join(parts) + "\n"
        if len(text) < LIMIT:
            break
    return text


def _fit(text: str, limit: int) -> str:
    """The text escaped, and shortened if the result would pass `limit` characters."""
    if len(escaped := escape_markdown(text)) <= limit:
        return escaped

    def overflows(length: int) -> bool:
        return len(escape_markdown(shorten(text, length))) > limit

    return escape_markdown(shorten(text, bisect_left(range(1, limit + 1), True, key=overflows)))


def _table(header: list[str], rows: list[list[str]], total: int) -> list[str]:
    """Rows of a name, a role or outcome, and numbers; then a note if some of `total` are cut."""
    lines = [header, [":--"] * 2 + ["--:"] * (len(header) - 2)]
    lines += [
        [_fit(name, 100), *(cell.replace("<", "&lt;") for cell in rest)] for name, *rest in rows
    ]
    # MLflow draws cells with no padding, so each brings a space of its own.
    joints = [" | " if place == 1 else " | &emsp;" for place in range(len(lines))]
    table = "\n".join(
        f"| {joint.join(cells)} |" for joint, cells in zip(joints, lines, strict=True)
    )
    return [table] if len(rows) == total else [table, f"Showing {len(rows)} of {total}."]
