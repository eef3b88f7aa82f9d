"""Reading a table into a DataFrame, with a record of how it was read."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from ..errors import UserError, suggest
from ..models.arrays import is_text, sample, trimmed
from ..models.spelling import BLANKS, DATE, NUMBER, Spelling
from . import missing
from .cells import Cells
from .columns import ColumnReader
from .later import LaterReader, without_codes
from .locations import with_query
from .names import find_all, listed, match, resolve
from .numbers import NumberReader, proven_decimal
from .sources import Source, read_cells
from .spec import ReadOptions
from .totals import refuse_totals

AUTOMATIC = ReadOptions()
_COLUMNS_DESCRIBED = 12


@dataclass(frozen=True)
class Reading:
    """How one table was read: the form of its file, and the spelling of each column."""

    name: str
    rows: int
    columns: int
    spelling: dict[str, Spelling]
    thousands: str | None
    format: str
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    sheet: str | None = None
    skip_rows: int = 0
    header: bool = True

    def describe(self) -> str:
        """One line for the user, who can tell from it whether anything was misread."""
        separator = {"\t": "tabs", " ": "spaces"}.get(self.separator or "", repr(self.separator))
        guessed = (self.encoding or "").startswith(("cp", "gb"))
        codes = dict.fromkeys(code for one in self.spelling.values() for code in one.missing)
        notes = [
            f"{name!r} as dates ({one.layout})"
            if one.kind == DATE
            else f"{name!r} as numbers in {one.unit!r}"
            for name, one in self.spelling.items()
            if one.kind == DATE or one.unit
        ]
        parts = [
            f"{self.rows:,} rows × {self.columns:,} columns",
            self.encoding or self.format,
            guessed and "if letters look wrong, set `encoding` under `read`",
            self.sheet and f"sheet {self.sheet!r}",
            self.separator and f"separated by {separator}",
            self.quote == "'" and "single quotes",
            self.skip_rows and f"lines above the table: {self.skip_rows}",
            not self.header and "no header",
            any(one.decimal == "," for one in self.spelling.values()) and "decimal commas",
            self.thousands and f"thousands mark {self.thousands!r}",
            codes and f"{listed(codes)} read as missing",
            *notes[:_COLUMNS_DESCRIBED],
            notes[_COLUMNS_DESCRIBED:] and f"{len(notes) - _COLUMNS_DESCRIBED:,} more like these",
        ]
        return f"{self.name}: " + "; ".join(str(part) for part in parts if part)


def read_table(source: Source, query: str | None = None, **options: Any) -> pd.DataFrame:
    """Read a table as a study would, working out its form and what each column holds.

    Parameters
    ----------
    source : str, path or DataFrame
        A text file, workbook, Parquet, Feather or JSON Lines file, a folder or glob of them, a
        URL, or a database URL.
    query : str, optional
        The SQL statement to run, if `source` is a database.
    **options
        What to use in place of what is worked out: `separator`, `encoding`, `decimal`,
        `thousands`, `quote`, `skip_rows`, `header`, `names`, `sheet`, `missing`, `dates`, `text`.

    Returns
    -------
    DataFrame
        Each column holds numbers, booleans, datetimes or text.

    Raises
    ------
    UserError
        If the table cannot be read, or a cell could mean two things. It says where, and the fix.

    Examples
    --------
    >>> saved = pd.DataFrame({"day": ["31/01/2024", "01/02/2024"], "price": ["1.234,5 €", "?"]})
    >>> read_table(saved)
             day   price
    0 2024-01-31  1234.5
    1 2024-02-01     NaN
    """
    try:
        parsed = ReadOptions(**options)
    except ValidationError as error:
        fault = error.errors()[0]
        name, known = fault["loc"][0], ReadOptions.model_fields
        hint = f"{fault['msg']}." if name in known else suggest(name, known)
        raise UserError(f"Bad read option {name!r}. {hint}") from None
    return read(with_query(source, query), parsed)[0]


def read(
    source: Source,
    options: ReadOptions = AUTOMATIC,
    *,
    text: Collection[str] = (),
    like: Mapping[str, Spelling] | None = None,
    needed: Callable[[str], bool] = lambda name: True,
) -> tuple[pd.DataFrame, Reading]:
    """Read a whole table into columns of numbers, bool, datetime64 or str, and say how.

    `text` columns stay text. `like` is the spelling of the training table, for a later one. A
    column that is not `needed` stays text if it is faulty, instead of raising an error.
    """
    return interpret(read_cells(source, options), options, text=text, like=like, needed=needed)


def interpret(
    cells: Cells,
    options: ReadOptions,
    *,
    text: Collection[str],
    like: Mapping[str, Spelling] | None,
    needed: Callable[[str], bool],
) -> tuple[pd.DataFrame, Reading]:
    """Turn a whole table's cells into values. It empties `cells`, to halve the memory needed."""
    names = list(cells.columns)
    if not names or not len(cells.columns[names[0]]):
        raise UserError(f"{cells.name} has no rows of data. Export it again.")
    if like is None:
        for name in (*options.dates, *options.text):
            resolve(name, names, "named under `read`", cells.name)
    reader = TableReader(options, like, text, needed)
    frame = reader.read(cells)
    pa.default_memory_pool().release_unused()
    refuse_totals(frame, cells)
    return frame, reader.reading(cells, len(frame), len(names))


