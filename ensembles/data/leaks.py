"""Finding columns that give away the target.

Every test asks for an exact relation. A strong one with any scatter is just an easy table.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from .findings import Finding
from .names import listed

_SAMPLE_ROWS = 3000
_ENOUGH_ROWS = 20
_FEW_COLUMNS = 5
_SEARCH_STEPS = 30


def find_leaks(
    frame: pd.DataFrame, features: list[str], target: str, classes: bool, groups: np.ndarray | None
) -> list[Finding]:
    if len(frame) > _SAMPLE_ROWS:
        frame = frame.iloc[np.random.default_rng(0).choice(len(frame), _SAMPLE_ROWS, replace=False)]
    codes = pd.factorize(frame[target])[0]
    y = codes.astype(float) if frame[target].dtype == "str" else frame[target].to_numpy(float)
    leaks, numbers = [], {}
    for name in features:
        x = frame[name].to_numpy(float) if frame[name].dtype.kind in "bif" else None
        if how := _alone(frame[name], x, y, codes, classes):
            leaks.append(Finding("leak", f"{name!r} {how}", [name]))
        elif x is not None:
            numbers[name] = x
    columns = pd.DataFrame(numbers)
    if terms := _linear_terms(columns, y):
        leaks.append(Finding("leak", f"it is an exact (weighted) sum of {listed(terms)}", terms))
    elif (y > 0).all() and (terms := _linear_terms(np.log(columns.where(columns > 0)), np.log(y))):
        leaks.append(Finding("leak", f"it is an exact product or ratio of {listed(terms)}", terms))
    return leaks


def _alone(
    values: pd.Series, x: np.ndarray | None, y: np.ndarray, codes: np.ndarray, classes: bool
) -> str | None:
    """How one column gives away the target, if it does."""
    known = values.notna().to_numpy()
    if x is not None and known.sum() >= _ENOUGH_ROWS:
        if _is_copy(x[known], y[known]):
            return "is a copy of it"
        if classes and _is_cut(x[known], codes[known]):
            return "is the number that its classes were cut from"
        if not classes and _is_monotone(x[known], y[known]):
            return "rises or falls exactly with it"
    if _determines(pd.factorize(values, use_na_sentinel=False)[0], codes, classes):
        return "is a relabelling of it"
    if classes and _determines(known.astype(int), codes, classes):
        return "is empty for exactly one of its classes"
    return None


def _is_copy(x: np.ndarray, y: np.ndarray) -> bool:
    # The commonest value is set aside, because two columns that are mostly zero agree anyway.
    values, counts = np.unique(y, return_counts=True)
    usual = values[counts.argmax()]
    telling = (x != usual) | (y != usual)
    return bool(telling.sum() >= 5 and (x == y)[telling].mean() >= 0.98)


def _is_monotone(x: np.ndarray, y: np.ndarray) -> bool:
    if min(len(np.unique(x)), len(np.unique(y))) < 4:
        return False
    # A column that is nearly constant is in order with anything at both ends.
    if np.unique(x, return_counts=True)[1].max() > len(x) - 10:
        return False
    return any((np.diff(y[np.lexsort((y, sign * x))]) >= 0).all() for sign in (1, -1))


def _determines(levels: np.ndarray, codes: np.ndarray, classes: bool) -> bool:
    """Whether rows with the same level have the same target, where that is no coincidence."""
    repeated = np.bincount(levels)[levels] > 1
    if repeated.mean() < 0.8:
        return False
    levels, codes = levels[repeated], codes[repeated]
    span = codes.max() + 1
    pairs, counts = np.unique(levels * span + codes, return_counts=True)
    agreeing = np.zeros(levels.max() + 1, dtype=int)
    np.maximum.at(agreeing, pairs // span, counts)
    level_count, target_count = np.count_nonzero(agreeing), len(np.unique(codes))
    # In a table of repeated rows, or of a few subjects, every measurement fixes the target.
    if level_count > (3 if classes else 1) * target_count or 4 * level_count > len(codes):
        return False
    minority = len(codes) - np.bincount(codes).max()
    return bool(minority >= 5 and len(codes) - agreeing.sum() <= 0.01 * minority)


def _is_cut(x: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the classes are ranges of x that touch. Well separated clusters leave gaps."""
    values, level = np.unique(x, return_inverse=True)
    low, high = np.full(len(values), codes.max()), np.zeros(len(values), dtype=int)
    np.minimum.at(low, level, codes)
    np.maximum.at(high, level, codes)
    # A number that was rounded after the cut has both classes at the threshold itself.
    pure = low == high
    class_count = len(np.unique(codes))
    if (~pure).sum() >= class_count or pure[level].mean() < 0.9:
        return False
    ranges = np.split(values[pure], np.flatnonzero(np.diff(low[pure])) + 1)
    minority = len(codes) - np.bincount(codes).max()
    if minority < 5 or not 2 <= class_count <= len(ranges) <= class_count + 1:
        return False
    touching = [_touch(below, above) for below, above in pairwise(ranges)]
    return 2 * sum(touching) > len(touching)


def _touch(below: np.ndarray, above: np.ndarray) -> bool:
    """Whether values lie about as densely around a boundary as within the ranges beside it."""
    if min(len(below), len(above)) == 1:
        return True
    spacing = max(2 * np.ptp(np.percentile(s, [25, 75])) / (len(s) - 1) for s in (below, above))
    reach = int(np.clip(min(len(below), len(above)) // 4, 1, 15))
    return bool(above[reach - 1] - below[-reach] <= 2.2 * spacing * (2 * reach - 1))


def _linear_terms(columns: pd.DataFrame, y: np.ndarray) -> list[str]:
    """The few columns of which y is an exact linear combination, by forward selection."""
    complete, names = np.ones(len(y), dtype=bool), []
    for name in columns.count().sort_values(ascending=False, kind="stable").index:
        still = complete & columns[name].notna().to_numpy()
        if still.sum() >= max(_ENOUGH_ROWS, len(y) / 10):
            complete = still
            names.append(name)
    y = y[complete]
    if not names or len(y) - np.unique(y, return_counts=True)[1].max() < 10:
        return []
    x = _standardised(columns[names].to_numpy()[complete])
    tolerance = max(1e-6, min(_last_digit(y) / y.std(), 2e-3))
    y = _standardised(y)
    rest, residual = x.copy(), y.copy()
    chosen: list[int] = []
    while np.linalg.norm(residual) > tolerance:
        lengths = np.einsum("ij,ij->j", rest, rest)
        gains = np.where(lengths > 1e-14, (residual @ rest) ** 2 / np.maximum(lengths, 1e-14), 0)
        if not gains.any() or len(chosen) >= min(_SEARCH_STEPS, len(y) // 3):
            return []
        chosen.append(int(gains.argmax()))
        direction = rest[:, chosen[-1]] / np.sqrt(lengths[chosen[-1]])
        residual -= direction * (direction @ residual)
        rest -= np.outer(direction, direction @ rest)
    weights = np.linalg.lstsq(x[:, chosen], y)[0]
    terms = {names[n] for n, weight in zip(chosen, weights, strict=True) if abs(weight) > tolerance}
    return [name for name in columns if name in terms] if len(terms) <= _FEW_COLUMNS else []


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    return centred / np.where(length > 0, length, 1)


def _last_digit(values: np.ndarray) -> float:
    """The unit to which the values were rounded, which bounds how exact a sum can be."""
    return next((10.0**-n for n in range(8) if (values.round(n) == values).all()), 0.0)
