"""Writing runs, in few calls and without touching MLflow's active run."""

import getpass
import io
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, LoggedModelOutput, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from ..errors import UserError
from ..evaluation.recipes import Recipe
from .connection import redact
from .packaging import Origin, save_model
from .registry import Registry

DESCRIPTION = "mlflow.note.content"
DATA_TAG = "ensembles.data_fingerprint"
# Without it the UI opens the experiment in its view for generative models.
_CLASSIC_MODELS = {"mlflow.experimentKind": "custom_model_development"}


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

    @cached_property
    def experiment_id(self) -> str:
        if self.project_run:
            return str(self.client.get_run(self.project_run).info.experiment_id)
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            return chosen
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or self.name
        if self.client.get_experiment_by_name(name) is None:
            # Somebody else may be creating it too.
            with suppress(MlflowException):
                return str(self.client.create_experiment(name, tags=_CLASSIC_MODELS))
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != "active":
            raise UserError(
                f"The experiment {name!r} is deleted or cannot be created. Restore it, or set "
                "MLFLOW_EXPERIMENT_NAME to another."
            )
        return str(experiment.experiment_id)

    @contextmanager
    def run(
        self, name: str, data: tuple[str, str], parent: str | None = None, failed: bool = False
    ) -> Iterator[str]:
        """A new run on `data`, a name and a fingerprint. It ends with the block."""
        experiment_id, tags = self.experiment_id, {DATA_TAG: data[1]}
        if parent:
            experiment_id = self.client.get_run(parent).info.experiment_id
        if parent := parent or self.project_run:
            tags["mlflow.parentRunId"] = parent
        with suppress(KeyError, OSError):
            tags["mlflow.user"] = getpass.getuser()
        run_id = self.client.create_run(experiment_id, tags=tags, run_name=name).info.run_id
        status = "FAILED"
        try:
            dataset = Dataset(data[0][:200], data[1], "code", '{"tags": {}}')
            self.client.log_inputs(run_id, [DatasetInput(dataset)])
            yield run_id
            status = "FAILED" if failed else "FINISHED"
        finally:
            # It prints the tracking URI, credentials and all.
            with redirect_stdout(io.StringIO()):
                self.client.set_terminated(run_id, status)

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
        self, run_id: str, estimator: Any, recipe: Recipe, origin: Origin
    ) -> tuple[str, int]:
        """Returns the logged model's ID and size. It also answers to runs:/RUN/model."""
        experiment_id = self.client.get_run(run_id).info.experiment_id
        logged = self.client.create_logged_model(experiment_id, "model", run_id)
        model_id = logged.model_id
        with tempfile.TemporaryDirectory() as folder:
            ids = {"run_id": run_id, "model_id": model_id, "model_uuid": model_id}
            size = save_model(Path(folder), estimator, recipe, origin, **ids)
            self.client.log_model_artifacts(model_id, folder)
        self.client.finalize_logged_model(model_id, "READY")
        self.client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
        return model_id, size

    def latest(self, tag: str, value: str, stamp: str, everywhere: bool = False) -> str | None:
        """Of the finished runs whose `tag` is this digest, the one with the highest `stamp` tag."""
        experiments = self._all_experiments() if everywhere else [self.experiment_id]
        condition = f"tags.`{tag}` = '{value}' and attributes.status = 'FINISHED'"
        order = [f"tags.`{stamp}` DESC"]
        runs = self.client.search_runs(experiments, condition, max_results=1, order_by=order)
        return runs[0].info.run_id if runs else None

    def has_model(self, model_id: str | None) -> bool:
        with suppress(MlflowException):
            return self.client.get_logged_model(str(model_id)).status == "READY"
        return False

    def tags(self, run_id: str) -> dict[str, str]:
        try:
            return dict(self.client.get_run(run_id).data.tags)
        except MlflowException:
            raise UserError(f"There is no run {run_id!r} in this store. Check --run.") from None

    def version_tags(self, uri: str) -> dict[str, str]:
        """Empty unless `uri` is a registered version, by number or by alias."""
        if match := re.fullmatch(r"models:/([^/]+)(?:/(\d+)|@(\w+))", uri):
            name, number, alias = match.groups()
            with suppress(MlflowException):
                number = number or self.client.get_model_version_by_alias(name, alias).version
                return Registry(self.client, name).version(int(number)).tags
        return {}

    def read(self, run_id: str, name: str) -> bytes | None:
        with tempfile.TemporaryDirectory() as folder, suppress(MlflowException, OSError):
            return Path(self.client.download_artifacts(run_id, name, folder)).read_bytes()
        return None

    def _all_experiments(self) -> list[str]:
        page = self.client.search_experiments()
        found = list(page)
        while page.token:
            page = self.client.search_experiments(page_token=page.token)
            found += page
        return [experiment.experiment_id for experiment in found]


def link(run_id: str) -> str:
    """The run's address inside the MLflow UI. It has no host, so it can hold no credentials."""
    return f"#/runs/{run_id}"


def _key(text: str) -> str:
    return re.sub(r"[^\w. -]", "_", text)[:200]