@dataclass
class TableReader:
    """Turns cells into values, for a whole table or for its chunks in turn.

    A column that is not in `like` is worked out from the first chunk in which it has values.
    """

    options: ReadOptions
    like: Mapping[str, Spelling] | None = None
    text: Collection[str] = ()
    needed: Callable[[str], bool] = lambda name: True
    _later: LaterReader = field(default_factory=lambda: LaterReader({}))
    _thousands: str | None = None

    def read(self, cells: Cells) -> pd.DataFrame:
        """The values of the cells, which it takes out of `cells` as it goes."""
        names, later, like = list(cells.columns), self._later, self.like or {}
        as_text = {*find_all([*self.text, *self.options.text], names)}
        for name, column in match(like, names).items():
            if column not in as_text:
                later.spelling.setdefault(column, like[name])
        later.start(cells)
        reader = self._column_reader(cells)
        columns, found = {}, {}
        for name in names:
            written, spelling = cells.columns.pop(name), None
            try:
                if name in later.spelling:
                    columns[name] = later.read(name, written, cells)
                elif name in as_text:
                    columns[name], spelling = reader.text(written)
                else:
                    columns[name], spelling = reader.read(name, written)
            except UserError:
                if self.needed(name):
                    raise
                columns[name], spelling = reader.text(written)
            if spelling:
                found[name] = spelling
        self._thousands = reader.numbers.thousands or self._thousands
        later.spelling |= found | self._number_spelling(found, columns, reader.numbers)
        padded = {heading.strip(): heading for heading in cells.headings}
        for name in found:
            if padded.get(name, name) != name:
                later.spelling[name] = replace(later.spelling[name], heading=padded[name])
            columns[name] = without_codes(columns[name], later.spelling[name])
        return pd.DataFrame(columns, copy=False)

    def reading(self, cells: Cells, rows: int, columns: int) -> Reading:
        """How the table that `cells` came from was read."""
        spelling = dict(self._later.spelling)
        return Reading(cells.name, rows, columns, spelling, self._thousands, **cells.form)

    def _column_reader(self, cells: Cells) -> ColumnReader:
        """The reader of the columns whose spelling is not known yet."""
        options, known = self.options, self._later.spelling
        given = options.decimal or {",": ".", ".": ","}.get(options.thousands or "")
        unknown = any(name not in known for name in cells.columns)
        written = [column for column in cells.columns.values() if unknown and is_text(column)]
        samples = (trimmed(sample(column), BLANKS) for column in written)
        # Semicolons are the sign of a country where 1.234 may be over a thousand.
        assumed = {} if cells.form.get("separator") == ";" else {".": "."}
        if not (grouping := options.thousands != ""):
            assumed = {".": ".", ",": ","}
        if self.like is None:
            numbers = NumberReader(given or proven_decimal(samples), bool(given), assumed, grouping)
        else:
            # The options describe the training file, and a later file may prove otherwise.
            numbers = NumberReader(proven_decimal(samples) or given, False, assumed, grouping)
        dated = match(options.dates, list(cells.columns))
        layouts = {column: options.dates[name] for name, column in dated.items()}
        return ColumnReader(cells, numbers, tuple(options.missing or ()), layouts)

    def _number_spelling(
        self, found: dict[str, Spelling], columns: dict[str, pd.Series], marks: NumberReader
    ) -> dict[str, Spelling]:
        """Each column of numbers with what the whole table showed: codes, and thousands commas."""
        numbers = {name: one for name, one in found.items() if one.kind == NUMBER}
        measured = {name: columns[name] for name in numbers if columns[name].dtype.kind in "if"}
        codes = dict.fromkeys(numbers, tuple(self.options.missing or ()))
        if self.options.missing is None and self.like is None:
            shared = missing.shared_codes(measured.values())
            for name, values in measured.items():
                if all(missing.stands_apart(values.to_numpy(), float(code)) for code in shared):
                    codes[name] = tuple(shared)
        for name, one in numbers.items():
            commas = marks.thousands == "," and one.decimal == "."
            thousands = "," if commas else one.thousands
            numbers[name] = replace(one, missing=codes[name], thousands=thousands)
        return numbers
