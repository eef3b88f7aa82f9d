import json
import os
from contextlib import nullcontext
from pathlib import Path

import pytest


def pytest_itemcollected(item):
    if "shared_data" in item.fixturenames:
        item.add_marker("thorough")


@pytest.fixture(scope="session")
def shared_data():
    """The folder with `aimo/` and `tables/`, which may not be copied into the project."""
    folder = os.environ.get("ENSEMBLES_TEST_DATA")
    if not folder:
        pytest.skip("set ENSEMBLES_TEST_DATA to test on the real tables")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def reload_in_this_process(request, monkeypatch):
    """Spares each promotion a new interpreter. The tests in promotion/, and every command that
    runs in a process of its own, start the real one."""

    def answer(folder, rows):
        import mlflow

        return mlflow.pyfunc.load_model(str(folder), suppress_warnings=True).predict(rows)

    if "client" in request.fixturenames and request.node.path.parent.name != "promotion":
        monkeypatch.setattr("ensembles.promotion.safeguards.answer_afresh", answer)
        for module in ("finalists", "workspace"):
            monkeypatch.setattr(f"ensembles.workflow.{module}.fresh_process", nullcontext)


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
