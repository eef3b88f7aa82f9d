"""Finding stretches of a column that are empty or constant."""

from dataclasses import dataclass

import numpy as np

FEWEST_ROWS, MOST_SORTED_RUNS, LONGEST_BULK = 20, 30, 150


@dataclass(frozen=True)
class Gaps:
    """How often a column was empty, and its longest empty and constant stretches in rows."""

    empty_share: float
    longest_empty: int
    # None for a column such as a year or a season, which is constant for long by nature.
    longest_constant: int | None


def measure_gaps(column: np.ndarray) -> Gaps:
    empty = np.isnan(column)
    share = float(empty.mean())
    constant = int(np.diff(_edges(column)).max())
    slow = constant > max(FEWEST_ROWS, len(column) / 10)
    return Gaps(share, densest_stretch(empty, share)[1], None if slow else constant)


def empty_stretch(column: np.ndarray, known: Gaps) -> slice | None:
    rows, length = densest_stretch(np.isnan(column), known.empty_share)
    return rows if length >= max(FEWEST_ROWS, 2 * known.longest_empty) else None


def constant_stretch(column: np.ndarray, known: Gaps) -> slice | None:
    if known.longest_constant is None:
        return None
    edges = _edges(column)
    lengths = np.diff(edges)
    # A batch that is sorted by the column comes in a few long runs.
    is_sorted = 1 < len(lengths) <= MOST_SORTED_RUNS and np.median(lengths) >= 5
    # A few dozen like rows among many are one bulk order, and no broken column.
    needed = max(FEWEST_ROWS, 4 * known.longest_constant, min(LONGEST_BULK, len(column) / 4))
    if is_sorted or lengths.max() < needed:
        return None
    return slice(int(edges[lengths.argmax()]), int(edges[lengths.argmax() + 1]))


def densest_stretch(marked: np.ndarray, usual: float) -> tuple[slice, int]:
    """The stretch with most marks beyond the `usual` share, and the marked rows it is worth."""
    allowed = usual + 0.3 * (1 - usual)
    excess = np.concatenate([[0], (marked - allowed).cumsum()])
    stop = int((excess - np.minimum.accumulate(excess)).argmax())
    start = int(excess[: stop + 1].argmin())
    return slice(start, stop), round((excess[stop] - excess[start]) / max(1 - allowed, 1e-9))


def _edges(column: np.ndarray) -> np.ndarray:
    """Where each run of one value starts, and where the last one stops."""
    return np.flatnonzero(np.concatenate([[True], column[1:] != column[:-1], [True]]))
