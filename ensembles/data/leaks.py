"""Finding columns that give away the target.

Every test asks for an exact relation. A strong one with any scatter is just an easy table.
"""

import shlex
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from ..models.text import is_free_text
from .findings import Finding
from .names import listed

LEAK, POSSIBLE_LEAK = "leak", "possible_leak"
_SAMPLE_ROWS = 3000
# A code with thousands of values repeats only in a larger sample.
_CODE_SAMPLE_ROWS = 50_000
_ENOUGH_ROWS = 20
# In fewer rows than this, a strong but honest column is often in perfect order with the target.
_CONVINCING_ROWS = 40
_FEW_COLUMNS = 5
_SEARCH_STEPS = 30
# The error of a number kept in single precision or to six digits, as a share of its size.
_SHORT_FLOAT = 3e-6
# The largest error that is put down to rounding, as a share of the target's spread.
_MOST_ROUNDING = 2e-3


def find_leaks(
    frame: pd.DataFrame, features: list[str], target: str, classes: bool, groups: np.ndarray | None
) -> list[Finding]:
    """The columns that fix the target. Where rows are too few to be sure, the leak is possible."""
    sample = frame.iloc[_some_rows(len(frame), _SAMPLE_ROWS)]
    codes = pd.factorize(sample[target])[0]
    y = codes.astype(float) if sample[target].dtype == "str" else sample[target].to_numpy(float)
    leaks, numbers = [], {}
    for name in features:
        x = sample[name].to_numpy(float) if sample[name].dtype.kind in "bif" else None
        if how := _restates(sample[name], x, y, codes, classes):
            leaks.append(Finding(LEAK, f"{name!r} {how}", [name]))
            continue
        if x is not None and (how := _orders(x, y, codes, classes)):
            kind = LEAK if sample[name].count() >= _CONVINCING_ROWS else POSSIBLE_LEAK
            leaks.append(Finding(kind, f"{name!r} {how}", [name]))
            if kind == LEAK:
                continue
        if x is not None:
            numbers[name] = x
    if classes:
        found = {leak.columns[0] for leak in leaks}
        others = [name for name in features if name not in found]
        leaks += _finer_codes(frame, others, target, groups)
    return leaks + _formulas(pd.DataFrame(numbers), y)


def _some_rows(size: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).choice(size, most, False) if size > most else np.arange(size)


def _levels(values: pd.Series) -> np.ndarray:
    """One code for each distinct value, counting a missing one."""
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def _restates(
    values: pd.Series, x: np.ndarray | None, y: np.ndarray, codes: np.ndarray, classes: bool
) -> str | None:
    """How a column is the target in another form, if it is."""
    known = values.notna().to_numpy()
    if x is not None and known.sum() >= _ENOUGH_ROWS and _is_copy(x[known], y[known]):
        return "is a copy of it"
    # In a table of repeated rows, or of a few subjects, every measurement fixes the target.
    levels_each = 3 if classes and len(values) >= _CONVINCING_ROWS else 1
    if _determines(_levels(values), codes, levels_each):
        return "is a relabelling of it"
    if classes and _determines(known.astype(int), codes, levels_each):
        return "is empty for exactly one of its classes"
    return None


def _orders(x: np.ndarray, y: np.ndarray, codes: np.ndarray, classes: bool) -> str | None:
    """How the order of a column's numbers fixes the target, if it does."""
    known = ~np.isnan(x)
    if known.sum() < _ENOUGH_ROWS:
        return None
    if classes:
        cut = _is_cut(x[known], codes[known])
        return "is the number that its classes were cut from" if cut else None
    return "rises or falls exactly with it" if _is_monotone(x[known], y[known]) else None


