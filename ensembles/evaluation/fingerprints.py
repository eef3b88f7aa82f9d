"""Digests that are equal across processes exactly when the data are."""

import hashlib
from typing import Any
from weakref import WeakKeyDictionary

import joblib
import numpy as np
import pandas as pd

from ..models.sample import Sample

_SAMPLE_DIGESTS: WeakKeyDictionary[Sample, str] = WeakKeyDictionary()


def digest(*parts: Any) -> str:
    """Hash arrays, and anything else whose `repr` says all there is to say."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).view(np.uint8).data)
        else:
            state.update(repr(part.tolist() if isinstance(part, np.ndarray) else part).encode())
        state.update(b"\0")
    return state.hexdigest()[:32]


def sample_digest(sample: Sample) -> str:
    """Fingerprint a sample's features, target, weights and layout. Each is read only once."""
    if sample not in _SAMPLE_DIGESTS:
        _SAMPLE_DIGESTS[sample] = _digest_rows(sample)
    return _SAMPLE_DIGESTS[sample]


def _digest_rows(sample: Sample) -> str:
    raw, layout = sample.table.raw(), sample.layout
    if isinstance(raw, pd.DataFrame):
        features = [part for name, column in raw.items() for part in (name, _column_digest(column))]
        features.append(_column_digest(raw.index.to_series(index=range(len(raw)))))
    else:
        features = [joblib.hash(raw)]
    return digest(*features, sample.y, sample.classes, sample.weights, layout.groups, layout.time)


def _column_digest(column: pd.Series) -> str:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return digest(column.to_numpy())
    levels = column.cat.categories.tolist() if column.dtype == "category" else None
    codes, cells = pd.factorize(column)
    return digest(str(column.dtype), levels, codes, cells.tolist())
