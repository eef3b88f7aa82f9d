"""Reading a table into a DataFrame, with a record of how it was read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from ..errors import UserError, suggest
from . import missing
from .cells import Cells, is_text, sample
from .columns import ColumnReader, trimmed
from .names import find, find_all, listed, resolve
from .numbers import NumberReader, proven_decimal
from .sources import Source, read_cells
from .spec import ReadOptions
from .totals import refuse_totals

AUTOMATIC = ReadOptions()


@dataclass(frozen=True)
class Spelling:
    """How a training file wrote its values, for later files that are too short to show it."""

    decimal: str = "."
    thousands: str | None = None
    missing: list[str] = field(default_factory=list)
    dates: dict[str, str] = field(default_factory=dict)
    # Columns that held text, and so stay text even where every cell looks like a number.
    text: list[str] = field(default_factory=list)
    # Columns in which a missing-value code is an ordinary value.
    uncoded: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    """How one table was read."""

    name: str
    rows: int
    columns: int
    spelling: Spelling
    units: dict[str, str]
    format: str
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    sheet: str | None = None
    skip_rows: int = 0
    header: bool = True

    def describe(self) -> str:
        spelling = self.spelling
        separator = {"\t": "tabs", " ": "spaces"}.get(self.separator or "", repr(self.separator))
        parts = [
            f"{self.rows:,} rows × {self.columns:,} columns",
            self.encoding or self.format,
            self.encoding == "cp1252" and "if letters look wrong, set `encoding` under `read`",
            self.sheet and f"sheet {self.sheet!r}",
            self.separator and f"separated by {separator}",
            self.quote == "'" and "single quotes",
            self.skip_rows and f"lines above the table: {self.skip_rows}",
            not self.header and "no header",
            spelling.decimal == "," and "decimal commas",
            spelling.thousands and f"thousands mark {spelling.thousands!r}",
            spelling.missing and f"{listed(spelling.missing)} read as missing",
            *(f"{name!r} as dates ({layout})" for name, layout in spelling.dates.items()),
            *(f"{name!r} as numbers in {unit!r}" for name, unit in self.units.items()),
        ]
        return f"{self.name}: " + "; ".join(str(part) for part in parts if part)


def read_table(source: Source, **options: Any) -> pd.DataFrame:
    """Read a text table, workbook, Parquet file or DataFrame as a study would.

    The options are those of `ReadOptions`, and override what is worked out from the file.
    """
    try:
        parsed = ReadOptions(**options)
    except ValidationError as error:
        fault = error.errors()[0]
        name, known = fault["loc"][0], ReadOptions.model_fields
        hint = f"{fault['msg']}." if name in known else suggest(name, known)
        raise UserError(f"Bad read option {name!r}. {hint}") from None
    return read(source, parsed)[0]


def read(
    source: Source,
    options: ReadOptions = AUTOMATIC,
    *,
    text: Collection[str] = (),
    like: Spelling | None = None,
    needed: Callable[[str], bool] = lambda name: True,
) -> tuple[pd.DataFrame, Reading]:
    """The table with columns of numbers, bool, datetime64 or str, and how it was read.

    `text` columns stay text. `like` settles what the file itself leaves open. A column that
    is not `needed` stays text if it is faulty, instead of raising an error.
    """
    return interpret(read_cells(source, options), options, text=text, like=like, needed=needed)


def interpret(
    cells: Cells,
    options: ReadOptions,
    *,
    text: Collection[str],
    like: Spelling | None,
    needed: Callable[[str], bool],
) -> tuple[pd.DataFrame, Reading]:
    """The second half of `read`. It empties `cells` as it goes, to halve the memory needed."""
    names = list(cells.columns)
    if not names or not len(cells.columns[names[0]]):
        raise UserError(f"{cells.name} has no rows of data. Export it again.")
    if like is None:
        for name in (*options.dates, *options.text):
            resolve(name, names, "named under `read`", cells.name)
    earlier = like or Spelling()
    as_text = {*find_all([*text, *options.text, *earlier.text], names)}
    reader = ColumnReader(
        cells,
        _number_reader(cells, options, like),
        options.missing or [],
        _by_column(options.dates, names),
        _by_column(earlier.dates, names),
    )
    columns = {}
    for name in names:
        written = cells.columns.pop(name)
        try:
            values = reader.as_text(written) if name in as_text else reader.read(name, written)
            _refuse_serial_dates(values, name, reader)
        except UserError:
            if needed(name):
                raise
            values = reader.as_text(written)
        columns[name] = values
    codes, uncoded = _blank_codes(columns, options, like)
    frame = pd.DataFrame(columns, copy=False)
    pa.default_memory_pool().release_unused()
    refuse_totals(frame, cells)
    spelling = Spelling(
        reader.numbers.decimal or ".",
        reader.numbers.thousands,
        codes,
        reader.dates,
        [name for name in names if frame[name].dtype == "str"],
        uncoded,
    )
    return frame, Reading(
        cells.name, len(frame), len(names), spelling, reader.numbers.units, **cells.form
    )


def _by_column(formats: dict[str, str], names: list[str]) -> dict[str, str]:
    return {column: layout for name, layout in formats.items() if (column := find(name, names))}


def _number_reader(cells: Cells, options: ReadOptions, like: Spelling | None) -> NumberReader:
    given = options.decimal or {",": ".", ".": ","}.get(options.thousands or "")
    samples = (trimmed(sample(c), missing.BLANKS) for c in cells.columns.values() if is_text(c))
    # Semicolons are the sign of a country where 1.234 may be over a thousand.
    assumed = {} if cells.form.get("separator") == ";" else {".": "."}
    if like and cells.form["format"] == "text":
        assumed |= {mark: like.decimal for mark in (like.decimal, like.thousands) if mark}
    grouping = options.thousands != ""
    if not grouping:
        assumed = {".": ".", ",": ","}
    # Options stored with a model describe the training file; a later file may prove otherwise.
    if like:
        return NumberReader(proven_decimal(samples) or given, False, assumed, grouping)
    return NumberReader(given or proven_decimal(samples), bool(given), assumed, grouping)


def _refuse_serial_dates(values: pd.Series, name: str, reader: ColumnReader) -> None:
    if name in reader.earlier_dates and values.dtype.kind in "if" and values.notna().any():
        row = int(values.notna().argmax())
        raise UserError(
            f"{reader.table.name}, {reader.table.place(row)}: {values[row]} in column {name!r} "
            "is a number, but the training table had dates there. Write dates as 2024-01-31."
        )


def _blank_codes(
    columns: dict[str, pd.Series], options: ReadOptions, like: Spelling | None
) -> tuple[list[str], list[str]]:
    """Turn missing-value codes into NaN. Returns the codes, and the columns that keep them."""
    numbers = {name: values for name, values in columns.items() if values.dtype.kind in "if"}
    if options.missing is not None:
        codes, uncoded = options.missing, []
    elif like:
        codes, uncoded = like.missing, find_all(like.uncoded, numbers)
    else:
        codes = missing.shared_codes(numbers.values())
        uncoded = [
            name
            for name, values in numbers.items()
            if not all(missing.stands_apart(values.to_numpy(), float(code)) for code in codes)
        ]
    if coded := missing.as_numbers(codes):
        for name in numbers.keys() - uncoded:
            columns[name] = numbers[name].mask(numbers[name].isin(coded))
    return codes, uncoded
