"""Where a table is: a path, a folder, a glob, a URL, or an environment variable that holds one.

A location may hold credentials, so it is stored and shown only as `storable` or `short_name`.
Nothing here imports pandas, so that a bad option fails at once.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar
from urllib.parse import unquote

from ..errors import UserError
from .credentials import HIDDEN, hide, masked, redact, split_parameters

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip")
VARIABLE = re.compile(r"\$\{(\w+)\}|^\$([A-Za-z_]\w*)(?=/|$)")
_URL = re.compile(r"\s*[A-Za-z][\w+.:-]+://")
_DATABASE = re.compile(r"(\w+\+\w+|postgres(ql)?|mysql|mariadb|mssql|oracle|sqlite|duckdb)://")
_RELATIVE_SQLITE = re.compile(r"(sqlite[+\w]*:///)(?![/$]|file:|:memory:)(.+)")
_SQLITE = (".db", ".sqlite", ".sqlite3")
Table = TypeVar("Table")


@dataclass(frozen=True, repr=False)
class Query:
    """The table that an SQL statement selects from the database at a location."""

    database: str
    sql: str


def with_query(location: Table, sql: str | None) -> Table | Query:
    """The source to read: the query on the location if there is one, or else the location."""
    return Query(str(location), sql) if sql else location


def is_url(location: str) -> bool:
    return bool(_URL.match(location))


def is_database(location: str) -> bool:
    """Whether the location, or the variable that it names, is a database URL or an SQLite file."""
    address = expanded(location)
    return bool(_DATABASE.match(address) or (not is_url(address) and address.endswith(_SQLITE)))


def is_relative(location: str) -> bool:
    """Whether the location is a path that starts from some folder."""
    path = local_path(location)
    return path is not None and not path.is_absolute()


def local_path(source: object) -> Path | None:
    """The path or glob that a source is, or None for a URL, a variable, a query or a DataFrame."""
    if not isinstance(source, str | os.PathLike):
        return None
    location = os.fspath(source).removeprefix("file://")
    return None if is_url(location) or VARIABLE.match(location) else Path(location).expanduser()


def absolute(location: str, base: str | os.PathLike[str] = "") -> str:
    """The location as it can be found from any folder. A relative one starts from `base`."""
    if sqlite := _RELATIVE_SQLITE.fullmatch(location):
        return f"{sqlite[1]}{Path(base, sqlite[2]).absolute()}"
    path = local_path(location)
    return location if path is None else str(Path(base, path).absolute())


def relative(location: str, folder: str | os.PathLike[str]) -> str:
    """The location as a study in `folder` should name it."""
    path = local_path(location)
    return storable(location) if path is None else os.path.relpath(path, folder)


def inside(folder: str, location: str) -> str:
    """The location, taken from a local or remote `folder` if it is relative."""
    if local_path(folder):
        return absolute(location, absolute(folder))
    return f"{folder.rstrip('/')}/{location}" if is_relative(location) else location


def storable(location: str) -> str:
    """The location with *** in place of its credentials: safe to store and to print."""
    return location if local_path(location) else masked(location)


def short_name(location: str) -> str:
    """What to call the table: the name of its file, folder, database or variable."""
    address = storable(location)
    if is_url(address):
        address = re.sub(r"^.*?://([^/]*@)?", "", split_parameters(address)[0].split("::")[-1])
        address = unquote(address)
    parts = PurePosixPath(address).parts or (".",)
    # A pattern such as *.parquet says little without its folder.
    fixed = next((n for n, part in enumerate(parts) if "*" in part), len(parts))
    return "/".join(parts[max(fixed - 1, 0) :]) if parts[-1].startswith("*") else parts[-1]


def stem(location: str) -> str:
    """The short name without the suffixes of its format and compression."""
    name = PurePosixPath(short_name(location).split("/")[0])
    return (PurePosixPath(name.stem) if name.suffix.lower() in COMPRESSED else name).stem


def expanded(location: str) -> str:
    """The location to open, with its variables filled in. It must never be stored or shown."""

    def value(variable: re.Match[str]) -> str:
        name = variable[1] or variable[2]
        if not os.environ.get(name):
            raise UserError(f"The table's location needs the environment variable {name}. Set it.")
        return os.environ[name]

    if is_url(location) and re.search(rf"[/=?&]{re.escape(HIDDEN)}([@&;]|$)", location):
        raise UserError(
            f"{storable(location)} was stored without its credentials. Give it again with --data "
            "(or --test), or keep it in an environment variable and pass --data '$NAME'."
        )
    return VARIABLE.sub(value, location)


def safe_cause(error: Exception, location: str) -> str:
    """The first line of a library's error about a location, without the location's secrets."""
    address = expanded(location)
    values = [expanded(variable[0]) for variable in VARIABLE.finditer(location)]
    hidden = set(split_parameters(address)[1]) - set(split_parameters(storable(address))[1])
    secrets = [*values, *sorted(hidden), *(pair.partition("=")[2] for pair in sorted(hidden))]
    cause = redact(hide(str(error).replace(address, storable(location)), *secrets), address)
    return cause.strip().partition("\n")[0].rstrip(". ") or type(error).__name__
