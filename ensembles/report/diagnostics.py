"""What the page's diagnostic charts show, reduced to a size that does not grow with the data."""

from dataclasses import dataclass

import numpy as np

from .records import Details

MOST_POINTS = 1000
MOST_CLASSES = 16
MOST_MEMBERS = 20
MOST_CORRELATED_ROWS = 20_000
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Scatter:
    actual: list[float]
    predicted: list[float]
    residuals: list[float]


@dataclass(frozen=True)
class ClassRow:
    name: str
    rows: int
    # How many of its rows were predicted as each shown class.
    predicted_as: list[int]
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class CalibrationBin:
    claimed: float
    observed: float
    rows: int


@dataclass(frozen=True)
class Correlations:
    names: list[str]
    matrix: list[list[float]]
    rows: int


def scatter(details: Details) -> Scatter:
    actual, predicted = np.asarray(details.actual, float), np.asarray(details.predicted, float)
    rows = _sample(np.isfinite(actual) & np.isfinite(predicted), MOST_POINTS)
    actual, predicted = actual[rows], predicted[rows]
    return Scatter(actual.tolist(), predicted.tolist(), (actual - predicted).tolist())


def class_rows(details: Details) -> list[ClassRow]:
    """The largest classes first. Their figures count every row, of shown classes or not."""
    actual, predicted = np.asarray(details.actual, int), np.asarray(details.predicted, int)
    count = len(details.classes)
    sizes, calls = np.bincount(actual, minlength=count), np.bincount(predicted, minlength=count)
    shown = np.argsort(-sizes, kind="stable")[:MOST_CLASSES]
    rows = []
    for code in shown:
        predicted_as = np.bincount(predicted[actual == code], minlength=count)
        hits, size, called = predicted_as[code], sizes[code], calls[code]
        with np.errstate(invalid="ignore"):
            figures = hits / called, hits / size, 2 * hits / (size + called)
        rows.append(ClassRow(details.classes[code], size, predicted_as[shown].tolist(), *figures))
    return rows


def calibration(details: Details) -> list[CalibrationBin]:
    """Of the positive class where there are two, and otherwise of each row's likeliest class."""
    if details.probabilities is None:
        return []
    probabilities = details.probabilities
    rows, columns = probabilities.shape
    place = details.classes.index(details.positive) if details.positive in details.classes else 1
    chosen = np.full(rows, place) if columns == 2 else probabilities.argmax(axis=1)
    claimed, right = probabilities[np.arange(rows), chosen], chosen == details.actual
    known = np.isfinite(claimed)
    claimed, right = claimed[known], right[known]
    bins = np.minimum((claimed * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    totals = zip(
        np.bincount(bins), np.bincount(bins, claimed), np.bincount(bins, right), strict=True
    )
    return [CalibrationBin(claim / size, hits / size, size) for size, claim, hits in totals if size]


def correlations(member_errors: dict[str, np.ndarray]) -> Correlations | None:
    """Pearson's r, on rows that every learner predicted. None if there is nothing to compare."""
    names = [name for name, errors in member_errors.items() if np.isfinite(errors).any()]
    names = names[:MOST_MEMBERS]
    if len(names) < 2:
        return None
    complete = np.all([np.isfinite(member_errors[name]) for name in names], axis=0)
    rows = _sample(complete, MOST_CORRELATED_ROWS)
    if len(rows) < 2:
        return None
    errors = np.array([member_errors[name][rows] for name in names], float)
    errors -= errors.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        errors /= np.linalg.norm(errors, axis=1, keepdims=True)
    # Not np.corrcoef: on busy cores its BLAS threads took longer than the rest of the page.
    return Correlations(names, np.einsum("ir,jr->ij", errors, errors).tolist(), len(rows))


def _sample(usable: np.ndarray, limit: int) -> np.ndarray:
    rows = np.flatnonzero(usable)
    return rows if len(rows) <= limit else np.random.default_rng(0).choice(rows, limit, False)
