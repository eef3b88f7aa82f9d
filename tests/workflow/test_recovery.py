"""The same command again, after people or failures have changed the store."""

import shutil
from pathlib import Path

import mlflow
import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sklearn.linear_model import Ridge

from ensembles import challenge
from ensembles.tracking import evidence
from ensembles.tracking.connection import connected
from ensembles.tracking.registry import Registry
from ensembles.tracking.runs import Tracker
from tests.support import aliases, numbers, stages, write_study
from tests.tracking.registries import forked

TWO_WINNERS = {
    "learners": {name: {"model": name, "challenger": True} for name in ("ridge", "knn")},
    "ensembles": {},
    "repeats": 1,
}


@pytest.fixture
def run(command, tmp_path):
    study = write_study(tmp_path, **TWO_WINNERS)
    return lambda *more: command.json("run", "--study", study, "--jobs", 1, *more)[0]


def is_accurate(uri):
    X, y = numbers()
    return (mlflow.pyfunc.load_model(uri).predict(X) - y).std() < 1.2


@pytest.mark.parametrize("how", ["force", "rollback", "by hand"])
def test_a_persons_choice_of_champion_stands(run, command, client, how):
    run()
    if how == "force":
        command("promote", "--name", "toy", "--version", 1, "--force", "--reason", "2 misbehaves")
    elif how == "rollback":
        command("rollback", "--name", "toy")
    else:
        client.set_registered_model_alias("toy", "champion", "1")
        client.transition_model_version_stage("toy", "1", "Production", True)
    for _ in range(2):
        assert run()["verdict"]["promoted_version"] is None
    assert aliases(client, "toy")["champion"] == 1


def test_a_deleted_winner_is_judged_afresh(run, client):
    run()
    client.delete_model_version("toy", "2")
    assert run()["verdict"]["promoted_version"] and run()["verdict"]["repeated"]
    assert is_accurate("models:/toy@champion")


def test_models_whose_files_are_lost_are_trained_again(run, command):
    command("baseline", "--study", "toy.yaml")
    kept = set(Path("mlruns").glob("*/models/*"))
    first = run("--no-promote")
    for folder in set(Path("mlruns").glob("*/models/*")) - kept:
        shutil.rmtree(folder)
    second = run()
    assert second["run_id"] != first["run_id"] and second["verdict"]["promoted_version"]
    assert is_accurate("models:/toy@champion")


@pytest.mark.parametrize(("step", "champion"), [("log_evidence", 1), ("announce", 2)])
def test_a_rerun_reports_the_promotion_that_it_finishes(
    run, command, client, monkeypatch, step, champion
):
    def full_disk(*arguments):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(evidence, step, full_disk)
        assert "No space" in command.error("run", "--study", "toy.yaml", "--jobs", 1)
    assert aliases(client, "toy")["champion"] == champion
    assert run()["verdict"]["promoted_version"] == 2 and run()["verdict"]["repeated"]
    cited = command.json("history", "--name", "toy")[-1]["run_id"]
    assert client.get_run(cited).data.tags["ensembles.outcome"] == "better"


def test_a_refresh_that_failed_half_way_is_not_reported_as_done(client, monkeypatch):
    X, y = numbers(600)
    options, conclude = {"name": "m", "cv": 5, "n_jobs": 1, "margin": 0.5}, Registry.conclude
    challenge(Ridge(100), X[:400], y[:400], **options)

    def fail_to_promote(*arguments, promote, **more):
        if promote:
            raise OSError("No space left on device")
        conclude(*arguments, promote=promote, **more)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Registry, "conclude", fail_to_promote)
        challenge(Ridge(), X, y, **options)
    verdict = challenge(Ridge(), X, y, **options)
    assert verdict.comparison == "refresh"
    assert aliases(client, "m") == {"champion": verdict.promoted_version, "challenger": 3}


def test_a_store_error_is_not_taken_for_a_missing_run(run, command, monkeypatch):
    run_id = command.json("train", "--study", "toy.yaml", "--jobs", 1)[0]["run_id"]

    def fail(*arguments):
        raise MlflowException("The database is locked")

    monkeypatch.setattr(MlflowClient, "get_run", fail)
    assert "database is locked" in command.error("challenge", "--run", run_id)


def test_a_killed_run_ends_with_the_next_command(run, client):
    def start_and_die():
        import os

        with connected() as own, Tracker(own, "toy").run_on("doomed", "toy.csv", "0"):
            os._exit(9)

    with forked(start_and_die) as process:
        process.join()
    experiment = client.get_run(run()["run_id"]).info.experiment_id
    statuses = {one.info.run_name: one.info.status for one in client.search_runs([experiment])}
    assert statuses.pop("doomed") == "KILLED" and set(statuses.values()) == {"FINISHED"}


def test_the_same_call_twice_in_one_process_is_one_attempt(client):
    verdicts = [challenge(Ridge(), *numbers(), name="g", n_jobs=1) for _ in range(2)]
    assert verdicts[1].repeated and stages(client, "g") == {1: "Production"}
