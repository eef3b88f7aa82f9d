"""A training run's own record, from which another process can challenge. Plain JSON and arrays."""

import io
import json
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..errors import UserError
from ..evaluation.engine import Result
from ..models.metrics import Prediction
from ..studies.files import parse_study, to_yaml
from ..tracking.runs import Tracker
from .contenders import Contender
from .options import Plan
from .problem import Problem

FORMAT = 1
TRAINING_FILE, PREDICTIONS_FILE, STUDY_FILE = "training.json", "predictions.npz", "study.yaml"
_PLAIN = [field.name for field in fields(Contender) if field.name != "result"]
_PARTS = [field.name for field in fields(Prediction)]


@dataclass(frozen=True)
class Training:
    run_id: str
    contenders: list[Contender]

    @property
    def challengers(self) -> dict[str, Contender]:
        return {one.name: one for one in self.contenders if one.role == "challenger"}


def training_files(
    problem: Problem, contenders: list[Contender], plan: Plan | None
) -> dict[str, str | bytes]:
    """The table itself is not logged: only where it was, and its fingerprint."""
    arrays: dict[str, Any] = {}
    for number, one in enumerate(contenders):
        for place, prediction in enumerate([one.result.holdout, *one.result.folds]):
            parts = {f"{number}.{place}.{part}": getattr(prediction, part, None) for part in _PARTS}
            arrays |= {key: array for key, array in parts.items() if array is not None}
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    record = {
        "format": FORMAT,
        "data": problem.data[1],
        "folds": problem.folds.digest,
        "plan": plan and {"data": plan.data, "folder": plan.folder, "synthetic": plan.synthetic},
        "models": [
            {name: getattr(one, name) for name in _PLAIN}
            | {"seconds": one.result.seconds, "error": one.result.error}
            for one in contenders
        ],
    }
    files: dict[str, str | bytes] = {
        TRAINING_FILE: json.dumps(record, indent=1),
        PREDICTIONS_FILE: stream.getvalue(),
    }
    if plan:
        files[STUDY_FILE] = to_yaml(plan.study.model_dump(exclude_unset=True))
    return files


def load_plan(tracker: Tracker, run_id: str) -> Plan:
    plan = _record(tracker, run_id)["plan"]
    if plan is None:
        raise UserError(f"Run {run_id} has no study. Repeat the challenge that made it.")
    return Plan(parse_study(_file(tracker, run_id, STUDY_FILE), STUDY_FILE), **plan)


def load_training(tracker: Tracker, run_id: str, problem: Problem) -> Training:
    record = _record(tracker, run_id)
    if (record["data"], record["folds"]) != (problem.data[1], problem.folds.digest):
        raise UserError(
            f"Run {run_id} was trained on other data or folds than these. "
            "Pass the same --data and options, or run `ensembles train` again."
        )
    arrays = np.load(io.BytesIO(_file(tracker, run_id, PREDICTIONS_FILE)))
    contenders = []
    for number, model in enumerate(record["models"]):
        holdout, *folds = (
            Prediction(*(arrays.get(f"{number}.{place}.{part}") for part in _PARTS))
            if f"{number}.{place}.point" in arrays
            else None
            for place in range(len(problem.folds.splits) + 1)
        )
        predictions = [prediction for prediction in folds if prediction]
        result = Result(predictions, holdout, None, model["seconds"], model["error"])
        contenders.append(Contender(result=result, **{name: model[name] for name in _PLAIN}))
    return Training(run_id, contenders)


def _record(tracker: Tracker, run_id: str) -> dict[str, Any]:
    record = json.loads(_file(tracker, run_id, TRAINING_FILE))
    if record["format"] > FORMAT:
        raise UserError(f"Run {run_id} was made by a newer release of ensembles. Upgrade.")
    return dict(record)


def _file(tracker: Tracker, run_id: str, name: str) -> bytes:
    if (content := tracker.read(run_id, name)) is None:
        raise UserError(f"Run {run_id} has no {name}. Give the parent run of `ensembles train`.")
    return content
