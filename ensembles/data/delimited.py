"""Splitting a text file into cells."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ..errors import UserError
from . import limits
from .cells import Cells, count
from .encoding import detect_encoding, not_text
from .header import (
    FILLER,
    HEAD_ROWS,
    Header,
    Record,
    find_header,
    has_figures,
    is_blank,
    name_columns,
)
from .spec import ReadOptions

# Commas come last because they also turn up inside numbers.
_SEPARATORS = "\t;|,"
_SPACES = " "
_BATCH_CELLS = 10**6


@dataclass(frozen=True)
class _Dialect:
    path: Path
    encoding: str
    skip: int
    quote: str = '"'
    separator: str = ","

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding=self.encoding, newline="") as file:
            for line in islice(file, self.skip, None):
                yield line.removeprefix("\ufeff")

    def records(self, strict: bool = False) -> Iterator[Record]:
        lines = self.lines()
        if self.separator == _SPACES:
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        line = self.skip + 1
        try:
            for cells in reader:
                if not is_blank(cells):
                    yield line, cells
                line = self.skip + reader.line_num + 1
        except csv.Error as error:
            raise UserError(
                f"{self.path.name}, line {line}: a quoted cell is not closed properly ({error}). "
                "Correct it, or set `quote: ''` under `read` in a study if quotes are plain text."
            ) from error

    def head(self) -> list[Record]:
        return list(islice(self.records(), HEAD_ROWS))


def read_delimited(path: Path, options: ReadOptions) -> Cells:
    encoding = options.encoding or detect_encoding(path)
    try:
        return _read(_sniff(path, codecs.lookup(encoding).name, options), options)
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"{path.name} cannot be read as {encoding} ({error}). Save it as UTF-8, "
            "or set `encoding` under `read` in a study."
        ) from error


def _read(dialect: _Dialect, options: ReadOptions) -> Cells:
    table = dialect.path.name
    head = dialect.head()
    limits.check_shape(table, 0, max((len(cells) for _, cells in head), default=0))
    header = find_header(head, options, table)
    names = name_columns(header.names, table)
    body = head[header.first_row :]
    columns = _split_fast(dialect, len(names), body) or _split_carefully(dialect, header)

    def place(row: int) -> str:
        return f"line {next(islice(dialect.records(), header.first_row + row, None))[0]}"

    form = {
        "format": "text",
        "encoding": dialect.encoding,
        "separator": dialect.separator,
        "quote": dialect.quote,
        "skip_rows": head[header.titles][0] - 1,
        "header": header.present,
    }
    kept = {
        name: column
        for name, given, column in zip(names, header.names, columns, strict=True)
        if given or count(_filled(column))
    }
    return Cells(table, kept, place, form)


def _sniff(path: Path, encoding: str, options: ReadOptions) -> _Dialect:
    dialect = _Dialect(path, encoding, options.skip_rows or 0)
    separator, first = options.separator, next(dialect.lines(), "")
    if "\0" in first:
        raise not_text(path)
    if declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', first, re.IGNORECASE):
        dialect = replace(dialect, skip=dialect.skip + 1)
        separator = separator or declared[1]
    quote = options.quote
    if quote is None:
        text = "".join(islice(dialect.lines(), HEAD_ROWS))
        single = len(re.findall(r"(?<![^,;|\s])'[^'\r\n]*'(?![^,;|\s])", text))
        quote = "'" if '"' not in text and 2 * single >= max(text.count("\n"), 1) else '"'
    dialect = replace(dialect, quote=quote)
    return replace(dialect, separator=separator or _choose_separator(dialect))


def _choose_separator(dialect: _Dialect) -> str:
    """The one that cuts the most rows into the same number of cells."""
    text = "".join(islice(dialect.lines(), HEAD_ROWS))

    def agreement(separator: str) -> int:
        if separator not in text:
            return 0
        rows = [cells for _, cells in replace(dialect, separator=separator).head()]
        if separator == _SPACES and not any(map(has_figures, rows)):
            return 0
        agreeing = max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)
        return agreeing if agreeing > 1 and (2 * agreeing > len(rows) or len(rows[-1]) > 1) else 0

    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return _SPACES if agreement(_SPACES) else ","


def _split_fast(dialect: _Dialect, width: int, body: list[Record]) -> list[pa.ChunkedArray] | None:
    """The columns by Arrow's reader, or None for a file that is too irregular for it."""
    if (
        not body
        or dialect.separator == _SPACES
        or not (dialect.separator + dialect.quote).isascii()
    ):
        return None
    names = [str(number) for number in range(width)]
    batches, rows = [], 0
    try:
        with pa.OSFile(str(dialect.path)) as file:
            reader = arrow_csv.open_csv(
                file,
                arrow_csv.ReadOptions(
                    skip_rows=body[0][0] - 1,
                    column_names=names,
                    encoding=dialect.encoding,
                    block_size=2**23,
                ),
                arrow_csv.ParseOptions(
                    delimiter=dialect.separator,
                    quote_char=dialect.quote or False,
                    newlines_in_values=True,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            for batch in reader:
                batches.append(_without_blank_rows(batch))
                rows += len(batches[-1])
                limits.check_shape(dialect.path.name, rows, width)
    except pa.ArrowInvalid:
        return None
    columns = pa.Table.from_batches(batches, reader.schema).columns
    # Arrow lets an unclosed quote swallow the following rows, and misses a quote after a space.
    swallowed = count(pc.match_substring(columns[-1], "\n"))
    missed = dialect.quote and any(count(pc.starts_with(c, f" {dialect.quote}")) for c in columns)
    return None if swallowed or missed else columns


def _filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim(column, FILLER), "")


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    filled = pa.repeat(False, len(batch))
    for column in batch.columns:
        filled = pc.or_(filled, _filled(column))
        if count(filled) == len(batch):
            return batch
    return batch.filter(filled)


def _split_carefully(dialect: _Dialect, header: Header) -> list[pa.ChunkedArray]:
    width = len(header.names)
    named = max((n for n, name in enumerate(header.names, 1) if name), default=width)
    records = islice(dialect.records(strict=True), header.first_row, None)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    rows = 0
    while batch := list(islice(records, _BATCH_CELLS // width)):
        for line, cells in batch:
            if len(cells) < named or any(map(str.strip, cells[width:])):
                raise UserError(
                    f"{dialect.path.name}, line {line}: {len(cells)} cells where the table has "
                    f"{named} columns: {dialect.separator.join(cells)[:80]!r}. Correct or delete "
                    "the line; text that holds the separator needs quotes around it."
                )
            cells.extend([""] * (width - len(cells)))
        columns = zip(*(cells[:width] for _, cells in batch), strict=True)
        for chunk, column in zip(chunks, columns, strict=True):
            chunk.append(pa.array(column, pa.string()))
        rows += len(batch)
        limits.check_shape(dialect.path.name, rows, width)
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
