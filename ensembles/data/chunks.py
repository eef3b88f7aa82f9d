"""Gathering a source's rows into chunks that fit in memory."""

import math
from collections.abc import Iterable, Iterator

import pyarrow as pa

CHUNK_ROWS = 100_000
CHUNK_CELLS = 5_000_000
CHUNK_BYTES = 2**27


def chunk_rows(columns: int) -> int:
    return min(CHUNK_ROWS, CHUNK_CELLS // max(columns, 1))


def in_chunks(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The rows of tables with one schema, in tables of about a chunk's size."""
    held, rows, size = [], 0, 0
    for piece in pieces:
        held.append(piece)
        rows, size = rows + len(piece), size + piece.nbytes
        most = chunk_rows(piece.num_columns)
        if rows >= most or size >= CHUNK_BYTES:
            chunk, held, rows, size = pa.concat_tables(held), [], 0, 0
            step = math.ceil(len(chunk) / max(round(len(chunk) / most), 1))
            yield from (chunk.slice(start, step) for start in range(0, len(chunk), step))
    if held:
        yield pa.concat_tables(held)
