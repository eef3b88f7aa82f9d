"""A training run's own record, from which another process can challenge. Plain JSON and arrays."""

import io
import json
import re
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ..errors import UserError
from ..evaluation.candidate import Candidate
from ..evaluation.fingerprints import digest
from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..models.metrics import Prediction
from ..studies.files import parse_study, to_yaml
from ..studies.plan import Plan
from . import layout
from .loading import LoggedModel
from .parameters import study_parameters
from .runs import Record, Tracker

FORMAT = 1
_PLAIN = [one.name for one in fields(Result) if one.name not in ("folds", "holdout", "model")]
_PARTS = [one.name for one in fields(Prediction)]


@dataclass(frozen=True)
class Training:
    """A parent run, and the models that it evaluated."""

    run_id: str
    results: dict[str, Result]
    # The study's models as this release would train them.
    candidates: dict[str, Candidate] = field(default_factory=dict)
    # The one challenger, where it is a logged model that is tested as it is.
    as_logged: LoggedModel | None = None
    # In a dry run with no champion, the baseline that a real run would install.
    baseline: Candidate | None = None

    @property
    def key(self) -> str:
        """Identifies the challengers' very fits."""
        seen = self.as_logged and self.as_logged.provenance
        fits = sorted((name, one.fingerprint, one.error) for name, one in self.challengers.items())
        return digest(fits, *((seen.rows, *seen.keys.values()) if seen else ()))

    @property
    def challengers(self) -> dict[str, Result]:
        return {name: one for name, one in self.results.items() if one.role == "challenger"}


def save_training(
    tracker: Tracker, training: Training, problem: Problem, plan: Plan | None, key: str
) -> None:
    """Log what `load_training` reads. The table itself is not logged, only where it was."""
    arrays: dict[str, Any] = {}
    for number, one in enumerate(training.results.values()):
        for place, prediction in enumerate([one.holdout, *one.folds]):
            parts = {f"{number}.{place}.{part}": getattr(prediction, part, None) for part in _PARTS}
            arrays |= {name: array for name, array in parts.items() if array is not None}
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    record = {
        "format": FORMAT,
        "data": problem.fingerprint,
        "folds": problem.folds.digest,
        "plan": plan and {key: value for key, value in vars(plan).items() if key != "study"},
        "models": [
            {"name": name} | {key: getattr(one, key) for key in _PLAIN}
            for name, one in training.results.items()
        ],
    }
    files: dict[str, str | bytes] = {
        layout.TRAINING_FILE: json.dumps(record, indent=1),
        layout.PREDICTIONS_FILE: stream.getvalue(),
        layout.AUDIT_FILE: "".join(f"{finding}\n" for finding in problem.origin.findings),
    }
    tags = _stamp()
    # Only a study's run can be challenged again, so no other may pass for its latest.
    if plan:
        files[layout.STUDY_FILE] = to_yaml(plan.study.model_dump(exclude_unset=True))
        tags[layout.NAME_TAG] = digest(problem.name)
    if not any(result.error for result in training.results.values()):
        tags[layout.INPUT_TAG] = key
    tracker.log(training.run_id, Record(study_parameters(problem), tags=tags, files=files))


def load_training(tracker: Tracker, run_id: str, problem: Problem) -> Training | None:
    """The run's evaluated models, or None if their predictions or any of their files are lost."""
    record = _record(tracker, run_id)
    if (record["data"], record["folds"]) != (problem.fingerprint, problem.folds.digest):
        raise UserError(
            f"Run {run_id} was trained on other data or folds than these. "
            "Pass the same --data and options, or run `ensembles train` again."
        )
    content = tracker.read(run_id, layout.PREDICTIONS_FILE)
    logged = [model["model_id"] for model in record["models"] if model["model_id"]]
    if content is None or not all(map(tracker.has_model, logged)):
        return None
    arrays, results = np.load(io.BytesIO(content)), {}
    for number, model in enumerate(record["models"]):
        holdout, *folds = (
            Prediction(*(arrays.get(f"{number}.{place}.{part}") for part in _PARTS))
            if f"{number}.{place}.point" in arrays
            else None
            for place in range(len(problem.folds.splits) + 1)
        )
        plain = {name: model[name] for name in _PLAIN if name in model}
        results[model["name"]] = Result(list(filter(None, folds)), holdout, **plain)
    return Training(run_id, results)


def load_plan(tracker: Tracker, run_id: str) -> Plan:
    """The study that the run trained, and where its data were."""
    plan, study = _record(tracker, run_id)["plan"], tracker.read(run_id, layout.STUDY_FILE)
    if plan is None or study is None:
        raise UserError(f"Run {run_id} has no study. Repeat the challenge that made it.")
    # The default numbers of folds and repeats differ between releases, so the run's own count.
    params = tracker.client.get_run(run_id).data.params
    described = params.get("study.folds") or params["folds"]
    count, repeats = [*map(int, re.findall(r"\d+", described)), 1][:2]
    design = {"folds": count, "repeats": repeats}
    return Plan(parse_study(study, layout.STUDY_FILE).model_copy(update=design), **plan)


def find_training(tracker: Tracker, key: str, problem: Problem) -> Training | None:
    """The whole training run with this input key, if any. It becomes the latest again."""
    run_id = tracker.latest(layout.INPUT_TAG, key)
    if run_id is None or tracker.read(run_id, layout.TRAINING_FILE) is None:
        return None
    if training := load_training(tracker, run_id, problem):
        tracker.log(run_id, Record(tags=_stamp()))
    return training


def latest_training(tracker: Tracker) -> str:
    """The ID of the run that last trained a study for the tracker's registered model."""
    name = tracker.name
    if run_id := tracker.latest(layout.NAME_TAG, digest(name), everywhere=True):
        return run_id
    raise UserError(f"Nothing has been trained for {name!r}. Run `ensembles train` first.")


def _record(tracker: Tracker, run_id: str) -> dict[str, Any]:
    if (content := tracker.read(run_id, layout.TRAINING_FILE)) is None:
        raise UserError(
            f"Run {run_id} has no {layout.TRAINING_FILE}. Give the parent run of `ensembles train`."
        )
    if (record := json.loads(content))["format"] > FORMAT:
        raise UserError(f"Run {run_id} was made by a newer release of ensembles. Upgrade.")
    return dict(record)


def _stamp() -> dict[str, str]:
    return {layout.STAMP_TAG: datetime.now(UTC).isoformat(timespec="milliseconds")}
