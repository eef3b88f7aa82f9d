"""Matching the column names that a user types to those in a table."""

import unicodedata
from collections.abc import Collection, Iterable

from ..errors import UserError, suggest


def fold(text: str) -> str:
    """The text without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def find(name: str, columns: Collection[str]) -> str | None:
    """The column with exactly this name, else the only one that is spelled like it."""
    if name in columns:
        return name
    alike = [column for column in columns if fold(column) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def find_all(names: Iterable[str], columns: Collection[str]) -> list[str]:
    """The columns for those of the names that have one."""
    return [column for name in names if (column := find(name, columns)) is not None]


def resolve(name: str, columns: Collection[str], role: str, table: str = "the table") -> str:
    column = find(name, columns)
    if column is None:
        raise UserError(
            f"There is no column {name!r} ({role}) in {table}. {suggest(name, columns)}"
        )
    return column


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(str(name)[:60]) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
