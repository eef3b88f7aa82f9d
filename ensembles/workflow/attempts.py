"""Counting tries at one champion on one data set, so that trying again buys nothing."""

from itertools import takewhile
from typing import Any

import numpy as np

from ..data.provenance import row_hashes
from ..evaluation.fingerprints import digest
from ..tracking.history import Event
from .problem import Problem

SKETCH_SIZE = 32
# Tables that share this much of their rows are one data set.
SAME_DATA = 0.5


def describe_data(problem: Problem) -> dict[str, Any]:
    """What the history keeps of the data: no values, but enough to know it after small edits."""
    sample = problem.sample
    lowest = np.unique(row_hashes(problem.frame).astype(np.uint32))[:SKETCH_SIZE]
    return {
        "name": problem.source,
        "rows": len(sample),
        "fingerprint": problem.data[1],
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


def earlier_attempt(history: list[Event], champion: int | None, key: str) -> Event | None:
    """The challenge with this very input, if its verdict still stands.

    A block does not stand, since its cause may have been put right. Nor does a verdict from
    before an adoption, which changes what the champion is known to have seen.
    """
    for event in takewhile(lambda event: event.kind != "adoption", reversed(history)):
        if event.kind == "challenge" and event.key == key:
            stands = event.champion == champion or (event.passed and event.version == champion)
            if stands and (event.verdict or {}).get("outcome") != "blocked":
                return event
    return None
