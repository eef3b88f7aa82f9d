import json
import os
import shutil
from pathlib import Path

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session")
def shared_data():
    """The folder with `aimo/` and `tables/`, which may not be copied into the project."""
    folder = os.environ.get("ENSEMBLES_TEST_DATA")
    if not folder:
        pytest.skip("set ENSEMBLES_TEST_DATA to test on the real tables")
    return Path(folder).resolve()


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
    monkeypatch.setenv("ENSEMBLES_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def client(empty_store, tmp_path, monkeypatch):
    """A client on a new store, which this process and its children use by default."""
    from mlflow import MlflowClient

    uri = f"sqlite:///{shutil.copy(empty_store, tmp_path)}"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    return MlflowClient(uri, uri)


@pytest.fixture
def command(client, capfd):
    """Runs `ensembles ...` in this process. `.json` parses results; `.error` expects a refusal."""
    from ensembles.cli import main

    def call(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capfd.readouterr()

    def succeed(*arguments):
        status, out, err = call(*arguments)
        assert status == 0, err
        return out

    def refuse(*arguments):
        status, _, err = call(*arguments)
        assert status != 0 and "Traceback" not in err, err
        return err

    succeed.json = lambda *words: [json.loads(x) for x in succeed(*words, "--json").splitlines()]
    succeed.error = refuse
    return succeed
