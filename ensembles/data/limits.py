"""How large a table may be. Past these sizes a run would exhaust memory instead of finishing."""

from collections.abc import Collection

from ..errors import UserError
from .names import listed

MAX_BYTES = 4 * 10**9
MAX_WORKBOOK_BYTES = 200 * 10**6
MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 250_000_000
MAX_CLASSES = 200
MIN_ROWS = 20


def check_bytes(name: str, size: int, limit: float) -> None:
    if size > limit:
        raise UserError(
            f"{name} takes over {limit / 1e6:,.0f} MB, the limit. "
            "Use a sample of its rows, or save it as Parquet."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    for count, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise UserError(f"{name} has over {limit:,} {what}, the limit. Use a part of it.")


def check_classes(target: str, classes: Collection[object]) -> None:
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"The target {target!r} has {len(classes):,} classes ({listed(classes, 3)}); the "
            f"limit is {MAX_CLASSES}. Merge rare classes, or check that this is the right column."
        )
