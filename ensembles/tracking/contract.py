"""The terms on which a version was promoted, which its successors inherit."""

import json
import pickle
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import cloudpickle

from ..errors import UserError
from ..evaluation.metric_names import needs_of
from ..evaluation.origins import by_value
from ..evaluation.problem import Problem
from ..evaluation.recipes import Recipe
from ..studies.files import parse_study
from ..studies.schema import GateSpec
from .layout import CONTRACT_TAG, PROMISE_TAG, SCORER_FILE, STUDY_FILE
from .loading import LoggedModel
from .runs import Tracker

FORMAT = 1
# In place of a column's name, for groups, times or weights that were passed as a bare array.
UNNAMED = "(array)"
TERMS = ("metric", "costs", "positive", "guardrails", "group", "time", "weight")
_NOT_STORED = ("stated", "scorer")


@dataclass(frozen=True)
class Contract:
    """How a model is judged. `TERMS` bind its successors; `evaluate` reads the rest too."""

    metric: str
    # The metric's name or dotted path, or None for a scorer that only a pickle can hold.
    scoring: str | None = None
    positive: str | None = None
    costs: dict[str, dict[str, float]] | None = None
    guardrails: dict[str, Any] = field(default_factory=dict)
    target: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    alpha: float = 0.05
    margin: float = 0.0
    # Of a run in progress: the terms that the user gave, and a scorer that was passed in Python.
    stated: frozenset[str] = frozenset()
    scorer: Callable[..., float] | None = None

    @classmethod
    def of(
        cls, problem: Problem, gate: GateSpec, stated: set[str], scorer: Any = None
    ) -> "Contract":
        """The contract that today's problem and gate amount to."""
        origin = problem.origin
        return cls(
            problem.metric.name,
            **problem.metric.settings,
            guardrails=gate.guardrails.model_dump(exclude_defaults=True),
            target=origin.target,
            group=origin.group,
            time=origin.time,
            weight=origin.weight,
            alpha=gate.alpha,
            margin=gate.margin,
            stated=frozenset(stated),
            scorer=scorer if callable(scorer) else None,
        )

    def to_json(self) -> str:
        names = [one.name for one in fields(self) if one.name not in _NOT_STORED]
        return json.dumps({"format": FORMAT, **{name: getattr(self, name) for name in names}})

    def inherited(self, stated: set[str], scoring: Any) -> dict[str, Any]:
        """The terms that a run takes over if it states only `stated`, with this `scoring`."""
        terms = {term: getattr(self, term) for term in TERMS} | {"metric": self.scoring}
        # Costs imply their metric, and another metric replaces them.
        if "costs" in stated:
            del terms["metric"]
        elif "metric" in stated and scoring != self.scoring:
            del terms["costs"]
        return {term: value for term, value in terms.items() if value and term not in stated}


def contract_of(tracker: Tracker, model: LoggedModel | None) -> Contract | None:
    """The registered version's contract, or None if there is none or it was not promoted here."""
    if model is None:
        return None
    if (text := model.tags.get(CONTRACT_TAG)) is None:
        return _from_runs(tracker, model.run_id) if model.about and model.run_id else None
    stored = json.loads(text)
    if stored["format"] > FORMAT:
        raise UserError(f"{model.uri} was registered by a newer release of ensembles. Upgrade.")
    return Contract(
        **{one.name: stored[one.name] for one in fields(Contract) if one.name in stored}
    )


def pickled_scorer(scorer: Callable[..., float]) -> bytes:
    """The scorer with its code, as `scorer_of` reads it."""
    with by_value(Recipe.of(scorer).modules):
        return bytes(cloudpickle.dumps(scorer))


def scorer_of(model: LoggedModel) -> Callable[..., float] | None:
    """The Python scorer on which the model was promoted, if it was promoted on one."""
    content = model.read(SCORER_FILE)
    # Loading the model first applies MLflow's switches for pickles, and imports its code.
    return pickle.loads(content) if content and model.predictor is not None else None


def promised(model: LoggedModel) -> float | None:
    """Its score in the contract's metric when it was registered, on rows that it had not seen."""
    return float(model.tags[PROMISE_TAG]) if PROMISE_TAG in model.tags else None


def _from_runs(tracker: Tracker, run_id: str) -> Contract | None:
    """The contract of a version from before contracts were stored, read from its runs."""
    run = tracker.find(run_id)
    tested = [re.fullmatch("fold_(.+)", key) for key in (run.data.metrics if run else ())]
    if run is None or not any(tested):
        return None
    metric = next(match[1] for match in tested if match)
    try:
        scoring = metric if needs_of(metric) else None
    except ValueError:  # The name of a Python scorer, which was not kept.
        scoring = None
    parent = run.data.tags.get("mlflow.parentRunId")
    if not parent or (content := tracker.read(parent, STUDY_FILE)) is None:
        return Contract(metric, scoring)
    study = parse_study(content, STUDY_FILE)
    data, rails = study.data, study.gate.guardrails.model_dump(exclude_defaults=True)
    return Contract(
        metric, scoring, None, None, rails, data.target, data.group, data.time, data.weight
    )
