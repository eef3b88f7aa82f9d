import json
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder with `aimo/` and `tables/`, which may not be copied into the project."""
    folder = os.environ.get("ENSEMBLES_TEST_DATA")
    if not folder:
        pytest.skip("set ENSEMBLES_TEST_DATA to test on the real tables")
    return Path(folder).resolve()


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
