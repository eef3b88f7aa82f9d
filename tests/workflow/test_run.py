import json
import math

import mlflow
import numpy as np
import pandas as pd
import pytest

from tests.servers import free_port
from tests.support import EASY_WIN, ROOT, aliases, mixed, numbers, spy, stages, write_study

NO_WIN = {"baseline": "ridge_cv", "ensembles": {"mean": {"kind": "average", "members": ["knn"]}}}


def children(client, run_id):
    experiment = client.get_run(run_id).info.experiment_id
    runs = client.search_runs([experiment], f"tags.`mlflow.parentRunId` = '{run_id}'")
    return {run.info.run_name: run for run in runs}


def test_a_win_moves_stage_and_alias_and_logs_everything(command, client, tmp_path):
    (result,) = command.json("run", "--study", write_study(tmp_path))
    verdict = result["verdict"]
    assert (verdict["outcome"], verdict["challenger"], verdict["promoted_version"]) == (
        "better",
        "mean",
        2,
    )
    assert (
        verdict["interval"][0] < verdict["gain"] < verdict["interval"][1]
        and verdict["detectable"] > 0
    )
    assert (result["rows"], result["n_train"], result["n_test"]) == (300, 192, 48)
    assert stages(client, "toy") == {1: "Archived", 2: "Production"}
    assert aliases(client, "toy") == {"champion": 2}

    board = {entry["name"]: entry for entry in result["leaderboard"]}
    differences = np.subtract(board["champion"]["fold_scores"], board["mean"]["fold_scores"])
    assert verdict["t"] == pytest.approx(
        differences.mean() / math.sqrt((1 / 15 + 1 / 4) * differences.var(ddof=1))
    )
    runs = children(client, result["run_id"])
    assert set(runs) == set(board) == {"ridge", "knn", "mean", "champion"}
    assert len({frozenset(run.data.metrics) for run in runs.values()}) == 1
    assert len({run.data.tags["ensembles.data_fingerprint"] for run in runs.values()}) == 1
    assert runs["champion"].data.params["setting.max_depth"] == "1"
    assert runs["knn"].info.run_id in runs["mean"].data.tags["ensembles.member_runs"]
    X, _ = numbers()
    for name, run in runs.items():
        series = client.get_metric_history(run.info.run_id, "fold_rmse")
        assert [metric.value for metric in series] == board[name]["fold_scores"]
        model = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model")
        assert (
            model.metadata.get_input_schema().input_names() == list(X)
            and len(model.predict(X)) == 300
        )
    files = {file.path for file in client.list_artifacts(result["run_id"])}
    assert files >= {"leaderboard.csv", "leaderboard.png", "ttest.csv", "report.html", "summary.md"}


def test_a_loss_leaves_production_alone_and_stages_the_challenger(command, client, tmp_path):
    out = command("run", "--study", write_study(tmp_path, **NO_WIN))
    assert "version 2, in Staging. Version 1 stays in Production" in out
    assert stages(client, "toy") == {1: "Production", 2: "Staging"}
    assert aliases(client, "toy") == {"champion": 1, "challenger": 2}
    assert client.get_model_version("toy", "2").tags["ensembles.outcome"] == "worse"


@pytest.mark.parametrize("sections", [{}, NO_WIN])
def test_the_same_input_again_gives_the_same_verdict_and_no_new_version(
    command, client, tmp_path, monkeypatch, sections
):
    study = write_study(tmp_path, **sections)
    (first,) = command.json("run", "--study", study)
    before = stages(client, "toy")
    monkeypatch.setenv("ENSEMBLES_CACHE_MB", "0")
    (second,) = command.json("run", "--study", study)
    assert second["leaderboard"] == first["leaderboard"] and second["fits"]["fitted"] == 0
    assert all(
        second["verdict"][key] == first["verdict"][key] for key in ("outcome", "gain", "p_adjusted")
    )
    assert second["verdict"]["repeated"] and second["verdict"]["promoted_version"] is None
    assert stages(client, "toy") == before


def test_a_promoted_ensemble_defends_its_title_with_the_same_fits(command, client, tmp_path):
    stack = {"stack": {"kind": "stacking", "members": ["ridge", "knn"]}}
    command("run", "--study", write_study(tmp_path, ensembles=stack))
    (result,) = command.json(
        "run", "--study", write_study(tmp_path, ensembles=stack | EASY_WIN["ensembles"])
    )
    scores = {entry["name"]: entry["fold_scores"] for entry in result["leaderboard"]}
    assert scores["champion"] == scores["stack"] and result["fits"]["fitted"] == 0
    assert result["verdict"]["promoted_version"] is None and aliases(client, "toy")["champion"] == 2


