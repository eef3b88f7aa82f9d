"""Small operations on Arrow arrays of text, which the grammar of cells is built from."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Array: TypeAlias = pa.Array | pa.ChunkedArray


def is_text(cells: Array) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def trimmed(cells: Array, blanks: Sequence[str]) -> Array:
    """Any cells as text without surrounding space, with null for the `blanks`."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if not is_text(cells):
        cells = cells.cast(pa.string())
    text = pc.utf8_trim_whitespace(cells)
    return without(text, pc.is_in(text, pa.array(blanks, text.type)))


def matches(text: Array, pattern: str) -> Array:
    """Whether each whole cell matches; null stays null."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def count(flags: Array) -> int:
    """How many of the flags are true."""
    return flags.true_count if isinstance(flags, pa.Array) else sum(map(count, flags.chunks))


def without(text: Array, unwanted: Array) -> Array:
    """The cells, with null in place of the unwanted ones."""
    return pc.if_else(unwanted, None, text) if count(unwanted) else text


def sample(text: Array, size: int = 500) -> Array:
    """Cells from all along the column. Slices, because `take` would copy the whole column."""
    if len(text) <= size:
        return text
    starts = np.linspace(0, len(text) - size // 10, 10).astype(int)
    return pa.concat_arrays([_joined(text.slice(start, size // 10)) for start in starts])


def factorized(text: Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells, and each cell's place among them; -1 for null."""
    encoded = _joined(text).dictionary_encode()
    return encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()


def _joined(text: Array) -> pa.Array:
    return text if isinstance(text, pa.Array) else text.combine_chunks()
