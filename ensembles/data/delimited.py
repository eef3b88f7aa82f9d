"""Splitting a text file into cells."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ..errors import UserError
from ..models.arrays import count
from . import limits
from .cells import Cells
from .chunks import chunk_rows, in_chunks
from .encoding import detect_encoding, not_text
from .header import (
    FILLER,
    HEAD_ROWS,
    Header,
    Record,
    find_header,
    has_figures,
    is_blank,
    is_rule,
    name_columns,
)
from .spec import ReadOptions

# Commas come last because they also turn up inside numbers.
_SEPARATORS = "\t;|,"
_SPACES = " "
_BATCH_CELLS = 10**6
_BATCH_ROWS = 20_000
_BLOCK_CHARACTERS = 2**20


@dataclass(frozen=True)
class _Dialect:
    """A text file, and how its lines are cut into cells."""

    path: Path
    name: str
    encoding: str
    skip: int
    quote: str = '"'
    separator: str = ","

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding=self.encoding, newline="") as file:
            for line in islice(file, self.skip, None):
                yield line.removeprefix("\ufeff")

    def blocks(self, size: int) -> Iterator[bytes]:
        """The lines in UTF-8, about `size` characters at a time, cut outside quotes if possible."""
        with self.path.open(encoding=self.encoding, newline="") as file:
            next(islice(file, self.skip, self.skip), None)
            while block := file.read(size):
                lines, quotes = [block], block.count(self.quote or "\0")
                for line in islice(file, HEAD_ROWS):
                    lines.append(line)
                    if (quotes := quotes + line.count(self.quote or "\0")) % 2 == 0:
                        break
                yield "".join(lines).encode()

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
                yield line, cells
                line = self.skip + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise UserError(
                    f"{self.name}, line {line}: a cell has over {csv.field_size_limit():,} "
                    "characters, the limit. Close its quote, shorten it, or use Parquet."
                ) from error
            raise UserError(
                f"{self.name}, line {line}: a quoted cell is not closed properly ({error}). "
                "Correct it, or set `quote: ''` under `read` in a study if quotes are plain text."
            ) from error

    def head(self) -> list[Record]:
        return list(islice((r for r in self.records() if not is_blank(r[1])), HEAD_ROWS))


@dataclass(frozen=True)
class _Body:
    """The rows below a text file's header."""

    dialect: _Dialect
    header: Header
    # The rows are the records that start after this line.
    above: int
    keep_blank_rows: bool

    @property
    def named(self) -> int:
        """How many cells a row needs to reach the last column that has a name."""
        names = self.header.names
        return max((n for n, name in enumerate(names, 1) if name), default=len(names))

    def records(self, strict: bool = False) -> Iterator[Record]:
        named, empty_lines = self.named, list[Record]()
        for line, cells in self.dialect.records(strict):
            if line <= self.above:
                continue
            if not is_blank(cells) or (
                self.keep_blank_rows and len(cells) >= named and not is_rule(cells)
            ):
                yield from empty_lines
                yield line, cells
                empty_lines.clear()
            elif self.keep_blank_rows and named == 1 and not cells:
                # In a single column, an empty line is a row unless it ends the file.
                empty_lines.append((line, [""]))

    def place(self, start: int, row: int) -> str:
        return f"line {next(islice(self.records(), start + row, None))[0]}"

    def chunks(self) -> Iterator[pa.Table]:
        """The rows by Arrow's fast reader, and by Python's from where they become irregular."""
        done = 0
        try:
            for chunk in in_chunks(_split_fast(self)):
                done += len(chunk)
                yield chunk
        except pa.ArrowInvalid:
            yield from in_chunks(_split_carefully(self, done))


def read_delimited(
    path: Path, name: str, options: ReadOptions, keep_blank_rows: bool, code_page: str | None
) -> Iterator[Cells]:
    """The file's cells as text, in one or more chunks of rows."""
    encoding = options.encoding or detect_encoding(path, name, code_page)
    try:
        dialect = _Dialect(path, name, codecs.lookup(encoding).name, options.skip_rows or 0)
        yield from _read(_sniff(dialect, options), options, keep_blank_rows)
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"{name} cannot be read as {encoding} ({error}). Save it as UTF-8, "
            "or set `encoding` under `read` in a study."
        ) from error


