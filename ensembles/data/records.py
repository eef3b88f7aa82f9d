"""Reading the sources that give one Python record at a time: JSON Lines and SQL queries."""

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from ..errors import UserError
from .locations import Query, expanded, is_url, safe_cause, short_name, storable
from .plain_types import to_arrow

if TYPE_CHECKING:
    from sqlalchemy import Engine

# Only holds the rows of a batch without columns. It is pandas' name for an index to be dropped.
_NO_COLUMN = "__index_level_0__"
_BATCH_BYTES = 2**22
_BATCH_ROWS = 10_000
_CONNECT_SECONDS = 15


def read_json_lines(path: Path, name: str) -> Iterator[pa.Table]:
    """The file's objects in batches, each with the keys and types that it has itself."""
    number = 0
    with path.open("rb") as file:
        while lines := file.readlines(_BATCH_BYTES):
            rows = [_object(x, name, n) for n, x in enumerate(lines, number + 1) if x.strip()]
            number += len(lines)
            keys = list(dict.fromkeys(key for row in rows for key in row)) or [_NO_COLUMN]
            yield _table(keys, [[row.get(key) for row in rows] for key in keys])


def _object(line: bytes, name: str, number: int) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except ValueError as error:
        row = error
    if not isinstance(row, dict):
        raise UserError(
            f"{name}, line {number}: {line.decode(errors='replace').strip()[:60]!r} is not a JSON "
            'object. Write one row a line, in UTF-8, as in {"size": 3, "city": "Oslo"}.'
        )
    return row


def read_query(query: Query) -> Iterator[pa.Table]:
    """The query's rows in batches, from one execution that is never committed."""
    try:
        with _engine(query.database).connect() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("PRAGMA query_only = ON")
            # Sent as it is written: % and :name are no placeholders.
            result = connection.execution_options(
                stream_results=True, no_parameters=True, postgresql_readonly=True
            ).exec_driver_sql(query.sql)
            names = list(result.keys())
            if repeated := [name for name in names if names.count(name) > 1]:
                raise UserError(f"The query selects {repeated[0]!r} twice. Rename one with AS.")
            yield _table(names, [[] for _ in names])
            for rows in result.partitions(_BATCH_ROWS):
                yield _table(names, [_without_decimals(c) for c in zip(*rows, strict=True)])
    except UserError:
        raise
    except Exception as error:  # Each driver has its own error types.
        cause = safe_cause(getattr(error, "orig", None) or error, query.database)
        advice = "Install that driver" if isinstance(error, ImportError) else "Check both"
        # Not chained, because the original message may hold credentials.
        raise UserError(
            f"The query on {storable(query.database)} failed ({cause}). {advice}."
        ) from None


def _engine(location: str) -> "Engine":
    import sqlalchemy  # Slow to import, and most tables are files.

    address = expanded(location)
    url = sqlalchemy.make_url(address if is_url(address) else f"sqlite:///{address}")
    backend = url.get_backend_name()
    # SQLite would create the file.
    if backend == "sqlite" and not url.query and not Path(url.database or "").is_file():
        raise UserError(
            f"There is no database {short_name(location).partition('=')[0]!r}. A query needs an "
            "SQLite file, or a URL such as postgresql://HOST/DATABASE."
        )
    if "@" in (url.host or ""):
        raise UserError(f"The password in {storable(location)} holds an @. Write it as %40.")
    if url.drivername in ("postgres", "postgresql"):
        driver = "psycopg" if find_spec("psycopg") else "psycopg2"
        url = url.set(drivername=f"postgresql+{driver}")
    if url.drivername.startswith(("postgresql+psycopg", "mysql", "mariadb")):
        url = url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query})
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)


def _without_decimals(values: Sequence[Any]) -> Sequence[Any]:
    """A column's values, with those of SQL's NUMERIC type as ints or floats."""
    if not isinstance(next((value for value in values if value is not None), None), Decimal):
        return values
    return [v if v is None else int(v) if v.as_tuple().exponent == 0 else float(v) for v in values]


def _table(names: list[str], columns: Sequence[Sequence[Any]]) -> pa.Table:
    return pa.table([to_arrow(pd.Series(values, dtype=object)) for values in columns], names)
