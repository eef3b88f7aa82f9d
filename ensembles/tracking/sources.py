"""Turning any model URI into a source that the registry accepts and that never changes."""

import json
import re
import tempfile
from typing import NamedTuple

import mlflow
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts

from ..errors import UserError
from .connection import is_server, redact, unless_denied, unless_missing
from .experiments import create_keeper_run

COPIES = "ensembles-models"
# MLflow's UI calls a logged model "Not registered" unless this tag lists its versions.
_VERSIONS_TAG = "mlflow.modelVersions"
_LOGGED = re.compile(r"models:/([^/@]+)/?")
_REGISTERED = re.compile(r"models:/([^/@]+)([/@])([^/]+)/?")
_IN_RUN = re.compile(r"runs:/([^/]+)/(.+?)/?")
# Every client reads these for itself, and their addresses hold no credentials.
_CLOUD = re.compile(r"(s3|gs|r2|b2|wasbs|abfss|dbfs|hdfs):")


class Source(NamedTuple):
    """Where a registered version's files are, and the run and logged model that they came from."""

    uri: str
    run_id: str | None = None
    model_id: str | None = None


def pinned(client: MlflowClient, uri: str) -> str:
    """Return `uri` with the version's number in place of an alias, a stage or `latest`."""
    match = _REGISTERED.fullmatch(uri)
    if not match:
        return uri
    name, mark, label = match.groups()
    if mark == "/" and label.isdecimal():
        return f"models:/{name}/{label}"
    numbers = []
    if model := unless_missing(client.get_registered_model, name):
        if mark == "@" and label.lower() != "latest":
            numbers = [number for alias, number in model.aliases.items() if alias == label]
        else:
            latest = model.latest_versions or []
            numbers = [
                v.version for v in latest if label.lower() in ("latest", v.current_stage.lower())
            ]
    if not numbers:
        raise UserError(f"The registry has no {uri}. Check its address.")
    return f"models:/{name}/{max(map(int, numbers))}"


def registrable(client: MlflowClient, given: Source, name: str) -> Source:
    """Return the source under which to register `given` as a version of the model `name`.

    Files that the registry would refuse, or that others could not reach, are copied into a run.
    """
    uri = pinned(client, given.uri)
    if match := _REGISTERED.fullmatch(uri):
        return Source(uri, client.get_model_version(match[1], match[3]).run_id or None)
    if match := _IN_RUN.fullmatch(uri):
        logged = given.model_id and unless_missing(client.get_logged_model, given.model_id)
        if not logged or (logged.source_run_id, logged.name) != match.groups():
            return Source(uri, match[1])
        # The run's address would move to any later model of the same name.
        uri = logged.model_uri
    registry = mlflow.get_registry_uri()
    # Such a server looks for runs and logged models in a tracking store of its own.
    separate = is_server(registry) and registry != client.tracking_uri
    if match := _LOGGED.fullmatch(uri):
        logged = client.get_logged_model(match[1])
        if not separate:
            return Source(logged.model_uri, logged.source_run_id or None, logged.model_id)
        if _CLOUD.match(logged.artifact_location):
            return Source(logged.artifact_location)
    if _CLOUD.match(uri):
        return Source(uri, None if separate else given.run_id)
    with tempfile.TemporaryDirectory() as scratch:
        folder = download_artifacts(uri, dst_path=scratch)
        about = "The files of a registered version."
        run_id = create_keeper_run(client, COPIES, name, about, {"source": redact(uri)[:500]})
        client.log_artifacts(run_id, folder, "model")
    return Source(f"runs:/{run_id}/model", run_id)


def link_logged_model(client: MlflowClient, model_id: str, name: str, number: int) -> None:
    """List a version on the page of its logged model. A server does so itself; a database not."""
    listed = json.loads(client.get_logged_model(model_id).tags.get(_VERSIONS_TAG, "[]"))
    if not any((one["name"], int(one["version"])) == (name, number) for one in listed):
        versions = json.dumps([*listed, {"name": name, "version": number}])
        with unless_denied():
            client.set_logged_model_tags(model_id, {_VERSIONS_TAG: versions})