def _read(dialect: _Dialect, options: ReadOptions, keep_blank_rows: bool) -> Iterator[Cells]:
    head = dialect.head()
    limits.check_shape(dialect.name, 0, max((len(cells) for _, cells in head), default=0))
    header = find_header(head, options, dialect.name)
    names = name_columns(header.names, dialect.name)
    body = _Body(dialect, header, header.last_line(head), keep_blank_rows)
    form = {
        "format": "text",
        "encoding": dialect.encoding,
        "separator": dialect.separator,
        "quote": dialect.quote,
        "skip_rows": head[header.titles][0] - 1,
        "header": header.present,
    }
    # Requests in CSV are read by pandas, which splits at commas and keeps the spaces.
    lines = islice(dialect.lines(), head[header.titles][0] - 1 - dialect.skip, None)
    headings = (
        tuple(next(csv.reader(lines))) if (dialect.separator, dialect.quote) == (",", '"') else ()
    )
    unused, start = _unused_columns(body), 0
    for chunk in body.chunks():
        columns = {names[n]: cells for n, cells in enumerate(chunk.columns) if n not in unused}
        yield Cells(dialect.name, columns, partial(body.place, start), form, headings)
        start += len(chunk)


def _unused_columns(body: _Body) -> set[int]:
    """The positions of the columns with no name and no value, such as after a final separator."""
    unused = {number for number, name in enumerate(body.header.names) if not name}
    for _, cells in islice(body.records(), HEAD_ROWS if unused else 0):
        unused = {number for number in unused if is_blank(cells[number : number + 1])}
    for chunk in body.chunks() if unused else ():
        unused = {number for number in unused if not count(_filled(chunk[number]))}
    return unused


def _sniff(dialect: _Dialect, options: ReadOptions) -> _Dialect:
    """The dialect with the separator and quote that the options give or the first lines show."""
    separator, first = options.separator, next(dialect.lines(), "")
    if "\0" in first:
        raise not_text(dialect.name)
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
    """The separator that cuts the most rows into the same number of cells."""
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


def _split_fast(body: _Body) -> Iterator[pa.Table]:
    """The rows in blocks, by Arrow's reader. Raises ArrowInvalid where it would misread them."""
    dialect, first = body.dialect, list(islice(body.records(), 10))
    names, quote = [str(number) for number in range(len(body.header.names))], dialect.quote
    unusual = dialect.separator == _SPACES or not (dialect.separator + quote).isascii()
    if not first or unusual or (body.keep_blank_rows and body.named == 1):
        raise pa.ArrowInvalid
    row_length = max(len(",".join(cells)) + 1 for _, cells in first)
    # A block that fits the cache is fastest, but each costs some time for every column.
    size = min(row_length * chunk_rows(len(names)), max(_BLOCK_CHARACTERS, 4000 * len(names)))
    # Arrow's own streaming reads far ahead, in a thread that can abort Python's exit.
    for block in replace(dialect, skip=first[0][0] - 1).blocks(size):
        rows = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=names, block_size=len(block) + 1),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator, quote_char=quote or False, newlines_in_values=True
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        # Arrow lets an unclosed quote swallow the next rows, and misses one after a space.
        swallowed = any(count(pc.match_substring(rows[-1], end)) for end in "\r\n")
        spaced = rows.columns if quote and b" " in block and quote.encode() in block else []
        if swallowed or any(count(pc.starts_with(column, f" {quote}")) for column in spaced):
            raise pa.ArrowInvalid
        yield _without_blank_rows(rows, body.keep_blank_rows)


def _filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim(column, FILLER), "")


def _without_blank_rows(chunk: pa.Table, rules_only: bool) -> pa.Table:
    blank = pa.repeat(True, len(chunk))
    for column in chunk.itercolumns():
        blank = pc.and_not(blank, _filled(column))
        if not count(blank):
            return chunk
    if rules_only:
        drawn = (pc.match_substring(column, "---") for column in chunk.itercolumns())
        blank = pc.and_(blank, reduce(pc.or_, drawn))
    return chunk.filter(pc.invert(blank))


def _split_carefully(body: _Body, start: int) -> Iterator[pa.Table]:
    """The rows from number `start` on, by Python's reader, which can say which line is faulty."""
    dialect, width, named = body.dialect, len(body.header.names), body.named
    names = [str(number) for number in range(width)]
    yield pa.schema(dict.fromkeys(names, pa.string())).empty_table()
    records = islice(body.records(strict=True), start, None)
    while batch := list(islice(records, min(_BATCH_CELLS // width, _BATCH_ROWS))):
        for line, cells in batch:
            if len(cells) < named or any(map(str.strip, cells[width:])):
                raise UserError(
                    f"{dialect.name}, line {line}: {len(cells)} cells where the table has "
                    f"{named} columns: {dialect.separator.join(cells)[:80]!r}. Correct or delete "
                    "the line; text that holds the separator needs quotes around it."
                )
            cells.extend([""] * (width - len(cells)))
        columns = zip(*(cells[:width] for _, cells in batch), strict=True)
        yield pa.table([pa.array(column, pa.string()) for column in columns], names)
