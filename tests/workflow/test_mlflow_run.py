import os
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import yaml

from ensembles.cli import verbs
from tests.servers import free_port, service
from tests.support import ROOT, aliases, in_subprocess, json_lines, stages, write_study

# The first figures were made with AimoScore among the classifier's features, and other bootstraps.
HOLDOUTS = {
    "aimo-score": {
        "champion": 0.710,
        "lasso": 0.5986,
        "ridge": 0.6164,
        "random_forest": 0.7195,
        "gradient_boosting": 0.7307,
        "simple_average": 0.7110,
        "weighted_average": 0.7204,
    },
    "weakest-link": {
        "champion": 0.6141,
        "hard_voting": 0.6451,
        "soft_voting": 0.6419,
        "bagging_lda": 0.5689,
        "stacking": 0.5920,
    },
}


def mlflow_run(entry, project=ROOT, **parameters):
    words = [word for key, value in parameters.items() for word in ("-P", f"{key}={value}")]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    arguments = "run", project, "--env-manager", "local", "-e", entry, *words
    return in_subprocess(*arguments, module="mlflow", env=os.environ | {"PATH": path}).stdout


@pytest.mark.thorough
def test_the_steps_work_one_at_a_time_with_mlflow_as_their_only_link(client, tmp_path, monkeypatch):
    monkeypatch.setenv("ENSEMBLES_CACHE_MB", "0")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")
    (tmp_path / "my data").mkdir()
    study = write_study(tmp_path / "my data").relative_to(tmp_path)
    mlflow_run("baseline", study=study)
    mlflow_run("train", study=study)
    assert stages(client, "toy") == {1: "Production"}
    (result,) = json_lines(mlflow_run("challenge", name="toy", json="true", no_promote="false"))
    assert result["verdict"]["promoted_version"] == aliases(client, "toy")["champion"] == 2
    assert stages(client, "toy") == {1: "Archived", 2: "Production"}
    mlflow_run("predict", name="toy", data="my data/toy.csv", out="out.csv")
    assert pd.read_csv("out.csv")[["y", "prediction"]].corr().iloc[0, 1] > 0.9


def test_a_loss_from_a_git_url_leaves_production_alone(client, tmp_path):
    origin = tmp_path / "origin"
    for name in ("ensembles", "entrypoints"):
        shutil.copytree(ROOT / name, origin / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("MLproject", "conda.yaml"):
        shutil.copy(ROOT / name, origin)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (
        ["init", "-b", "main"],
        ["add", "."],
        ["commit", "-m", "Add the project"],
        ["clone", "--bare", ".", "../project.git"],
    ):
        subprocess.run([*git, *step], cwd=origin, check=True, capture_output=True)
    write_study(
        tmp_path, baseline="ridge_cv", ensembles={"mean": {"kind": "average", "members": ["knn"]}}
    )
    # MLflow would run a file:// URL in place, so a daemon serves a URL that it must clone.
    port = free_port()
    url = f"git://127.0.0.1:{port}/project.git"
    daemon = ["git", "daemon", "--export-all", "--listen=127.0.0.1", f"--port={port}"]

    def ready():
        return subprocess.run(["git", "ls-remote", url], capture_output=True).returncode == 0

    with service([*daemon, f"--base-path={tmp_path}"], tmp_path / "log", ready, signal.SIGKILL):
        out = mlflow_run("main", url, study="toy.yaml", data="toy.csv")
    assert "Version 1 stays in Production" in out
    assert stages(client, "toy") == {1: "Production", 2: "Staging"}


def test_both_squat_studies_on_the_real_data(client, shared_data):
    results = json_lines(mlflow_run("main", data=shared_data / "aimo", repeats=1, json="true"))
    assert [(result["model"], result["rows"]) for result in results] == [
        (name, 2094) for name in HOLDOUTS
    ]
    for result, metric in zip(results, ["r2", "f1_weighted"], strict=True):
        name, scores = (
            result["model"],
            {e["name"]: e["holdout"][metric] for e in result["leaderboard"]},
        )
        assert {model: scores[model] for model in HOLDOUTS[name]} == pytest.approx(
            HOLDOUTS[name], abs=0.03
        )
        assert aliases(client, name)["champion"] == (
            2 if result["verdict"]["outcome"] == "better" else 1
        )


def test_conda_and_pyproject_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    python, _, pip = yaml.safe_load((ROOT / "conda.yaml").read_text())["dependencies"]
    assert pip["pip"] == project["dependencies"]
    assert python.removeprefix("python=") == project["requires-python"].removeprefix(">=")


def test_every_verb_is_an_entry_point_with_its_own_options():
    entries = yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"]
    assert {"run" if name == "main" else name for name in entries} == set(verbs.commands)
    for name, entry in entries.items():
        verb = "run" if name == "main" else name
        assert set(entry["parameters"]) - {"folder"} <= {
            p.name for p in verbs.commands[verb].params
        }
        assert f'launch("{verb}")' in (ROOT / "entrypoints" / f"{name}.py").read_text()


@pytest.mark.parametrize(
    "arguments", [["--help"], ["run", "--study", "aimo-score", "--metric", "nope"]]
)
def test_help_and_option_errors_import_nothing_slow(arguments):
    done = in_subprocess(*arguments, check=False, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and not imported & {"numpy", "pandas", "sklearn", "mlflow"}
