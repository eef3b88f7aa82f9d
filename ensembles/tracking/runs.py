"""Writing runs, in few calls and without touching MLflow's active run."""

import getpass
import io
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, LoggedModelOutput, Metric, Param, Run, RunTag

from ..evaluation.candidate import Candidate
from ..evaluation.problem import Problem
from ..report.markdown import escape_markdown
from . import experiments
from .connection import redact, unless_missing
from .layout import DATA_TAG, DESCRIPTION, PROCESS_TAG, REPORT_FILE, STAMP_TAG, SYNTHETIC_TAG
from .packaging import save_model
from .processes import condition, this_process

# Another machine's process cannot be looked up, so its run counts as killed after this long.
_ABANDONED_MS = 24 * 3600 * 1000


@dataclass(frozen=True)
class Record:
    """What to log in one run. `series` holds one value for each fold."""

    params: Mapping[str, object] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    series: Mapping[str, list[float]] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str | bytes] = field(default_factory=dict)


class Tracker:
    """The runs of one registered model's name.

    Under `mlflow run` they nest in that run. Otherwise they go to the experiment that the
    environment names, or else to one called after the model.
    """

    def __init__(self, client: MlflowClient, name: str) -> None:
        self.client, self.name = client, name
        self.project_run = os.environ.get("MLFLOW_RUN_ID")
        self._experiments: dict[str, str] = {}

    @cached_property
    def experiment_id(self) -> str:
        if self.project_run:
            return self._experiment_of(self.project_run)
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            return chosen
        about = escape_markdown(f"Training runs and verdicts for the model {self.name}.")
        return experiments.experiment_id(self.client, self.name, about)

    def run(
        self, name: str, problem: Problem, parent: str | None = None, failed: bool = False
    ) -> AbstractContextManager[str]:
        """A new run on the problem's rows. It ends with the `with` block."""
        tags = {SYNTHETIC_TAG: "true"} if problem.origin.synthetic else {}
        return self.run_on(name, problem.origin.source, problem.fingerprint, parent, failed, tags)

    @contextmanager
    def run_on(
        self,
        name: str,
        table: str,
        fingerprint: str,
        parent: str | None = None,
        failed: bool = False,
        tags: Mapping[str, str] | None = None,
    ) -> Iterator[str]:
        """A new run on any table. It ends with the `with` block."""
        tags = {**(tags or {}), DATA_TAG: fingerprint, PROCESS_TAG: this_process()}
        experiment_id = self._experiment_of(parent) if parent else self.experiment_id
        if parent := parent or self.project_run:
            tags["mlflow.parentRunId"] = parent
        with suppress(KeyError, OSError):
            tags["mlflow.user"] = getpass.getuser()
        run_id = self.client.create_run(experiment_id, tags=tags, run_name=name).info.run_id
        self._experiments[run_id], status = experiment_id, "FAILED"
        try:
            dataset = Dataset(table[:200], fingerprint, "code", '{"tags": {}}')
            self.client.log_inputs(run_id, [DatasetInput(dataset)])
            yield run_id
            status = "FAILED" if failed else "FINISHED"
        finally:
            self._end(run_id, status)

    def end_killed_runs(self) -> None:
        """Mark as killed the runs of ours whose process is gone."""
        running = f"attributes.status = 'RUNNING' and tags.`{PROCESS_TAG}` LIKE '%'"
        for run in self.client.search_runs([self.experiment_id], running):
            abandoned = time.time() * 1000 - run.info.start_time > _ABANDONED_MS
            if abandoned or condition(run.data.tags[PROCESS_TAG]) == "dead":
                self._end(run.info.run_id, "KILLED")

    def describe_project_run(self, runs: dict[str, str]) -> None:
        """Under `mlflow run`, name that run after the models, and link to each one's result."""
        if self.project_run:
            links = [f"- [{escape_markdown(name)}]({link(run)})" for name, run in runs.items()]
            tags = {"mlflow.runName": f"ensembles: {', '.join(runs)}"[:200]}
            self.log(self.project_run, Record(tags={**tags, DESCRIPTION: "\n".join(links)}))

    def log(self, run_id: str, record: Record, model_id: str | None = None) -> None:
        now = int(time.time() * 1000)
        metrics = [Metric(k, v, now, 0, model_id=model_id) for k, v in record.metrics.items()]
        for key, values in record.series.items():
            metrics += [Metric(key, value, now, fold) for fold, value in enumerate(values, 1)]
        params = [
            Param(_key(key), redact(str(value))[:500]) for key, value in record.params.items()
        ]
        tags = [RunTag(_key(key), redact(value)) for key, value in record.tags.items()]
        self.client.log_batch(run_id, metrics, params, tags, synchronous=True)
        if record.files:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in record.files.items():
                    encoded = content.encode() if isinstance(content, str) else content
                    Path(folder, name).write_bytes(encoded)
                self.client.log_artifacts(run_id, folder)

    def log_model(
        self,
        run_id: str,
        name: str,
        estimator: Any,
        candidate: Candidate,
        problem: Problem,
        rows: np.ndarray,
        **extras: Any,
    ) -> tuple[str, int]:
        """Log the candidate as fitted on `rows`. Returns the logged model's ID and size.

        With no `extras` for `save_model`, it is the run's own, and answers to runs:/RUN/model.
        """
        label = re.sub(r"""[/:.%"']""", "_", name)[:200]
        model_id = self.client.create_logged_model(
            self._experiment_of(run_id), label, run_id
        ).model_id
        with tempfile.TemporaryDirectory() as folder:
            ids: dict[str, Any] = {"run_id": run_id, "model_id": model_id, "model_uuid": model_id}
            size = save_model(Path(folder), estimator, candidate, problem, rows, **extras, **ids)
            self.client.log_model_artifacts(model_id, folder)
            if not extras:
                self.client.log_artifacts(run_id, folder, "model")
        self.client.finalize_logged_model(model_id, "READY")
        self.client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
        return model_id, size

    def latest(self, tag: str, value: str, everywhere: bool = False) -> str | None:
        """Of the finished runs whose `tag` is this digest, the one last trained or reused."""
        places = [self.experiment_id]
        if everywhere:
            places = experiments.searchable(self.client, self.name, self.experiment_id)
        wanted = f"tags.`{tag}` = '{value}' and attributes.status = 'FINISHED'"
        order = [f"tags.`{STAMP_TAG}` DESC"]
        runs = self.client.search_runs(places, wanted, max_results=1, order_by=order)
        return runs[0].info.run_id if runs else None

    def has_model(self, model_id: str) -> bool:
        """Whether the logged model and its files are still there."""
        files = unless_missing(self.client.list_logged_model_artifacts, model_id) or []
        return any(file.path == "MLmodel" for file in files)

    def find(self, run_id: str) -> Run | None:
        return unless_missing(self.client.get_run, run_id)

    def tags(self, run_id: str) -> dict[str, str] | None:
        """The run's tags, or None if there is no such run."""
        run = self.find(run_id)
        return dict(run.data.tags) if run else None

    def read(self, run_id: str, name: str) -> bytes | None:
        """One of the run's files, or None if the run or the file is not there."""
        files = unless_missing(self.client.list_artifacts, run_id) or []
        if all(file.path != name for file in files):
            return None
        with tempfile.TemporaryDirectory() as folder:
            return Path(self.client.download_artifacts(run_id, name, folder)).read_bytes()

    def report_link(self, run_id: str) -> str:
        """The address of the run's report inside the MLflow UI."""
        return f"#/experiments/{self._experiment_of(run_id)}/runs/{run_id}/artifacts/{REPORT_FILE}"

    def _experiment_of(self, run_id: str) -> str:
        if run_id not in self._experiments:
            self._experiments[run_id] = self.client.get_run(run_id).info.experiment_id
        return self._experiments[run_id]

    def _end(self, run_id: str, status: str) -> None:
        # MLflow prints the tracking URI, credentials and all.
        with redirect_stdout(io.StringIO()):
            self.client.set_terminated(run_id, status)


def link(run_id: str) -> str:
    """The run's address inside the MLflow UI. It has no host, so it can hold no credentials."""
    return f"#/runs/{run_id}"


def _key(text: str) -> str:
    return re.sub(r"[^\w. -]", "_", text)[:200]
