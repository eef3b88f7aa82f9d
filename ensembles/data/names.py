"""Matching the column names that a user types to those in a table."""

import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from ..errors import UserError, suggest


def fold(text: str) -> str:
    """The text without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def match(names: Iterable[str], columns: Collection[str]) -> dict[str, str]:
    """For each name, the column with exactly that name, else the only one spelled like it."""
    exact, alike = set(columns), defaultdict(list)
    for column in columns:
        alike[fold(column)].append(column)
    found = {name: [name] if name in exact else alike[fold(name)] for name in names}
    return {name: options[0] for name, options in found.items() if len(options) == 1}


def find(name: str, columns: Collection[str]) -> str | None:
    """The column that one name matches. For many names, `match` is much faster."""
    return name if name in columns else match([name], columns).get(name)


def find_all(names: Iterable[str], columns: Collection[str]) -> list[str]:
    """The columns for those of the names that have one."""
    return list(match(names, columns).values())


def resolve(name: str, columns: Collection[str], role: str, table: str = "the table") -> str:
    """The column that a name matches, or an error that suggests the nearest."""
    column = find(name, columns)
    if column is None:
        raise UserError(
            f"There is no column {name!r} ({role}) in {table}. {suggest(name, columns)}"
        )
    return column


def rejoined(pieces: list[str], columns: Collection[str]) -> list[str]:
    """The names in a list that was cut at commas, though a column's own name may hold some."""
    cut = {tuple(map(fold, column.split(","))): column for column in columns if "," in column}
    names, rest = [], list(pieces)
    while rest:
        runs = [run for run in cut if run == tuple(map(fold, rest[: len(run)]))]
        run = max(runs, key=len, default=())
        # Pieces that are all columns themselves mean those columns.
        whole = not all(find(piece, columns) for piece in rest[: len(run)])
        names.append(cut[run] if whole else rest[0])
        del rest[: len(run) if whole else 1]
    return names


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(str(name)[:60]) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def option(flag: str, names: Iterable[str]) -> str:
    """An option that takes a list of columns, such as --drop, ready to paste into a shell."""
    quoted = (
        '"' + name.replace('"', '""') + '"' if {*name} & {*',"\n'} else name for name in names
    )
    return f"{flag} {shlex.quote(','.join(quoted))}"
