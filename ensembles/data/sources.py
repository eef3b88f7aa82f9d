"""Getting the cells of a table from any source, whole or in chunks."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from ..errors import UserError
from . import limits
from .cells import Cells
from .columnar import read_columnar
from .delimited import read_delimited
from .fetching import TEXT, WORKBOOK, Fetched, fetch_files
from .header import name_columns
from .locations import Query, is_database, short_name, storable
from .names import listed
from .plain_types import to_arrow
from .records import read_query
from .spec import ReadOptions
from .workbook import read_workbook

Source: TypeAlias = str | os.PathLike[str] | Query | Fetched | pd.DataFrame


def fetch(source: Source, most_bytes: float = math.inf) -> Fetched | pd.DataFrame:
    """The source downloaded, decompressed or queried, so that it can be read again for free."""
    if isinstance(source, Fetched | pd.DataFrame):
        return source
    if isinstance(source, Query):
        table = Fetched(short_name(source.database), most_bytes, "SQL query")
        table.add_batches(table.name, read_query(source))
        return table
    location = os.fspath(source)
    if is_database(location):
        raise UserError(
            f"{storable(location)} is a database. Say which rows to read with --query "
            "'SELECT * FROM a_table', or `query` in a study."
        )
    return fetch_files(location, most_bytes)


def read_cells(source: Source, options: ReadOptions, code_page: str | None = None) -> Cells:
    """The whole table, without its blank rows, unless it is too large to train on."""
    places, ends = [], [0]
    pieces: dict[str, list[pa.Array]] = {}
    for chunk in read_chunks(fetch(source, limits.MAX_BYTES), options, code_page=code_page):
        places.append(chunk.place)
        ends.append(ends[-1] + len(next(iter(chunk.columns.values()), [])))
        limits.check_shape(chunk.name, ends[-1], len(chunk.columns))
        for name, cells in chunk.columns.items():
            pieces.setdefault(name, []).extend(cells.chunks)

    def place(row: int) -> str:
        number = next(number for number, end in enumerate(ends[1:]) if row < end)
        return places[number](row - ends[number])

    columns = {name: pa.chunked_array(pieces[name], c.type) for name, c in chunk.columns.items()}
    return replace(chunk, columns=columns, place=place)


def read_chunks(
    source: Source,
    options: ReadOptions,
    keep_blank_rows: bool = False,
    code_page: str | None = None,
) -> Iterator[Cells]:
    """The table in one or more chunks of rows, all with the same columns, types and form.

    `keep_blank_rows` keeps the rows of a text file or a sheet that hold only blanks or dashes.
    `code_page` is the encoding to expect of text that is not Unicode.
    """
    table = fetch(source)
    if isinstance(table, pd.DataFrame):
        yield _from_frame(table)
        return
    try:
        if table.format == TEXT:
            yield from _from_text(table, options, keep_blank_rows, code_page)
        elif table.format == WORKBOOK:
            yield read_workbook(table.parts[0].path, table.name, options, keep_blank_rows)
        else:
            yield from read_columnar(table)
    except (OSError, CalamineError, pa.ArrowException) as error:
        raise UserError(
            f"{table.name} cannot be read ({error}). Check it, or save it again."
        ) from error


def _from_text(
    table: Fetched, options: ReadOptions, keep_blank_rows: bool, code_page: str | None
) -> Iterator[Cells]:
    """The rows of one or more text files, which must have the same columns and separator."""

    # Holding the table here keeps its copies on disk for as long as an error may need a line.
    def place(chunk_place: Callable[[int], str], file: str, row: int) -> str:
        return chunk_place(row) + (f" of {file}" if len(table.parts) > 1 else "")

    names, form = None, {}
    for part in table.parts:
        name = part.name if len(table.parts) > 1 else table.name
        for chunk in read_delimited(part.path, name, options, keep_blank_rows, code_page):
            if names is None:
                names, form = list(chunk.columns), chunk.form
            differing = sorted(chunk.columns.keys() ^ names)
            if differing or chunk.form["separator"] != form["separator"]:
                raise UserError(
                    f"{part.name} and {table.parts[0].name} differ in "
                    f"{listed(differing, 3) or 'their separator'}. Save them alike."
                )
            columns = {name: chunk.columns[name] for name in names}
            where = partial(place, chunk.place, part.name)
            yield Cells(table.name, columns, where, form, chunk.headings)


def _from_frame(frame: pd.DataFrame) -> Cells:
    table = "the DataFrame"
    limits.check_shape(table, 0, frame.shape[1])
    if indexes := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(indexes)
    names = name_columns([str(name) for name in frame.columns], table)
    columns = {name: to_arrow(v) for name, (_, v) in zip(names, frame.items(), strict=True)}
    return Cells(table, columns, lambda row: f"row {row + 1}", {"format": "DataFrame"})
