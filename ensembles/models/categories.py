"""Matching a request's cells to the categories of a training column.

On the way to a model, readers turn `1.10` into 1.1, `TRUE` into True and `NA` into a gap, depending
on the other rows of the batch. Every such form must reach the category that it was.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .cells import text_of
from .spelling import LOST_WORDS, Spelling, Unreadable
from .text import is_free_text

MAX_CATEGORIES = 100_000
_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_RETYPED = rf"\s*(?:{_NUMBER}|true|false)\s*"
# The digits of a number that survive in a float.
_DIGITS = 15


@dataclass(frozen=True)
class Categories:
    """The values of one training column of text, or of anything else that is not measured."""

    # Each value, commonest first. Free text, and a column with too many, list only words like NA.
    known: dict[Any, Any]
    complete: bool
    by_meaning: dict[str, list[Any]]
    # The meanings of the cells that stand for a missing value.
    missing: frozenset[str]
    # What a gap is read as: the column's one word like NA, if it had no gaps, or else None.
    gap: str | None
    # Whether a reader would make numbers or booleans of some values, and lose some in doing so.
    retyped: bool
    damaged: bool

    @classmethod
    def of(cls, column: pd.Series, spelling: Spelling) -> "Categories":
        values = column.value_counts().index.tolist()
        text = pd.Index([value for value in values if isinstance(value, str)], dtype="str")
        words = text[text.isin(LOST_WORDS)].tolist()
        free = is_free_text(column)
        complete = len(values) <= MAX_CATEGORIES and not free
        known = values if complete else words
        by_meaning = defaultdict(list)
        for value in known:
            by_meaning[meaning(value)].append(value)
        retyped = text[text.str.fullmatch(_RETYPED, case=False)]
        long = (retyped.str.count("[0-9]") > _DIGITS).any()
        alike = complete and len({*map(meaning, retyped)}) < len(retyped)
        return cls(
            {value: value for value in known},
            complete,
            dict(by_meaning),
            frozenset(map(meaning, spelling.gaps)),
            words[0] if len(words) == 1 and not column.hasnans else None,
            len(retyped) > 0,
            bool(len(retyped) and not free and (long or alike or not complete)),
        )

    def match(self, cell: Any) -> Any:
        """The training value that a cell stands for; else None for a gap, or the cell's text.

        >>> plans = Categories.of(pd.Series(["1.10", "yes", "007"]), Spelling("text"))
        >>> [plans.match(cell) for cell in (1.1, " Yes", 7.0, "#N/A", 8.0)]
        ['1.10', 'yes', '007', None, '8']
        """
        if cell in self.known:
            return self.known[cell]
        text = text_of(cell).replace("\u00a0", " ")
        if isinstance(cell, str) and text in self.known:
            return text
        alike = self.by_meaning.get(key := meaning(text), [])
        if len(alike) == 1:
            return alike[0]
        if alike and not isinstance(cell, str):
            raise Unreadable(cell, f"could be {alike[0]!r} or {alike[1]!r}. Send it as text.")
        if text in LOST_WORDS or key in self.missing:
            return self.gap
        # Free text reaches a model as it was written.
        return cell if isinstance(cell, str) and not self.complete else text

    def unseen(self, values: Iterable[Any]) -> list[Any]:
        """Those of the matched values that training lacked. Free text has none."""
        absent = (value for value in values if value is not None and value not in self.known)
        return list(absent) if self.complete else []


def meaning(cell: Any) -> str:
    """What is left of a cell without its case, its spacing, or the way it writes a number."""
    text = " ".join(unicodedata.normalize("NFKC", text_of(cell)).casefold().split())
    if not _IS_NUMBER(text):
        return text
    if text.isdigit() and len(text) > _DIGITS:
        return text.lstrip("0")
    return f"{float(text) + 0.0:.{_DIGITS}g}"
