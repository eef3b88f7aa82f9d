"""Counting tries at one champion on one data set, so that trying again buys nothing."""

from typing import Any

import numpy as np

from ..data.provenance import row_hashes
from ..evaluation.fingerprints import digest
from ..evaluation.problem import Problem
from ..tracking.history import Event

SKETCH_SIZE = 32
# Tables that share this much of their rows are one data set.
SAME_DATA = 0.5


def describe_data(problem: Problem) -> dict[str, Any]:
    """What the history keeps of the data: no values, but enough to know it after small edits."""
    sample = problem.sample
    lowest = np.unique(row_hashes(problem.origin.frame).astype(np.uint32))[:SKETCH_SIZE]
    return {
        "name": problem.origin.source,
        "rows": len(sample),
        "fingerprint": problem.fingerprint,
        "target": digest(np.sort(sample.y), sample.classes),
        "sketch": [int(value) for value in lowest],
    }


def same_data(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Other columns leave the target as it was; other rows leave most of the sketch."""
    if one["target"] == other.get("target"):
        return True
    ours, theirs = set(one["sketch"]), set(other.get("sketch", []))
    lowest = sorted(ours | theirs)[:SKETCH_SIZE]
    return len(ours & theirs & set(lowest)) >= SAME_DATA * len(lowest)


def attempt_number(
    history: list[Event], champion: int | None, data: dict[str, Any], key: str
) -> int:
    """One more than the other inputs that were tested. A try that reached no test is free."""
    tried = {
        event.key
        for event in history
        if event.kind == "challenge"
        and event.champion == champion
        and (event.verdict or {}).get("comparison") != "none"
        and same_data(data, event.data)
    }
    return len(tried - {key}) + 1