def _finer_codes(
    frame: pd.DataFrame, features: list[str], target: str, groups: np.ndarray | None
) -> list[Finding]:
    """The columns of which each value belongs to one class, as a postcode does to a region."""
    rows = _some_rows(
        len(frame), min(_CODE_SAMPLE_ROWS, max(_SAMPLE_ROWS, 10**7 // frame.shape[1]))
    )
    sample = frame.iloc[rows]
    codes, leaks = _levels(sample[target]), []
    for name in features:
        values = sample[name]
        words = values.dtype == "str"
        if not (words or (values.dtype.kind in "if" and (values.dropna() % 1 == 0).all())):
            continue
        levels = _levels(values)
        if not _determines(levels, codes):
            continue
        # Copies of a row, and the rows of one group, are one piece of evidence.
        units = groups[rows] if groups is not None else hash_pandas_object(sample[features], False)
        first = ~pd.DataFrame({"unit": np.asarray(units), "level": levels}).duplicated().to_numpy()
        if first.sum() < _CONVINCING_ROWS or not _determines(levels[first], codes[first]):
            continue
        if not is_free_text(values) if words else _is_numeric_code(name, sample[features], codes):
            message = (
                f"each value of {name!r} belongs to one class (if those values are subjects, "
                f"pass --group {shlex.quote(name)} instead)"
            )
            leaks.append(Finding(LEAK, message, [name]))
    return leaks


def _is_numeric_code(name: str, table: pd.DataFrame, codes: np.ndarray) -> bool:
    """Whether whole numbers that fix the class are a code rather than a measurement.

    A measurement sorts the classes into a few ranges, or else is one of a subject's several traits.
    """
    changes = np.count_nonzero(np.diff(codes[np.argsort(table[name].to_numpy(), kind="stable")]))
    fixed = table.groupby(name).nunique().max() <= 1
    return bool(changes > codes.max() + 2 and not fixed.any())


def _formulas(columns: pd.DataFrame, y: np.ndarray) -> list[Finding]:
    """The columns from which the target was calculated, if it was."""
    unit = _last_digit(y)
    if terms := _linear_terms(columns, y, unit):
        return [Finding(LEAK, f"it is an exact (weighted) sum of {listed(terms)}", terms)]
    if (y > 0).all():
        logs = np.log(columns.where(columns > 0))
        # An error in proportion to a number is a constant one in its logarithm.
        rounding = _SHORT_FLOAT + (unit * float(_size(1 / y)) if unit else 0)
        if terms := _linear_terms(logs, np.log(y), rounding):
            return [Finding(LEAK, f"it is an exact product or ratio of {listed(terms)}", terms)]
    return []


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


def _determines(levels: np.ndarray, codes: np.ndarray, levels_each: float = np.inf) -> bool:
    """Whether rows with the same level have the same target, where that is no coincidence.

    `levels_each` is the most levels that there may be for each value of the target.
    """
    repeated = np.bincount(levels)[levels] > 1
    if repeated.mean() < 0.8:
        return False
    levels, codes = levels[repeated], codes[repeated]
    span = codes.max() + 1
    pairs, counts = np.unique(levels * span + codes, return_counts=True)
    agreeing = np.zeros(levels.max() + 1, dtype=int)
    np.maximum.at(agreeing, pairs // span, counts)
    level_count, target_count = np.count_nonzero(agreeing), len(np.unique(codes))
    if level_count > levels_each * target_count or 4 * level_count > len(codes):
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


def _linear_terms(columns: pd.DataFrame, y: np.ndarray, rounding: float) -> list[str]:
    """The few columns whose weighted sum is y to within `rounding`, by forward selection."""
    complete, names = np.ones(len(y), dtype=bool), []
    for name in columns.count().sort_values(ascending=False, kind="stable").index:
        still = complete & columns[name].notna().to_numpy()
        if still.sum() >= max(_ENOUGH_ROWS, len(y) / 10):
            complete = still
            names.append(name)
    y = y[complete]
    if not names or len(y) - np.unique(y, return_counts=True)[1].max() < 10:
        return []
    x = columns[names].to_numpy()[complete]
    # Errors as a share of each spread. Large numbers that vary little lose most to short floats.
    x_errors = _SHORT_FLOAT * _size(x) / np.where(x.std(axis=0) > 0, x.std(axis=0), np.inf)
    y_error = max(rounding, _SHORT_FLOAT * float(_size(y))) / y.std()
    x, y = _standardised(x), _standardised(y)
    tolerance = min(y_error, _MOST_ROUNDING)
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
        if np.linalg.norm(residual) <= _MOST_ROUNDING:
            weights = np.linalg.lstsq(x[:, chosen], y)[0]
            tolerance = min(y_error + np.abs(weights) @ x_errors[chosen], _MOST_ROUNDING)
    terms = {names[n] for n, weight in zip(chosen, weights, strict=True) if abs(weight) > tolerance}
    return [name for name in columns if name in terms] if len(terms) <= _FEW_COLUMNS else []


def _size(values: np.ndarray) -> np.ndarray:
    """The root mean square of each column."""
    return np.asarray(np.sqrt(np.mean(values**2, axis=0)))


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    return centred / np.where(length > 0, length, 1)


def _last_digit(values: np.ndarray) -> float:
    """The unit to which the values were rounded, which bounds how exact a sum can be."""
    return next((10.0**-n for n in range(8) if (values.round(n) == values).all()), 0.0)
