"""Getting cells out of each kind of source: text, workbook, Parquet or DataFrame."""

import os
from datetime import date, datetime, time
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from ..errors import UserError, suggest
from . import limits
from .cells import Cells
from .delimited import read_delimited
from .header import HEAD_ROWS, find_header, is_blank, name_columns
from .names import find
from .spec import ReadOptions

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_cells(source: Source, options: ReadOptions) -> Cells:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the DataFrame", "DataFrame")
    path = Path(source).expanduser()
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a table in it.")
    try:
        workbook = path.suffix.lower() in _WORKBOOKS
        limit = limits.MAX_WORKBOOK_BYTES if workbook else limits.MAX_BYTES
        limits.check_bytes(path.name, path.stat().st_size, limit)
        if workbook:
            return _from_workbook(path, options)
        if path.suffix.lower() in (".parquet", ".pq"):
            return _from_parquet(path)
        return read_delimited(path, options)
    except FileNotFoundError as error:
        raise UserError(f"There is no file {path}. Check the path.") from error
    except (OSError, CalamineError, pa.ArrowException) as error:
        raise UserError(f"{path} cannot be read ({error}). Check it, or save it again.") from error


def _from_parquet(path: Path) -> Cells:
    with parquet.ParquetFile(path) as file:
        limits.check_shape(path.name, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(types_mapper=pd.ArrowDtype)
    return _from_frame(frame, path.name, "Parquet")


def _from_frame(frame: pd.DataFrame, table: str, kind: str) -> Cells:
    limits.check_shape(table, *frame.shape)
    if indexes := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(indexes)
    names = name_columns([str(name) for name in frame.columns], table)
    columns = {name: _to_arrow(frame.iloc[:, number]) for number, name in enumerate(names)}
    return Cells(table, columns, lambda row: f"row {row + 1}", {"format": kind})


def _to_arrow(values: pd.Series) -> pa.ChunkedArray:
    """The values in their own type if they share a plain one, or else as text."""
    try:
        cells = pa.table({"cells": pa.array(values, from_pandas=True)})["cells"]
    except (pa.ArrowException, OverflowError):
        cells = None
    if (
        cells is None
        or pa.types.is_nested(cells.type)
        or isinstance(cells.type, pa.BaseExtensionType)
    ):
        return _to_arrow(values.astype(object).map(str, na_action="ignore").astype("str"))
    return cells


def _from_workbook(path: Path, options: ReadOptions) -> Cells:
    with CalamineWorkbook.from_path(path) as book:
        sheets = book.sheet_names
        if options.sheet is not None:
            chosen = find(options.sheet, sheets)
            if chosen is None:
                hint = suggest(options.sheet, sheets)
                raise UserError(f"{path.name} has no sheet {options.sheet!r}. {hint}")
            sheets = [chosen]
        found = [book.get_sheet_by_name(name, load_merged_cells=False) for name in sheets]
        # A cover or a page of notes may come before the table.
        largest = max(sheet.height * sheet.width for sheet in found)
        sheet = next(sheet for sheet in found if 10 * sheet.height * sheet.width >= largest)
        limits.check_shape(path.name, sheet.height, sheet.width)
        top = sheet.start[0] + 1 if sheet.start else 1
        records = [
            (line, [_plain(cell) for cell in cells])
            for line, cells in enumerate(sheet.to_python(), top)
            if line > (options.skip_rows or 0) and not is_blank(cells)
        ]
    head = [
        (line, ["" if cell is None else str(cell) for cell in cells])
        for line, cells in records[:HEAD_ROWS]
    ]
    header = find_header(head, options, path.name)
    body = records[header.first_row :]
    columns = {}
    for number, column in enumerate(name_columns(header.names, path.name)):
        values = pd.Series([cells[number] for _, cells in body], dtype=object)
        if header.names[number] or values.notna().any():
            columns[column] = _to_arrow(values)
    lines = [line for line, _ in body]
    form = {
        "format": "workbook",
        "sheet": sheet.name,
        "skip_rows": head[header.titles][0] - 1,
        "header": header.present,
    }
    return Cells(path.name, columns, lambda row: f"row {lines[row]}", form)


def _plain(cell: object) -> object:
    """A workbook holds 7 as 7.0, an empty cell as "" and midnight as a bare date."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if type(cell) is date:
        return datetime.combine(cell, time())
    return None if cell == "" else cell
