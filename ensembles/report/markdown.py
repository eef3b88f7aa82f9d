"""The short form, for a pull-request comment or a run's description."""

import re
from bisect import bisect_left

from ..gate.verdict import Verdict
from .records import Board
from .standings import SCORE_HEADER, TEST_HEADER, TEST_NOTE, challenger_rows, leaders, score_rows
from .text import SYNTHETIC, design_label, metric_label, one_line, shorten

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
    opening = [f"### {_fit(board.model, 200)}"]
    if board.synthetic:
        opening.append(f"> {SYNTHETIC}")
    if verdict:
        opening.append(f"**{verdict.outcome.capitalize()}.** {_fit(verdict.reason, 2800)}")
    opening.append(_fit(f"Tested on {metric_label(board)}; {design_label(board)}.", 200))
    tests = challenger_rows(board, verdict) if verdict else []

    for count in range(_MOST_ROWS, -1, -1):
        entries = leaders(board, count, keep=verdict.challenger if verdict else None)
        parts = opening + _table(SCORE_HEADER, score_rows(board, entries), len(board.entries))
        if tests:
            parts += [*_table(TEST_HEADER, tests[: max(count, 1)], len(tests)), TEST_NOTE]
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
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return [table] if len(rows) == total else [table, f"Showing {len(rows)} of {total}."]
