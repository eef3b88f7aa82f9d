"""Counting tries at one champion on the same rows, so that trying again buys nothing."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.provenance import row_hashes
from ..evaluation.fingerprints import digest
from ..evaluation.problem import Problem
from ..gate.multiplicity import spends_an_attempt
from ..gate.verdict import Verdict
from ..models.sample import Sample
from ..tracking.history import Event

SKETCH_SIZE, SKETCHED_COLUMNS = 128, 8
# A target with more distinct values than this identifies its rows without help from a column.
TELLING_TARGET = 100
# A table has new rows once it has grown by this share and by this many rows...
GROWTH, FEWEST_NEW_ROWS = 0.01, 10
# ...or once this share of its rows is new, as in a window that slides.
TURNOVER = 0.05


def describe_data(problem: Problem) -> dict[str, Any]:
    """What the history keeps of the data: no values, but enough to know it after small edits."""
    sample, frame = problem.sample, problem.origin.frame
    lowest = np.unique(row_hashes(frame).astype(np.uint32))[:SKETCH_SIZE]
    return {
        "name": problem.origin.source,
        "rows": len(sample),
        "fingerprint": problem.fingerprint,
        "target": digest(np.sort(sample.y), sample.classes),
        "columns": _column_digests(sample),
        "sketch": [int(value) for value in lowest],
    }


def attempt_number(
    history: list[Event], champion: int | None, data: dict[str, Any], key: str
) -> int:
    """One more than the other inputs that have spent an attempt at `champion` on these rows."""
    tried = {
        event.key
        for event in history
        if event.kind == "challenge"
        and event.champion == champion
        and event.verdict
        and spends_an_attempt(Verdict.from_dict(event.verdict))
        and _same_rows(data, event.data)
    }
    return len(tried - {key}) + 1


def _same_rows(now: dict[str, Any], then: dict[str, Any]) -> bool:
    """Whether today's table is an earlier one, give or take its order, columns and a few rows."""
    if now["target"] == then["target"]:
        # Any two balanced samples have the same target, so some columns must agree too.
        ours, theirs = set(now["columns"]), set(then.get("columns", []))
        if len(ours & theirs) >= min(2, len(ours), len(theirs)):
            return True
    if now["rows"] - then["rows"] >= max(FEWEST_NEW_ROWS, GROWTH * then["rows"]):
        return False
    # A sketch holds every hash up to its last, so today's hashes up to there can be looked up.
    comparable = [value for value in now["sketch"] if value <= then["sketch"][-1]]
    new = set(comparable) - set(then["sketch"])
    return len(new) < TURNOVER * len(comparable)


def _column_digests(sample: Sample) -> list[str]:
    """How the first few columns pair with the target, whatever their names, units and row order."""
    target, levels = pd.factorize(sample.y, sort=True)
    if len(levels) > TELLING_TARGET and sample.classes is None:
        return []
    raw = sample.table.raw()
    if isinstance(raw, pd.DataFrame):
        columns = [column for _, column in raw.iloc[:, :SKETCHED_COLUMNS].items()]
    elif isinstance(raw, np.ndarray) and raw.ndim == 2:
        columns = list(raw.T[:SKETCHED_COLUMNS])
    else:
        columns = [row_hashes(raw)]
    sortable = (column.astype(str) if column.dtype.kind == "O" else column for column in columns)
    ranks = (pd.factorize(column, sort=True)[0] for column in sortable)
    return [digest(np.sort(rank * len(levels) + target))[:8] for rank in ranks if rank.any()]
