"""How many rows somebody else's estimator was fitted on, where some part of it remembers."""

from typing import Any

import numpy as np

from ..models.private import rows_counted_privately

_COUNTS = ("n_samples_fit_", "n_samples_seen_")
_DEPTH = 10


def rows_remembered(thing: Any, depth: int = 0) -> int:
    """The largest count in any fitted part, or 0 if none keeps one."""
    if depth > _DEPTH:
        return 0
    if isinstance(thing, np.ndarray) and thing.dtype == object:
        thing = thing.ravel().tolist()
    if isinstance(thing, list | tuple):
        # A few trees speak for a forest.
        return max((rows_remembered(part, depth + 1) for part in thing[:20]), default=0)
    if not hasattr(thing, "get_params") or isinstance(thing, type):
        return 0
    held = vars(thing)
    counts = [np.max(held[name]) for name in _COUNTS if name in held]
    if "tree_" in held:
        counts.append(thing.tree_.n_node_samples[0])
    if "shape_fit_" in held:
        counts.append(thing.shape_fit_[0])
    counts.append(rows_counted_privately(thing))
    if hasattr(getattr(thing, "booster_", None), "dump_model"):
        for tree in thing.booster_.dump_model(num_iteration=1)["tree_info"]:
            counts.append(tree["tree_structure"].get("internal_count", 0))
    return int(
        max([*counts, *(rows_remembered(part, depth + 1) for part in held.values())], default=0)
    )
