"""The same command again, as the table grows."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from ensembles import challenge, compare
from tests.support import aliases, numbers, stages, write_study

RIDGE = {
    "baseline": None,
    "learners": {"ridge": {"model": "ridge", "challenger": True}},
    "ensembles": {},
}
QUICK = {"name": "m", "cv": 5, "n_jobs": 1}


def stream(rows):
    """The first rows of a table in time order, whose relation drifts."""
    X, y = numbers(2000)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(2000) // 5, "D")
    return X.assign(day=day, y=y + X["e"] * np.arange(2000) / 1500)[:rows]


def run(command, tmp_path, table, *options, **sections):
    study = write_study(tmp_path, table, **RIDGE | sections)
    return command.json("run", "--study", study, "--jobs", 1, *options)[0]


def test_months_of_new_rows(command, client, tmp_path):
    def month(table, *options):
        return run(command, tmp_path, table, *options)["verdict"]

    assert month(stream(600), "--time", "day")["promoted_version"] == 1
    assert "waits for 100 new rows" in month(stream(630))["reason"]
    assert stages(client, "toy") == {1: "Production"}

    result = run(command, tmp_path, stream(900))
    verdict, board = result["verdict"], {one["name"]: one for one in result["leaderboard"]}
    assert "time-ordered" in result["design"] and verdict["reason"].startswith("Refreshed.")
    assert (verdict["comparison"], verdict["promoted_version"]) == ("refresh", 2)
    assert board["champion"]["holdout"] == {"rmse": verdict["champion_score"]}
    again = month(stream(900))
    assert again["repeated"] and again["promoted_version"] is None

    spoilt = stream(1200)
    spoilt.loc[900:, "y"] *= 1000
    held = month(spoilt)
    assert held["reason"].startswith("Held.") and "--accept y" in held["reason"]
    assert stages(client, "toy") == {1: "Archived", 2: "Production"}

    assert month(stream(1200), "--no-promote")["passed"]
    assert aliases(client, "toy") == {"champion": 2, "challenger": 3}
    command("promote", "--name", "toy")
    command("rollback", "--name", "toy")
    assert "rolled back" in month(stream(1210))["reason"]
    assert month(stream(1500))["promoted_version"] == aliases(client, "toy")["champion"] == 4
    assert month(stream(1700)[1300:])["promoted_version"] is None


def test_the_registered_model_knows_every_row_and_the_holdouts_model_does_not(client):
    X, y = numbers()
    challenge(KNeighborsRegressor(), X, y, **QUICK)
    version = client.get_model_version("m", "1")
    assert mlflow.sklearn.load_model("models:/m/1").n_samples_fit_ == 300
    assert mlflow.sklearn.load_model(f"runs:/{version.run_id}/model").n_samples_fit_ == 240


def test_a_test_table_is_never_fitted_on(command, tmp_path):
    X, y = numbers(100, seed=1)
    X.assign(y=y + 100).to_csv("later.csv", index=False)
    run(command, tmp_path, pd.concat(numbers(), axis=1), "--test", "later.csv")
    assert abs(mlflow.pyfunc.load_model("models:/toy@champion").predict(X).mean()) < 1


def test_the_automatic_study_is_refreshed_as_its_portfolio_and_columns_change(command, client):
    X, y = numbers(260)
    table = X[["a", "b"]].assign(late=np.arange(260) // 200, y=y)
    verdicts = []
    for rows in (110, 260):
        table[:rows].to_csv("t.csv", index=False)
        options = ["--data", "t.csv", "--target", "y", "--name", "m", "--effort", "fast"]
        verdicts += [command.json("run", *options, "--folds", 3, "--repeats", 1)[0]["verdict"]]
    assert verdicts[1]["comparison"] == "refresh" and verdicts[1]["promoted_version"]
    assert len(mlflow.pyfunc.load_model("models:/m@champion").predict(X[["a", "b"]])) == 260


def test_a_dry_run_registers_nothing_spends_nothing_and_shows_no_holdout(command, client, tmp_path):
    result = command.json("run", "--study", write_study(tmp_path), "--dry-run")[0]
    assert result["verdict"]["passed"] and "the baseline" in result["verdict"]["reason"]
    assert not any(entry["holdout"] for entry in result["leaderboard"])
    assert not client.search_registered_models()
    real = command.json("run", "--study", "toy.yaml")[0]["verdict"]
    assert (real["attempt"], real["promoted_version"]) == (1, 2)


def profit(actual, predicted):
    return np.mean(4 * (actual & predicted) - 1 * (~actual & predicted))


def test_a_scorer_is_inherited_and_changed_only_when_asked(client):
    X, y = numbers(600)
    eager = LogisticRegression(class_weight={True: 4, False: 1})
    scorer = make_scorer(lambda actual, predicted: profit(actual, predicted))
    assert challenge(eager, X, y > 2, scoring=scorer, **QUICK).promoted_version == 1
    silent = challenge(LogisticRegression(), X, y > 2, **QUICK)
    assert silent.metric != "log_loss" and silent.comparison == "refit"
    assert not silent.passed
    asked = challenge(LogisticRegression(), X, y > 2, scoring="log_loss", **QUICK)
    assert asked.promoted_version and "changes the contract's metric" in asked.reason


def test_times_that_cannot_be_inherited_block(client):
    X, y = numbers()
    challenge(KNeighborsRegressor(), X, y, time=np.arange(300), **QUICK)
    assert "time=False" in challenge(Ridge(), X, y, **QUICK).reason
    assert challenge(Ridge(), X, y, time=False, **QUICK).promoted_version == 2


def test_guardrails_are_inherited(command, tmp_path):
    table, knn = pd.concat(numbers(), axis=1), {"knn": {"model": "knn", "challenger": True}}
    run(command, tmp_path, table, learners=knn, gate={"guardrails": {"max_size_mb": 0.1}})
    big = {"model": "extra_trees", "params": {"n_estimators": 20}}
    mean = {"mean": {"kind": "average", "members": ["ridge", "big"], "weights": [9, 1]}}
    result = run(command, tmp_path, table, learners={"ridge": "ridge", "big": big}, ensembles=mean)
    assert "its size" in result["verdict"]["reason"]


def test_one_challenger_without_probabilities_does_not_change_the_metric(client):
    X, labels = numbers(classes=2)
    rivals = {"logistic": LogisticRegression(), "svm": LinearSVC()}
    timid = LogisticRegression(C=1e-3)
    verdict = compare(rivals, timid, X, labels, n_jobs=1)
    assert (verdict.metric, verdict.challenger, verdict.passed) == ("log_loss", "logistic", True)
    challenge(timid, X, labels, **QUICK)
    assert compare(rivals, "models:/m@champion", X, labels, n_jobs=1).gain == pytest.approx(
        verdict.gain
    )
    assert challenge(rivals, X, labels, **QUICK).promoted_version == 2


def test_returning_customers_in_time_order_are_all_fitted_on_and_refreshed(client):
    X, y = numbers(900)
    marks = {"groups": np.arange(900) // 40 * 7 + np.arange(900) % 60, "time": np.arange(900)}
    for rows in (600, 900):
        some = {key: values[:rows] for key, values in marks.items()}
        verdict = challenge(KNeighborsRegressor(), X[:rows], y[:rows], name="m", n_jobs=1, **some)
        assert verdict.promoted_version, verdict.reason
        assert mlflow.sklearn.load_model("models:/m@champion").n_samples_fit_ == rows


def test_a_category_that_the_champion_refuses_does_not_stop_its_refresh(client):
    X, y = numbers(500)
    X["kind"] = np.where(np.arange(500) % 4, "old", np.where(X.index < 300, "older", "new"))
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encode, Ridge())
    challenge(model, X[:300], y[:300], **QUICK)
    verdict = challenge(model, X, y, **QUICK)
    assert verdict.promoted_version == 2, verdict.reason


def test_weights_are_not_dropped_silently(client):
    X, y = numbers()
    challenge(KNeighborsRegressor(), X, y, sample_weight=np.arange(300), **QUICK)
    assert "sample_weight" in challenge(Ridge(), X, y, **QUICK).reason


def test_a_new_class_that_the_costs_do_not_name_is_not_predicted_for_every_row(client):
    X, labels = numbers(400, classes=2)
    costs = {"low": {"mid": 3}, "mid": {"low": 1}}
    assert challenge(GaussianNB(), X[:300], labels[:300], name="m", costs=costs, cv=3).passed
    verdict = challenge(GaussianNB(), X, labels.mask(labels.index >= 390, "new"), name="m", cv=3)
    assert verdict.outcome == "blocked" and "never wrong to predict 'new'" in verdict.reason


def test_labels_keep_the_champions_spelling_when_the_source_changes(command, tmp_path):
    X, labels = numbers(400, classes=2)
    flags = labels == "mid"
    challenge(GaussianNB(), X[:200], flags[:200].astype(str).str.upper(), name="toy", cv=3)
    assert challenge(GaussianNB(), X[:300], flags[:300], name="toy", cv=3).headline == "Refreshed"
    learners = {"guess": {"model": "constant", "challenger": True}}
    study = write_study(tmp_path, X.assign(y=flags + 0), learners=learners, ensembles={}, repeats=1)
    assert command.json("run", "--study", study)[0]["verdict"]["headline"] == "Refreshed"
    assert set(mlflow.pyfunc.load_model("models:/toy@champion").predict(X)) == {"TRUE", "FALSE"}
