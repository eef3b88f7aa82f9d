"""Reading one or many Parquet or Feather files as one table."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from ..errors import UserError
from . import limits
from .cells import Cells
from .chunks import chunk_rows, in_chunks
from .fetching import PARQUET, Fetched, Part, partition_of
from .header import name_columns
from .names import listed
from .plain_types import as_type, common_type

_BATCH_ROWS = 10_000
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def read_columnar(table: Fetched) -> Iterator[Cells]:
    """The files' rows in chunks. A column that a file lacks is empty in that file's rows."""
    schema = _common_schema(table)
    limits.check_shape(table.name, 0, len(schema))
    names = name_columns(schema.names, table.name)
    first_rows: dict[str, int] = {}

    def pieces() -> Iterator[pa.Table]:
        yield schema.empty_table()
        rows = 0
        for part in table.parts:
            first_rows.setdefault(part.name, rows)
            for piece in _pieces(part, schema):
                rows += len(piece)
                yield piece

    def place(start: int, row: int) -> str:
        if files == 1:
            return f"row {start + row + 1}"
        name = list(first_rows)[bisect_right(list(first_rows.values()), start + row) - 1]
        return f"row {start + row - first_rows[name] + 1} of {name}"

    files, start = len({part.name for part in table.parts}), 0
    form = {"format": f"{files:,} {table.format} files" if files > 1 else table.format}
    for chunk in in_chunks(pieces()):
        columns = dict(zip(names, chunk.columns, strict=True))
        yield Cells(table.name, columns, partial(place, start), form)
        start += len(chunk)


def _common_schema(table: Fetched) -> pa.Schema:
    types: dict[str, dict[pa.DataType, None]] = defaultdict(dict)
    columns_of: dict[str, set[str]] = defaultdict(set)
    for part in table.parts:
        stored = _stored_schema(part)
        name_columns(stored.names, part.name)
        indexes = _indexes(stored)
        own = {name: pa.int64() for name, index in indexes.items() if isinstance(index, dict)}
        own |= dict(zip(stored.names, stored.types, strict=True))
        for name, value in partition_of(part.name).items():
            own.setdefault(name, pa.scalar(_partition_value(value)).type)
        for name in (*indexes, *own):
            if name in own and not _UNNAMED_INDEX.fullmatch(name):
                types[name][own[name]] = None
                columns_of[part.name].add(name)
    for name, columns in columns_of.items():
        if 2 * len(columns) <= len(types):
            raise UserError(
                f"The files of {table.name} are different tables: {name} lacks "
                f"{listed([column for column in types if column not in columns], 3)}. Name one "
                "file, or a pattern that matches the files of one table."
            )
    return pa.schema({name: common_type(kinds) for name, kinds in types.items()})


def _stored_schema(part: Part) -> pa.Schema:
    with pa.OSFile(str(part.path)) as file:
        try:
            if part.format == PARQUET:
                return parquet.read_schema(file)
            return pa.ipc.open_file(file).schema
        except pa.ArrowException as error:
            raise UserError(f"{part.name} cannot be read ({error}). Save it again.") from error


def _indexes(stored: pa.Schema) -> dict[str, str | dict]:
    """The named indexes of a saved DataFrame. pandas stores a range as its start and step."""
    indexes = (stored.pandas_metadata or {}).get("index_columns", [])
    named = {index["name"] if isinstance(index, dict) else index: index for index in indexes}
    return {str(name): index for name, index in named.items() if name}


def _partition_value(value: str | None) -> int | str | None:
    return int(value) if value and re.fullmatch(r"0|-?[1-9]\d{0,17}", value) else value


def _pieces(part: Part, schema: pa.Schema) -> Iterator[pa.Table]:
    """The file's rows, with the columns and types of the whole table."""
    partition, start = partition_of(part.name), 0
    ranges = {n: i for n, i in _indexes(_stored_schema(part)).items() if isinstance(i, dict)}
    for batch in _batches(part, min(_BATCH_ROWS, chunk_rows(len(schema)))):
        rows = len(batch)
        given = {name: pa.repeat(_partition_value(v), rows) for name, v in partition.items()}
        for name, index in ranges.items():
            given[name] = pa.array(index["start"] + index["step"] * np.arange(start, start + rows))
        given |= dict(zip(batch.schema.names, batch.columns, strict=True))
        columns = [
            as_type(pa.chunked_array([given[name]]), kind)
            if name in given
            else pa.nulls(rows, kind)
            for name, kind in zip(schema.names, schema.types, strict=True)
        ]
        yield pa.table(columns, schema=schema)
        start += rows


def _batches(part: Part, rows: int) -> Iterator[pa.RecordBatch]:
    if part.format == PARQUET:
        # Buffered, so that a huge row group is not read whole.
        with parquet.ParquetFile(part.path, pre_buffer=False, buffer_size=2**16) as file:
            yield from file.iter_batches(rows)
    else:
        with pa.OSFile(str(part.path)) as source:
            file = pa.ipc.open_file(source)
            yield from map(file.get_batch, range(file.num_record_batches))
