"""Writing predictions beside the rows that they are for, a chunk at a time."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from ..errors import UserError
from ..models.arrays import Array, count, is_text
from .locations import local_path
from .names import fold
from .sources import Source

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = r"^\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|^[\t\r]"
# A signed number or a lone dash is safe, and must stay as it is for the next program to read.
_HARMLESS = r"^\s*[-+]?(?:[\d.,' \x{a0}\x{202f}]+(?:[eE][-+]?\d+)?%?|inf|-)?\s*$"
# Semicolons too, since some spreadsheets would start a new cell, and a formula, after one.
_NEEDS_QUOTES = '[",;\t\r\n]'
_BATCH_ROWS = 20_000


def check_destination(source: Source, out: Path) -> None:
    """Raise now if predictions for `source` could not be written to `out` later."""
    if out.suffix.lower() not in (*_SEPARATORS, ".parquet") or out.is_dir():
        raise UserError(f"Cannot write {out}. Give --out a .csv, .tsv or .parquet file.")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise UserError(f"{out.parent} is not a folder that can be written to. Change --out.")
    if (path := local_path(source)) is None:
        return
    if path.is_file() and out.exists() and out.samefile(path):
        raise UserError(f"{out} is the input table. Give --out another name.")
    if out.resolve().is_relative_to(path.resolve()) or out.resolve().match(str(path.resolve())):
        raise UserError(f"{out} would be read as part of {path}. Put --out somewhere else.")


def beside(given: Mapping[str, Array], added: pd.DataFrame) -> pa.Table:
    """The given columns as they are, then the added ones. A given name yields to an added one."""
    new = {str(name): pa.array(values, from_pandas=True) for name, values in added.items()}
    clashing, columns = {*map(fold, new)}, {}
    for name, cells in given.items():
        while fold(name) in clashing or name in columns:
            name += "_input"
        columns[name] = cells
    return pa.table(columns | new)


def write_table(chunks: Iterable[pa.Table], out: Path) -> None:
    """Write one or more chunks as one file, which appears whole or not at all."""
    partial = out.with_name(f".{uuid4().hex}.partial")
    try:
        if out.suffix.lower() == ".parquet":
            _write_parquet(iter(chunks), partial)
        else:
            _write_text(chunks, partial, _SEPARATORS[out.suffix.lower()])
        partial.replace(out)
    except OSError as error:
        raise UserError(f"Cannot write {out} ({error.strerror}). Change --out.") from error
    finally:
        partial.unlink(missing_ok=True)


def as_fields(cells: pa.Array) -> pa.Array:
    """The cells as CSV fields that no spreadsheet will run."""
    if not is_text(cells):
        # pandas spells values as Python does: True, 2.0, and a date without its midnight.
        cells = pa.array(cells.to_pandas(integer_object_nulls=True).astype("str"))
    text = cells.cast(pa.string()).fill_null("")
    if count(risky := pc.match_substring_regex(text, _FORMULA)):
        risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    if not count(awkward := pc.match_substring_regex(text, _NEEDS_QUOTES)):
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(awkward, quoted, text)


def _write_parquet(chunks: Iterator[pa.Table], path: Path) -> None:
    first = next(chunks)
    with parquet.ParquetWriter(path, first.schema) as file:
        for chunk in chain([first], chunks):
            file.write_table(chunk.cast(first.schema))


def _write_text(chunks: Iterable[pa.Table], path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, chunk in enumerate(chunks):
            if not number:
                names = as_fields(pa.array(chunk.column_names))
                print(*names.to_pylist(), sep=separator, file=file)
            for batch in chunk.combine_chunks().to_batches(_BATCH_ROWS):
                lines = pc.binary_join_element_wise(*map(as_fields, batch.columns), separator)
                file.writelines(f"{line}\n" for line in lines.to_pylist())
