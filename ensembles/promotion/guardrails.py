"""A study's optional conditions: what a winner must not make worse."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..data.names import resolve
from ..errors import UserError, suggest
from ..evaluation.choosing import other_metric
from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..models.cells import text_codes
from ..models.metrics import Metric, get_metric
from ..studies.schema import Guardrails
from .judging import Pairing


def check_guardrails(problem: Problem, rails: Guardrails) -> None:
    """Fail before fitting if one names a metric, class or slice that is not there."""
    list(_conditions(problem, rails, strict=True))


def measure_guardrails(
    problem: Problem, rails: Guardrails, pairing: Pairing
) -> dict[str, tuple[int, float, float]]:
    """For each guardrail's wording: its rows, the challenger's gain on them, and the tolerance."""
    measured = {}
    for what, metric, rows, tolerance in _conditions(problem, rails):
        part = np.flatnonzero(rows[pairing.rows])
        gain = pairing.gain(problem, metric, part) if len(part) else np.nan
        measured[what] = len(part), gain, tolerance
    return measured


def broken_guardrail(
    rails: Guardrails, challenger: Result, measured: dict[str, tuple[int, float, float]]
) -> str | None:
    """The objection of the first guardrail that the challenger breaks, if any."""
    for what, value, limit, unit in (
        ("its size", (challenger.size_bytes or np.nan) / 1e6, rails.max_size_mb, "MB"),
        ("its time for one row", challenger.latency_ms or np.nan, rails.max_latency_ms, "ms"),
    ):
        if limit is not None and not value <= limit:
            return f"{what} is {value:.3g} {unit}, over the limit of {limit:g}"
    for what, (_, gain, tolerance) in measured.items():
        if np.isnan(gain):
            return f"{what} cannot be measured on the rows that were compared"
        if gain < -tolerance - 1e-12:
            return f"{what} is worse by {-gain:.3g}, and the study tolerates {tolerance:g}"
    return None


def _conditions(
    problem: Problem, rails: Guardrails, strict: bool = False
) -> Iterator[tuple[str, Metric, np.ndarray, float]]:
    """Each one's wording, metric, rows and tolerated fall. With `strict`, it must have rows."""
    frame, sample, place = problem.origin.frame, problem.sample, "gate.guardrails"
    everything = np.ones(len(sample), dtype=bool)
    for name, tolerance in rails.metrics.items():
        yield (
            name,
            other_metric(problem.metric, name, sample, f"{place}.metrics"),
            everything,
            tolerance,
        )
    labels = [] if sample.classes is None else [str(label) for label in sample.classes]
    for label, tolerance in rails.classes.items():
        if strict and label not in labels:
            raise UserError(
                f"{place}.classes: there is no class {label!r}. {suggest(label, labels)}"
            )
        # Accuracy within one class is its recall.
        rows = sample.y == [*labels, label].index(label)
        yield f"the recall of {label!r}", get_metric("accuracy"), rows, tolerance
    for name, part in rails.slices.items():
        if not isinstance(frame, pd.DataFrame):
            raise UserError(f"{place}.slices needs named columns. Pass X as a DataFrame.")
        column = frame[resolve(part.column, list(frame), f"slice {name}")]
        rows = np.isin(text_codes(column), text_codes(pd.Series(part.values)))
        if strict and not rows.any():
            hint = suggest(part.values[0], column.dropna().unique()[:1000])
            raise UserError(f"{place}.slices.{name} matches no row. {hint}")
        yield f"{problem.metric.name} on the slice {name!r}", problem.metric, rows, part.tolerance
