"""A store written by the first release, taken from git history, works under today's command."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.servers import unavailable
from tests.support import ROOT, aliases, json_lines, stages

RELEASE = "7dce95e"
# Each study beats the one before by far. The first holds every learner that the release wrote.
STUDIES = {
    "first": {
        "learners": {
            name: {"model": name, "features": "few"}
            for name in ("ridge", "boosting", "forest", "kernel", "net")
        },
        "ensembles": {
            "mean": {"kind": "average", "members": ["ridge", "boosting", "forest", "kernel", "net"]}
        },
    },
    "regretted": {"learners": {"line": {"model": "lasso", "features": "more", "challenger": True}}},
    "waiting": {"learners": {"line": {"model": "ridge", "features": "more", "challenger": True}}},
    "trained": {
        "learners": {"ridge": "ridge", "exact": "least_squares"},
        "ensembles": {"both": {"kind": "average", "members": ["ridge", "exact"]}},
    },
}
STORY = [
    "run --study first.yaml --jobs 1",
    "run --study regretted.yaml --jobs 1",
    "rollback --name price --reason complaints",
    "run --study waiting.yaml --jobs 1 --no-promote",
    "train --study trained.yaml --jobs 1 --json",
    "history --name price --json",
    "predict --name price --data later.csv --out 2.csv",
    "predict --name price --data later.csv --out 4.csv --version 4",
]
DRIVER = """
import contextlib, sys
import ensembles.cli

assert ensembles.cli.__file__.startswith(sys.argv[1])
for words in map(str.split, sys.argv[2:]):
    with open(f"{words[0]}.out", "w") as out, contextlib.redirect_stdout(out):
        try:
            ensembles.cli.main(words)
        except SystemExit as stop:
            assert not stop.code, words
"""


def sales(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=["area", "age", "view"])
    frame["town"] = random.choice(["Umeå", "Lund", "007"], rows)
    frame["sold"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, rows), "D")
    words = random.choice(["bright", "quiet", "old", "large", "cosy", "flat", "house"], (rows, 3))
    frame["advert"] = [" ".join(three) for three in words]
    signal = 9 * frame["area"] + 5 * frame["age"] + 2 * frame["view"] + 6 * frame["town"].eq("007")
    frame["price"] = (signal + random.normal(size=rows)).round(2)
    return frame


def write_inputs(folder):
    sales(240, seed=0).to_csv(folder / "sales.csv", index=False)
    later = sales(160, seed=1)
    later.to_csv(folder / "later.csv", index=False)
    pd.concat([sales(240, seed=0), later]).to_csv(folder / "grown.csv", index=False)
    few = ["area", "town", "sold", "advert"]
    common = {
        "name": "price",
        "data": {"file": "sales.csv", "target": "price"},
        "folds": 4,
        "repeats": 1,
        "feature_sets": {"few": few, "more": [*few, "age"]},
        "baseline": "constant",
    }
    for name, models in STUDIES.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(common | models))


@pytest.fixture(scope="module")
def released(tmp_path_factory, empty_store):
    """The folder in which the release went through STORY."""
    code, folder = tmp_path_factory.mktemp("code"), tmp_path_factory.mktemp("released")
    archive = ["git", "-C", ROOT, "archive", "-o", code / "release.tar", RELEASE, "ensembles"]
    if not shutil.which("git") or subprocess.run(archive).returncode:
        unavailable(f"needs git, and commit {RELEASE} in the project's history")
    subprocess.run(["tar", "-xf", "release.tar"], cwd=code, check=True)
    write_inputs(folder)
    settings = {
        "PYTHONPATH": str(code),
        "MLFLOW_TRACKING_URI": f"sqlite:///{shutil.copy(empty_store, folder)}",
        "ENSEMBLES_CACHE_DIR": str(folder / "cache"),
    }
    driver = [sys.executable, "-c", DRIVER, str(code), *STORY]
    subprocess.run(driver, cwd=folder, env=os.environ | settings, check=True)
    shutil.copytree(folder / "mlruns", folder / "mlruns as released")
    return folder


@pytest.fixture(autouse=True)
def as_released(released, client, tmp_path):
    """Each test meets the store as the release left it. Its artifacts have absolute paths."""
    for path in released.glob("*.*"):
        shutil.copy(path, tmp_path)
    shutil.rmtree(released / "mlruns")
    shutil.copytree(released / "mlruns as released", released / "mlruns")


def assert_predicts_as_released(command, number, *options):
    command("predict", "--name", "price", "--data", "later.csv", "--out", "today.csv", *options)
    today, then = pd.read_csv("today.csv"), pd.read_csv(f"{number}.csv")
    pd.testing.assert_frame_equal(today, then, rtol=1e-9)


def test_the_whole_history_is_listed(command):
    then = json_lines(Path("history.out").read_text())
    assert [(event["kind"], event["version"]) for event in then] == [
        *[("baseline", 1), ("challenge", 2), ("promotion", 2), ("challenge", 3)],
        *[("promotion", 3), ("rollback", 2), ("challenge", 4)],
    ]
    today = command.json("history", "--name", "price")
    assert [{key: event[key] for key in then[0]} for event in today] == then
    assert "complaints" in command("history", "--name", "price")


def test_the_champion_and_the_challenger_predict_the_same(command):
    assert_predicts_as_released(command, 2)
    assert_predicts_as_released(command, 4, "--version", 4)


def test_the_waiting_challenger_is_promoted_and_rolled_back(command, client):
    assert "rolled back" in command.error("promote", "--name", "price", "--version", 3)
    command("promote", "--name", "price")
    assert aliases(client, "price") == {"champion": 4}
    assert_predicts_as_released(command, 4)
    command("rollback", "--name", "price")
    assert stages(client, "price") == {1: "Archived", 2: "Production", 3: "Archived", 4: "Archived"}
    assert_predicts_as_released(command, 2)
    # The release promoted, archived and described these; each still has one status.
    for number in (2, 4):
        assert client.get_model_version("price", number).description.count("(ensembles, ") == 1


def test_the_training_run_challenges_the_champion(command, client):
    run_id = json.loads(Path("train.out").read_text())["run_id"]
    (result,) = command.json("challenge", "--run", run_id, "--jobs", 1)
    verdict = result["verdict"]
    assert (verdict["outcome"], verdict["challenger"]) == ("better", "both")
    assert aliases(client, "price")["champion"] == verdict["promoted_version"] == 5
    command("predict", "--name", "price", "--data", "later.csv", "--out", "today.csv")
    today = pd.read_csv("today.csv")
    assert (today["prediction"] - today["price"]).std() < 1.5


def test_a_grown_table_is_run(command, client):
    (result,) = command.json("run", "--study", "trained.yaml", "--data", "grown.csv", "--jobs", 1)
    assert result["verdict"]["outcome"] == "better"
    assert aliases(client, "price")["champion"] == result["verdict"]["promoted_version"] == 5
