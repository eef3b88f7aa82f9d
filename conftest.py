"""Fixtures that the tests and the source's doctests share."""

import os
import shutil
import sys

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A ready SQLite store to copy, because creating one takes seconds."""
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("empty") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path.parent)
        MlflowClient(f"sqlite:///{path}").search_registered_models()
    return path


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    # MLflow adds each loaded model's folder, which slows every later import that fails.
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("ENSEMBLES_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def client(empty_store, tmp_path, monkeypatch):
    """A client on a new store, which this process and its children use by default."""
    from mlflow import MlflowClient

    uri = f"sqlite:///{shutil.copy(empty_store, tmp_path)}"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    return MlflowClient(uri, uri)


@pytest.fixture(autouse=True)
def store_for_examples(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("client")
