"""Fingerprints of what a model was trained on, to find the rows that it has never seen.

Stored fingerprints are compared with new ones, so the arithmetic here is part of the format.
"""

import io
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from scipy import sparse
from scipy.spatial import KDTree

from ..errors import UserError
from ..models.base import one_thread
from ..models.cells import BLANK_CODE, text_codes
from ..models.table import NUMBER, Columns, as_frame

FORMAT = 1
# The name under which groups are kept, whatever their column is called.
GROUPS = "(groups)"
_STORED = ("names", "kinds", "named")
_AXES, _SAMPLE, _BLOCK = 4, 10_000, 20_000
# A cell's side, as a share of the usual distance from a row to its nearest neighbour.
_CELL_SHARE = 0.05


@dataclass(frozen=True)
class Grid:
    """A way to hash rows so that saving them with fewer digits seldom changes a hash.

    Text, dates and whole numbers must match exactly. The `fractional` columns are scaled,
    projected on a few fixed axes, and cut into cells.
    """

    fractional: list[int]
    centres: list[float]
    spreads: list[float]
    cell: float = 1.0

    @classmethod
    def of(cls, values: np.ndarray, columns: Columns) -> "Grid":
        some = values[:: -(-len(values) // _SAMPLE)]
        inexact = (np.nan_to_num(some) % 1 != 0).any(axis=0) & (np.array(columns.kinds) == NUMBER)
        levels = [np.nanquantile(column, [0.1, 0.5, 0.9]) for column in some[:, inexact].T]
        low, centres, high = np.reshape(levels, (-1, 3)).T
        spreads = np.where(high > low, (high - low) / 2.5, 1.0)
        grid = cls(np.flatnonzero(inexact).tolist(), centres.tolist(), spreads.tolist())
        points = np.unique(grid._places(some), axis=0)
        if len(points) < 2:
            return replace(grid, cell=1e-4)
        nearest = np.median(KDTree(points).query(points, 2)[0][:, 1])
        return replace(grid, cell=float(_CELL_SHARE * nearest * (len(some) / len(values)) ** 0.5))

    def hashes(self, values: np.ndarray, nudges: list[tuple[float, ...]]) -> np.ndarray:
        """For each nudge, in cells along each axis, every row's hash."""

        def hashed(start: int) -> list[np.ndarray]:
            block = values[start : start + _BLOCK]
            places, exact = self._places(block) / self.cell, block.copy()
            exact[:, self.fractional] *= 0
            rest = _hashed(exact)
            return [_mixed(rest) + _hashed(np.floor(places + nudge)) for nudge in nudges]

        with one_thread(), ThreadPoolExecutor(cpu_count()) as threads:
            return np.concatenate(list(threads.map(hashed, range(0, len(values), _BLOCK))), axis=1)

    def _places(self, values: np.ndarray) -> np.ndarray:
        count = len(self.fractional)
        scaled = np.arcsinh((values[:, self.fractional] - self.centres) / self.spreads)
        axes = _mixed(np.arange(1, count * _AXES + 1, dtype=np.uint64)) / 2.0**63 - 1
        return np.nan_to_num(scaled) @ axes.reshape(count, _AXES) / max(count, 1) ** 0.5


@dataclass(frozen=True)
class Provenance:
    """What a model was trained on, as hashes of its rows and of its IDs and groups."""

    columns: Columns
    grid: Grid
    rows: np.ndarray
    keys: dict[str, np.ndarray]

    @classmethod
    def of(cls, X: Any, keys: Mapping[str, pd.Series]) -> "Provenance":
        columns, values = as_values(X)
        grid = Grid.of(values, columns)
        hashed = {name: np.setdiff1d(text_codes(key), [BLANK_CODE]) for name, key in keys.items()}
        return cls(columns, grid, np.sort(grid.hashes(values, [(0.5,) * _AXES])[0]), hashed)

    def has_seen(self, X: Any, keys: Mapping[str, pd.Series]) -> np.ndarray:
        """For each row, whether it, its ID or its group was in training."""
        seen = self._matches(X) >= 0
        for name in self.keys.keys() & keys.keys():
            seen |= np.isin(text_codes(keys[name]), self.keys[name])
        return seen

    def is_new(self, X: Any) -> np.ndarray:
        """For each row, whether training lacked it, or held fewer copies than X has so far."""
        matches = self._matches(X)
        earlier = pd.Series(matches).groupby(matches).cumcount().to_numpy()
        copies = np.append(np.unique(self.rows, return_counts=True)[1], 0)
        return np.asarray(earlier >= copies[matches])

    def _matches(self, X: Any) -> np.ndarray:
        """For each row, its place among the distinct training hashes, or -1."""
        # Its own cell first. Rounding may have carried a row over the edge into the next.
        nudges = [(0.5,) * _AXES, *product((0.1, 0.9), repeat=_AXES)]
        known = pd.Index(np.unique(self.rows))
        own, *others = self.grid.hashes(as_values(X, self.columns)[1], nudges)
        matches = known.get_indexer(own)
        for tried in others:
            matches[matches < 0] = known.get_indexer(tried[matches < 0])
        return np.asarray(matches)

    def to_bytes(self) -> bytes:
        columns = {key: getattr(self.columns, key) for key in _STORED}
        about = {"format": FORMAT, "columns": columns, "grid": asdict(self.grid)}
        text, stream = json.dumps(about | {"keys": list(self.keys)}), io.BytesIO()
        np.savez(stream, *self.keys.values(), about=text, rows=self.rows)
        return stream.getvalue()

    @classmethod
    def load(cls, path: Path) -> "Provenance":
        with np.load(path) as stored:
            about = json.loads(stored["about"].item())
            if about["format"] > FORMAT:
                raise UserError("This model's fingerprints come from a newer release. Upgrade.")
            names, kinds, named = (about["columns"][key] for key in _STORED)
            columns = Columns(tuple(names), tuple(kinds), named)
            keys = {name: stored[f"arr_{number}"] for number, name in enumerate(about["keys"])}
            return cls(columns, Grid(**about["grid"]), stored["rows"], keys)


def row_hashes(X: Any) -> np.ndarray:
    """One hash for each row, in single precision and whatever the dtypes."""
    _, values = as_values(X)
    blocks = (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))
    return np.concatenate([_hashed(block.astype(np.float32).astype(float)) for block in blocks])


def as_values(X: Any, columns: Columns | None = None) -> tuple[Columns, np.ndarray]:
    """Rows in any container as a matrix of floats, with the columns by which they were read."""
    X = as_frame(X)
    if sparse.issparse(X):
        rows = X.tolil()
        X = pd.DataFrame({"x0": [repr(row) for row in zip(rows.rows, rows.data, strict=True)]})
    elif np.ndim(X) == 1 or (isinstance(X, np.ndarray) and X.dtype.kind in "OU"):
        X = pd.DataFrame(np.asarray(X)).add_prefix("x").infer_objects()
    # A row is the same row after a reader has made a gap of its NA.
    columns = columns or replace(Columns.of(X), free_text=(), worded=(), titled=())
    return columns, columns.convert(X)


def _hashed(values: np.ndarray) -> np.ndarray:
    bits = np.where(np.isnan(values), -1e300, values + 0.0).view(np.uint64)
    return np.asarray(_mixed(_mixed(bits) + np.arange(bits.shape[1], dtype=np.uint64)).sum(axis=1))


def _mixed(bits: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits
