"""Reading the table in a spreadsheet workbook."""

from datetime import date, datetime, time
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook

from ..errors import UserError, suggest
from . import limits
from .cells import Cells
from .header import HEAD_ROWS, find_header, is_blank, is_rule, name_columns
from .names import find
from .plain_types import to_arrow
from .spec import ReadOptions


def read_workbook(path: Path, name: str, options: ReadOptions, keep_blank_rows: bool) -> Cells:
    limits.check_bytes(name, path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    with CalamineWorkbook.from_path(path) as book:
        sheets = book.sheet_names
        if options.sheet is not None:
            chosen = find(options.sheet, sheets)
            if chosen is None:
                hint = suggest(options.sheet, sheets)
                raise UserError(f"{name} has no sheet {options.sheet!r}. {hint}")
            sheets = [chosen]
        found = [book.get_sheet_by_name(title, load_merged_cells=False) for title in sheets]
        # A cover or a page of notes may come before the table.
        largest = max(sheet.height * sheet.width for sheet in found)
        sheet = next(sheet for sheet in found if 10 * sheet.height * sheet.width >= largest)
        limits.check_shape(name, sheet.height, sheet.width)
        top = sheet.start[0] + 1 if sheet.start else 1
        records = [
            (line, [_plain(cell) for cell in cells], is_blank(cells))
            for line, cells in enumerate(sheet.to_python(), top)
            if line > (options.skip_rows or 0) and not is_rule(cells)
        ]
    filled = [(line, cells) for line, cells, blank in records if not blank]
    head = [
        (line, ["" if cell is None else str(cell) for cell in cells])
        for line, cells in filled[:HEAD_ROWS]
    ]
    header = find_header(head, options, name)
    above = header.last_line(head)
    body = {
        line: cells
        for line, cells, blank in records
        if line > above and (keep_blank_rows or not blank)
    }
    columns = {}
    for number, column in enumerate(name_columns(header.names, name)):
        values = pd.Series([cells[number] for cells in body.values()], dtype=object)
        if header.names[number] or values.notna().any():
            columns[column] = to_arrow(values)
    lines = list(body)
    form = {
        "format": "workbook",
        "sheet": sheet.name,
        "skip_rows": head[header.titles][0] - 1,
        "header": header.present,
    }
    return Cells(name, columns, lambda row: f"row {lines[row]}", form)


def _plain(cell: object) -> object:
    """The cell's value as it was meant: a workbook holds 7 as 7.0, and midnight as a bare date."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if type(cell) is date:
        return datetime.combine(cell, time())
    return None if cell == "" else cell