def test_with_no_baseline_noise_does_not_beat_the_constant(command, client, tmp_path):
    X, y = numbers()
    noise = X.assign(y=np.random.default_rng(5).permutation(y))
    (result,) = command.json("run", "--study", write_study(tmp_path, noise, baseline=None))
    assert "constant predictor" in result["verdict"]["reason"] and stages(client, "toy") == {
        1: "Staging"
    }
    assert "has no champion" in command.error("predict", "--name", "toy", "--data", "toy.csv")


def test_a_failing_challenger_is_blocked(command, client, tmp_path):
    learners = {"ridge": "ridge", "knn": {"model": "knn", "params": {"n_neighbors": 999}}}
    (result,) = command.json("run", "--study", write_study(tmp_path, learners=learners))
    assert (
        result["verdict"]["outcome"] == "blocked" and "n_neighbors" in result["verdict"]["reason"]
    )
    assert stages(client, "toy") == {1: "Production"}


def test_a_time_limit_drops_the_slow_and_still_pays_for_them(command, tmp_path):
    learners = {
        **EASY_WIN["learners"],
        "slow": {**spy(tmp_path / "log", pause=600), "challenger": True},
    }
    (alone,) = command.json("run", "--study", write_study(tmp_path, name="alone"))
    (cut,) = command.json(
        "run", "--study", write_study(tmp_path, learners=learners), "--time-limit", 8
    )
    assert {entry["name"] for entry in cut["leaderboard"] if entry["error"]} == {"slow"}
    assert cut["verdict"]["p"] == alone["verdict"]["p"]
    assert cut["verdict"]["p_adjusted"] > alone["verdict"]["p_adjusted"]


def test_approval_rollback_and_history(command, client, tmp_path):
    study = write_study(tmp_path)
    assert "`ensembles promote --name toy`" in command("run", "--study", study, "--no-promote")
    assert aliases(client, "toy")["champion"] == 1
    assert "version 2 promoted in place of version 1" in command("promote", "--name", "toy")
    command("rollback", "--name", "toy", "--reason", "[bold]complaints")
    for seed in (0, 1):
        study = write_study(tmp_path, pd.concat(numbers(seed=seed), axis=1))
        (result,) = command.json("run", "--study", study)
        assert (
            result["verdict"]["outcome"] == "blocked"
            and "rolled back" in result["verdict"]["reason"]
        )
    assert aliases(client, "toy")["champion"] == 1
    assert "--force needs --reason" in command.error("promote", "--name", "toy", "--force")
    command("promote", "--name", "toy", "--version", 2, "--force", "--reason", "fixed")
    kinds = [event["kind"] for event in command.json("history", "--name", "toy")]
    assert kinds == [
        "baseline",
        "challenge",
        "promotion",
        "rollback",
        "challenge",
        "challenge",
        "override",
    ]
    assert "Reason: [bold]complaints" in command("history", "--name", "toy")


def test_running_again_without_no_promote_approves(command, client, tmp_path):
    command("run", "--study", write_study(tmp_path), "--no-promote")
    (result,) = command.json("run", "--study", "toy.yaml")
    assert result["verdict"]["promoted_version"] == aliases(client, "toy")["champion"] == 2


def test_attempts_count_through_reordering_dropping_and_small_edits(command, tmp_path):
    frame = pd.concat(numbers(), axis=1)

    def attempt(table, *options):
        # No margin is met, and a clear loser would spend no attempt.
        study = write_study(tmp_path, table, repeats=1, gate={"margin": 1.25, "refresh": False})
        return command.json("run", "--study", study, *options)[0]["verdict"]["attempt"]

    assert attempt(frame) == 1
    assert attempt(frame[::-1]) == 2
    assert attempt(frame[5:], "--drop", "e") == 3
    assert attempt(frame.round({"e": 1})) >= 3
    assert attempt(pd.concat(numbers(seed=9), axis=1)) == 1


