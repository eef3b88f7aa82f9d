"""Finding a class by the label that a user typed, and choosing the positive class."""

from contextlib import suppress
from typing import Any

import numpy as np

Costs = dict[str, dict[str, float]]
_CONVENTIONAL = ("1", "true", "yes")


def find_class(label: Any, classes: np.ndarray) -> int | None:
    """The label's position in `classes`. Failing an exact match, `TRUE` finds True and `1` 1.0."""
    for spelling in (str, _loosely):
        wanted = spelling(label)
        places = [n for n, one in enumerate(classes) if spelling(one) == wanted]
        if len(places) == 1:
            return places[0]
    return None


def class_place(label: Any, classes: np.ndarray | None) -> int:
    """The label's position in `classes`, where it must be."""
    place = None if classes is None else find_class(label, classes)
    if place is None:
        raise ValueError(f"the target has no class {label!r}")
    return place


def usual_positive(y: np.ndarray, classes: np.ndarray) -> int:
    """The position of the class called 1, true or yes, or else of the rarer of two classes."""
    for label in _CONVENTIONAL:
        if (place := find_class(label, classes)) is not None:
            return place
    counts = np.bincount(y, minlength=2)
    return int(counts[1] <= counts[0])


def cost_matrix(costs: Costs, classes: np.ndarray) -> np.ndarray:
    """The costs with a row for each actual class and a column for each predicted one.

    Costs of a class that is not among `classes` are left out, since a fold can lack a rare one.
    """
    matrix = np.zeros((len(classes), len(classes)))
    places = {label: find_class(label, classes) for label in set(costs).union(*costs.values())}
    for actual, row in costs.items():
        for predicted, cost in row.items():
            cell = places[actual], places[predicted]
            if None not in cell:
                matrix[cell] = cost
    return matrix


def _loosely(label: Any) -> str | float:
    text = str(label).strip().casefold()
    with suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(text, text))
    return text
