import sys

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from ensembles import UserError, challenge, evaluate
from ensembles.tracking.registry import Registry
from tests.support import aliases, numbers, write_study

QUICK = {"name": "toy", "cv": 3, "n_jobs": 1}


def stage_a_better_challenger():
    """Version 2 is better than the champion, but misses a margin that only its own test has."""
    X, y = numbers()
    challenge(Ridge(100), X, y, **QUICK)
    assert not challenge(Ridge(), X, y, **QUICK, margin=5).passed


def series(client, evaluation, key):
    return [point.value for point in client.get_metric_history(evaluation.run_id, key)]


def test_rows_count_once_whatever_their_batch_order_or_labels(client):
    X, y = numbers(700)
    challenge(Ridge(), X[:300], y[:300], **QUICK)
    events = len(Registry(client, "toy").history())

    unlabelled = evaluate("toy", X[:500])
    assert (unlabelled.rows, unlabelled.scores, unlabelled.findings) == (200, {}, [])
    first = evaluate("toy", X[:500], y[:500].mask(y.index[:500] >= 450))
    served = mlflow.pyfunc.load_model("models:/toy@champion").predict(X[300:450])
    rmse = np.sqrt(np.mean((y[300:450] - np.ravel(served)) ** 2))
    assert (first.rows, first.scores["champion"]["rmse"]) == (150, pytest.approx(rmse))
    assert 0.8 < first.coverage.share < 0.98 and 0.8 < first.promised["champion"] < 1.2

    overlapping = evaluate("toy", X[400:].assign(note="new"), y[400:])
    again = evaluate("toy", X[::-1], y[::-1] + 0.01)
    assert (overlapping.rows, again.rows, again.action) == (250, 0, "keep")
    assert series(client, again, "rows") == [200, 150, 250, 0]
    assert series(client, again, "champion_rmse")[0] == pytest.approx(rmse)
    assert len(Registry(client, "toy").history()) == events


def test_a_challenger_earns_its_promotion_on_sound_rows_only(client, command):
    stage_a_better_challenger()
    X, y = numbers(1200, seed=1)
    spoilt = evaluate("toy", X, y * 1000)
    assert spoilt.action == "mend" and "--accept y" in spoilt.findings[0] and not spoilt.verdicts
    assert "did not pass" in command.error("promote", "--name", "toy")

    mended = evaluate("toy", X, y)
    assert (mended.rows, mended.action) == (1200, "promote")
    assert aliases(client, "toy") == {"champion": 1, "challenger": 2}
    assert evaluate("toy", X, y).action == "promote"
    tests = [event.verdict["comparison"] for event in Registry(client, "toy").history()[2:]]
    assert tests == ["refit", "later_rows"]

    command("promote", "--name", "toy")
    after = evaluate("toy", *numbers(seed=2))
    assert (after.versions, after.action) == ({"champion": 2, "previous": 1}, "keep")


def test_a_lucky_batch_does_not_clear_a_guardrail(client):
    rails = {"slices": {"north": {"column": "e", "values": [0], "tolerance": 0}}}
    X, y = numbers()
    X["e"] = np.arange(len(X)) % 8
    challenge(Ridge(300), X, y, **QUICK, guardrails=rails)
    challenge(Ridge(), X, y, **QUICK, margin=5)

    X, y = numbers(1600, seed=1)
    X["e"] = np.arange(len(X)) % 8
    y = y.where((X["e"] > 0) | (X.index >= 1500), y * 0.4)
    for rows in slice(1500), slice(1500, None):
        evaluation = evaluate("toy", X[rows], y[rows])
        assert evaluation.action == "keep"
        assert "slice 'north' is worse" in evaluation.verdicts["challenger"].reason


def test_a_bad_promotion_earns_the_advice_to_roll_back(client, command):
    X, y = numbers()
    challenge(Ridge(), X, y, **QUICK)
    challenge(Ridge(300), X, y, **QUICK)
    command("promote", "--name", "toy", "--version", 2, "--force", "--reason", "a hunch")
    evaluation = evaluate("toy", *numbers(600, seed=1))
    assert evaluation.action == "rollback" and "ensembles rollback --name toy" in evaluation.advice
    assert aliases(client, "toy")["champion"] == 2


def test_a_champion_that_breaks_its_promise_should_be_retrained(client):
    X, y = numbers(1000)
    challenge(Ridge(), X[:300].to_numpy(), y[:300], **QUICK)
    assert evaluate("toy", X[300:].to_numpy(), (y + 2 * X["e"])[300:]).action == "retrain"


def test_a_batch_may_lack_a_class_but_not_spell_them_all_otherwise(client):
    X, y = numbers(600, classes=3)
    challenge(LogisticRegression(), X[:300], y[:300], **QUICK, scoring="accuracy")
    rows = (y != "top") & (y.index >= 300)
    evaluation = evaluate("toy", X[rows], y[rows].str.upper())
    assert evaluation.metric == "accuracy" and evaluation.scores["champion"]["accuracy"] > 0.6
    with pytest.raises(UserError, match="the champion predicts 'low'"):
        evaluate("toy", X, y.str.len())
    with pytest.raises(UserError, match="it needs 'a'"):
        evaluate("toy", X.drop(columns="a"))
    with pytest.raises(UserError, match="has no champion"):
        evaluate("other", X)


def test_the_command_reads_a_table_under_the_champions_contract(client, command, tmp_path):
    X, y = numbers(600)
    days = pd.date_range("2024-01-01", periods=600).strftime("%d/%m/%Y")
    frame = pd.concat([X.assign(day=days), y], axis=1)
    ridge = {"learners": {"ridge": {"model": "ridge", "challenger": True}}, "ensembles": {}}
    study = write_study(
        tmp_path, frame[:300], data={"time": "day"}, metric="mae", baseline=None, **ridge
    )
    command("run", "--study", study, "--jobs", 1)
    later = "evaluate", "--name", "toy", "--data", "later.csv"

    frame[300:].assign(a=np.nan).drop(columns="y").to_csv("later.csv", index=False)
    said = command(*later)
    assert said.startswith("Checked 300 new rows") and "from 2024-10-27 to 2025-08-22" in said

    frame.to_csv("later.csv", index=False)
    (record,) = command.json(*later)
    assert (record["rows"], record["metric"], record["findings"]) == (300, "mae", [])
    assert 0.6 < record["scores"]["champion"]["mae"] < 1.3


def test_a_studys_own_metric_is_found_in_the_current_folder(command, tmp_path, monkeypatch):
    (tmp_path / "house_rules.py").write_text("def near(a, p):\n    return -abs(a - p).mean()\n")
    with monkeypatch.context() as earlier_process:
        earlier_process.setattr(sys, "path", sys.path.copy())
        command("baseline", "--study", write_study(tmp_path, metric="house_rules.near"))
    del sys.modules["house_rules"]
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    pd.concat(numbers(seed=1), axis=1).to_csv("later.csv", index=False)
    (result,) = command.json("evaluate", "--name", "toy", "--data", "later.csv")
    assert result["scores"]["champion"]["house_rules.near"] < 0