def test_challenge_refuses_data_that_changed_since_training(command, tmp_path):
    command("train", "--study", write_study(tmp_path))
    write_study(tmp_path, pd.concat(numbers(seed=1), axis=1))
    assert "run `ensembles train` again" in command.error("challenge", "--name", "toy")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "absent.csv", "--target", "y"], "absent.csv"),
        (["--data", "toy.csv", "--target", "Z"], "no column 'Z'"),
        (["--data", "toy.csv"], "--target COLUMN"),
        (["--study", "aimo"], "aimo-score, weakest-link"),
        (["--study", "aimo-score", "--data", "."], "aimoscores.csv"),
        (["--study", "toy.yaml", "--metric", "acuracy"], "Did you mean 'accuracy'?"),
        (
            ["--study", "toy.yaml", "--metric", "accuracy", "--task", "regression"],
            "does not suit regression",
        ),
        (["--study", "toy.yaml", "--folds", "1"], "--folds"),
        (["--study", "toy.yaml", "--drop", "aa"], "no column 'aa'"),
        (["--study", "toy.yaml", "--name", "a/b"], "a/b"),
        (["--study", "toy.yaml", "--time", "a", "--repeats", "2"], "cannot be repeated"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(command, client, tmp_path, arguments, message):
    write_study(tmp_path)
    assert message in command.error("run", *arguments)
    assert not client.search_registered_models() and len(client.search_experiments()) == 1


def test_an_unreachable_server_is_named_without_its_password(command, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter22@127.0.0.1:{free_port()}")
    error = command.error("run", "--study", write_study(tmp_path))
    assert "MLFLOW_TRACKING_URI" in error and "hunter22" not in error


def test_from_a_file_to_a_champion_to_predictions(command, tmp_path):
    frame = mixed(150)
    frame.to_csv("shop.csv", index=False)
    options = ["--data", "shop.csv", "--target", "label", "--repeats", 1]
    command("init", *options)
    assert "already exists" in command.error("init", *options)
    (automatic,) = command.json("run", *options)
    (written,) = command.json("run", "--study", "shop-label.yaml", "--name", "written")
    assert automatic["metric"] == "log_loss" and automatic["verdict"]["promoted_version"] == 1
    assert (
        written["fits"]["fitted"] == 0
        and written["verdict"]["gain"] == automatic["verdict"]["gain"]
    )
    assert {"constant", "linear"} <= {entry["name"] for entry in automatic["leaderboard"]}

    new = frame.drop(columns="label").iloc[:, ::-1].assign(note="=cmd()")
    new.loc[3, "цвет"] = "never seen"
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    command(
        "predict",
        "--name",
        "shop-label",
        "--data",
        "new.csv",
        "--out",
        "out.csv",
        "--probabilities",
    )
    out = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert out["zip"].tolist() == frame["zip"].tolist() and set(out["note"]) == {"'=cmd()"}
    assert (out["prediction"].str.lstrip("'") == frame["label"]).mean() > 0.7
    assert set(out["prediction"]) == {"01", "'=2+2", "None"}
    np.testing.assert_allclose(out.filter(like="probability_").astype(float).sum(axis=1), 1)
    new.drop(columns="zip").to_csv("new.csv", index=False)
    assert "lacks 'zip'" in command.error("predict", "--name", "shop-label", "--data", "new.csv")


def test_a_test_table_is_the_holdout(command, tmp_path):
    X, y = numbers(60, seed=1)
    X.assign(y=y + 100).to_csv("later.csv", index=False)
    (result,) = command.json("run", "--study", write_study(tmp_path), "--test", "later.csv")
    assert (result["rows"], result["n_train"] + result["n_test"]) == (360, 300)
    assert all(95 < entry["holdout"]["rmse"] < 105 for entry in result["leaderboard"])
    assert result["verdict"]["outcome"] == "better"


@pytest.mark.parametrize(
    "example", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda path: path.stem
)
@pytest.mark.thorough
def test_every_example_runs(command, client, tmp_path, monkeypatch, example):
    options = ["--folds", 2, "--repeats", 1]
    if example.stem.startswith("textbook"):
        pd.concat(numbers(classes=0 if "regression" in example.stem else 3), axis=1).to_csv(
            "t.csv", index=False
        )
        options = ["--data", "t.csv", "--target", "y"]
    else:
        monkeypatch.setattr("ensembles.studies.squat_demo.ROWS", 120)
    (result,) = command.json("run", "--study", example, *options)
    assert not [entry for entry in result["leaderboard"] if entry["error"]]
    assert result["verdict"]["comparison"] == "refit"
    assert (
        result["model"].startswith("demo-")
        == result["synthetic"]
        == example.stem.startswith("squat")
    )
    if example.stem == "textbook":
        runs = children(client, result["run_id"])
        assert {name for name, run in runs.items() if "oob_accuracy" in run.data.metrics} == {
            "bagging",
            "pasting",
            "patches",
        }


def test_a_training_run_from_a_newer_release_is_refused(command, client, tmp_path):
    (result,) = command.json("train", "--study", write_study(tmp_path))
    record = json.loads(mlflow.artifacts.load_text(f"runs:/{result['run_id']}/training.json"))
    assert record["format"] == 1 and set(record) == {"format", "data", "folds", "plan", "models"}
    client.log_dict(result["run_id"], record | {"format": 2}, "training.json")
    assert "newer release" in command.error("challenge", "--run", result["run_id"])


def test_a_logged_models_challenge_does_not_hide_the_latest_training(command, tmp_path):
    command("baseline", "--study", write_study(tmp_path))
    (trained,) = command.json("train", "--study", "toy.yaml")
    command("challenge", "--name", "toy", "--model", "models:/toy/1")
    (result,) = command.json("challenge", "--name", "toy")
    assert (result["run_id"], result["verdict"]["challenger"]) == (trained["run_id"], "mean")
