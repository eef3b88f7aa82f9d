"""Holding a run to the champion's contract: a term changes only if the user says so."""

from typing import Any

from ..data.names import find
from ..evaluation.problem import Problem
from ..models.labels import cost_matrix
from ..tracking.contract import TERMS, UNNAMED, Contract

_HOW_TO_STATE = {
    "metric": "Name it, or another, with --metric (`scoring=` in Python).",
    "costs": "State `costs`, or name another metric.",
    "positive": "Name one with --positive (`positive=` in Python).",
    "guardrails": "State `guardrails`, or drop them with `guardrails: {}`.",
    "group": "Pass --group (`groups=` in Python), or drop it with --group '' (`groups=False`).",
    "time": "Pass --time (`time=` in Python), or drop it with --time '' (`time=False`).",
    "weight": "Pass --weight (`sample_weight=` in Python), or drop it with '' (`False`).",
}


def lost_terms(theirs: Contract | None, ours: Contract) -> list[str]:
    """Sentences on the champion's terms that this run neither inherited nor replaced."""
    return [
        f"The champion's contract has {term} {_shown(old)}, which this run cannot inherit. "
        f"{_HOW_TO_STATE[term]}"
        for term, old, _ in _differences(theirs, ours)
        if old and not _is_stated(term, ours)
    ]


def free_labels(problem: Problem) -> list[str]:
    """Sentences on the labels that the costs never penalise, as they do not a new class."""
    classes, costs = problem.sample.classes, problem.metric.costs
    if classes is None or not costs:
        return []
    matrix = cost_matrix(costs, classes)
    free = (matrix == matrix.min(axis=1, keepdims=True)).all(axis=0)
    return [
        f"By the costs it is never wrong to predict {str(label)!r}, so a model that always does "
        "would win. State `costs` with what that mistake costs."
        for label in classes[free]
    ]


def changed_terms(theirs: Contract | None, ours: Contract) -> list[str]:
    """Sentences on the terms in which this run departs from the champion's contract."""
    return [
        f"This run changes the contract's {term} from {_shown(old)} to {_shown(new)}."
        for term, old, new in _differences(theirs, ours)
        if _is_stated(term, ours)
    ]


def _is_stated(term: str, contract: Contract) -> bool:
    together = {"metric", "costs"}
    return bool(contract.stated & (together if term in together else {term}))


def _differences(theirs: Contract | None, ours: Contract) -> list[tuple[str, Any, Any]]:
    pairs = [(term, getattr(theirs, term), getattr(ours, term)) for term in TERMS if theirs]
    return [(term, old, new) for term, old, new in pairs if not _alike(term, old, new)]


def _alike(term: str, old: Any, new: Any) -> bool:
    if term in ("group", "time", "weight") and old and new:
        return UNNAMED in (old, new) or find(old, [new]) is not None
    return bool(old == new)


def _shown(value: Any) -> str:
    return "given as an array" if value == UNNAMED else repr(value) if value else "none"
