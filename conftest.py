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
def private_modules(tmp_path, monkeypatch):
    """Forgets the modules that a test wrote, so that another test may reuse their names."""
    # MLflow adds each loaded model's folder, which slows every later import that fails.
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        if str(getattr(sys.modules[name], "__file__", None)).startswith(f"{tmp_path}{os.sep}"):
            del sys.modules[name]


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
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
