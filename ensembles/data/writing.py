"""Writing predictions beside the rows that they are for."""

import os
from pathlib import Path
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from ..errors import UserError
from .cells import is_text
from .names import fold
from .sources import Source, read_cells
from .spec import ReadOptions

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = r"^\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|^[\t\r]"
# A signed number or a lone dash is safe, and must stay as it is for the next program to read.
_HARMLESS = r"^\s*[-+]?(?:[\d.,' \x{a0}\x{202f}]+(?:[eE][-+]?\d+)?%?|inf|-)?\s*$"
_BATCH_ROWS = 20_000


def check_destination(source: Source, out: Path) -> None:
    """Raise now if predictions for `source` could not be written to `out` later."""
    if out.suffix.lower() not in (*_SEPARATORS, ".parquet") or out.is_dir():
        raise UserError(f"Cannot write {out}. Give --out a .csv, .tsv or .parquet file.")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise UserError(f"{out.parent} is not a folder that can be written to. Change --out.")
    if isinstance(source, pd.DataFrame) or not out.exists():
        return
    if (path := Path(source).expanduser()).exists() and out.samefile(path):
        raise UserError(f"{out} is the input table. Give --out another name.")


def write_predictions(source: Source, options: ReadOptions, added: pd.DataFrame, out: Path) -> None:
    """Write the source's cells as they are, then `added`, whose rows match those of `read`."""
    check_destination(source, out)
    given = read_cells(source, options).columns
    new = {str(name): pa.array(values, from_pandas=True) for name, values in added.items()}
    clashing, columns = {*map(fold, new)}, {}
    for name, cells in given.items():
        while fold(name) in clashing or name in columns:
            name += "_input"
        columns[name] = cells
    table = pa.table(columns | new)
    partial = out.with_name(f".{uuid4().hex}.partial")
    try:
        if out.suffix.lower() == ".parquet":
            parquet.write_table(table, partial)
        else:
            _write_text(table, partial, _SEPARATORS[out.suffix.lower()])
        partial.replace(out)
    except OSError as error:
        raise UserError(f"Cannot write {out} ({error.strerror}). Change --out.") from error
    finally:
        partial.unlink(missing_ok=True)


def _write_text(table: pa.Table, path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        print(*as_fields(pa.array(table.column_names)).to_pylist(), sep=separator, file=file)
        for batch in table.to_batches(_BATCH_ROWS):
            lines = pc.binary_join_element_wise(*map(as_fields, batch.columns), separator)
            file.writelines(f"{line}\n" for line in lines.to_pylist())


def as_fields(cells: pa.Array) -> pa.Array:
    """The cells as CSV fields that no spreadsheet will run."""
    if not is_text(cells):
        # pandas spells values as Python does: True, 2.0, and a date without its midnight.
        cells = pa.array(cells.to_pandas(integer_object_nulls=True).astype("str"))
    text = cells.cast(pa.string()).fill_null("")
    risky = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS)
    )
    text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    # Semicolons too, since some spreadsheets would start a new cell, and a formula, after one.
    awkward = pc.match_substring_regex(text, '[",;\t\r\n]')
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(awkward, quoted, text)
