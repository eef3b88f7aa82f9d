"""Giving a source's columns plain Arrow types: numbers, booleans, times, categories or text."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa


def to_arrow(values: pd.Series) -> pa.ChunkedArray:
    """The values in their own type if they share a plain one, or else as text."""
    try:
        cells = pa.table({"cells": pa.array(values, from_pandas=True)})["cells"]
    except (pa.ArrowException, OverflowError):
        cells = None
    if cells is None or _is_compound(cells.type):
        return to_arrow(values.astype(object).map(str, na_action="ignore").astype("str"))
    return as_type(cells, common_type([cells.type]))


def common_type(types: Collection[pa.DataType]) -> pa.DataType:
    """The plain type that holds values of all these types. Text holds anything."""
    schemas = [pa.schema({"cells": _plain(kind)}) for kind in types]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def as_type(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """The cells in a type that `common_type` chose for them."""
    if cells.type == kind:
        return cells
    if _is_compound(cells.type) or _is_bytes(cells.type):
        cells = pa.chunked_array([map(_as_text, cells.to_pylist())], pa.string())
    return cells.cast(kind, safe=False)


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _plain(kind.value_type))
    return pa.string() if _is_compound(kind) or _is_bytes(kind) or kind == "string_view" else kind


def _is_compound(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType)


def _is_bytes(kind: pa.DataType) -> bool:
    return "binary" in str(kind) and not pa.types.is_dictionary(kind)


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
