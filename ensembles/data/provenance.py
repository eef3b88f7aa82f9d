"""Fingerprints of what a model was trained on, to find the rows that it has never seen."""

import io
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import UserError
from ..models.cells import BLANK_CODE, text_codes
from ..models.table import DATE, Columns

FORMAT = 1
# The name under which groups are kept, whatever their column is called.
GROUPS = "(groups)"
# A file saved with fewer digits still holds the same rows.
_KEPT_BITS = 16


@dataclass(frozen=True)
class Provenance:
    """One hash for each training row's features, and for each value of each ID or group column."""

    columns: Columns
    rows: np.ndarray
    keys: dict[str, np.ndarray]

    @classmethod
    def of(cls, X: Any, keys: Mapping[str, pd.Series]) -> "Provenance":
        columns, rows = row_hashes(X)
        hashed = {name: np.setdiff1d(text_codes(key), [BLANK_CODE]) for name, key in keys.items()}
        return cls(columns, np.sort(rows), hashed)

    def has_seen(self, X: Any, keys: Mapping[str, pd.Series]) -> np.ndarray:
        """For each row, whether it, its ID or its group was in training."""
        seen = np.isin(row_hashes(X, self.columns)[1], self.rows)
        for name in self.keys.keys() & keys.keys():
            seen |= np.isin(text_codes(keys[name]), self.keys[name])
        return seen

    def to_bytes(self) -> bytes:
        about = {"format": FORMAT, "columns": asdict(self.columns), "keys": list(self.keys)}
        stream = io.BytesIO()
        np.savez(stream, *self.keys.values(), about=json.dumps(about), rows=self.rows)
        return stream.getvalue()

    @classmethod
    def load(cls, path: Path) -> "Provenance":
        with np.load(path) as stored:
            about = json.loads(stored["about"].item())
            if about["format"] > FORMAT:
                raise UserError("This model's fingerprints come from a newer release. Upgrade.")
            names, kinds, named = (about["columns"][key] for key in ("names", "kinds", "named"))
            keys = {name: stored[f"arr_{number}"] for number, name in enumerate(about["keys"])}
            return cls(Columns(tuple(names), tuple(kinds), named), stored["rows"], keys)


def row_hashes(X: Any, columns: Columns | None = None) -> tuple[Columns, np.ndarray]:
    """Hashes that ignore dtypes and rounding. Stored ones are compared with these, so they stay."""
    if sparse.issparse(X):
        rows = X.tolil()
        X = pd.DataFrame({"x0": [repr(row) for row in zip(rows.rows, rows.data, strict=True)]})
    elif np.ndim(X) == 1 or (isinstance(X, np.ndarray) and X.dtype.kind in "OU"):
        X = pd.DataFrame(np.asarray(X)).add_prefix("x").infer_objects()
    columns = columns or Columns.of(X)
    values = columns.convert(X)
    hashes = np.zeros(len(values), dtype=np.uint64)
    exact = np.array(columns.kinds) == DATE
    for start in range(0, len(values), 10_000):
        block = values[start : start + 10_000]
        fraction, exponent = np.frexp(block)
        rounded = np.ldexp(np.round(fraction * 2**_KEPT_BITS), exponent - _KEPT_BITS)
        block = np.where(exact | (block == np.round(block)), block, rounded) + 0.0
        bits = np.nan_to_num(block, nan=-1e300).view(np.uint64)
        places = np.arange(1, bits.shape[1] + 1, dtype=np.uint64)
        hashes[start : start + 10_000] = _mixed(_mixed(bits) + places).sum(axis=1)
    return columns, hashes


def _mixed(bits: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits
