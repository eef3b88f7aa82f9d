from pathlib import Path

import lightgbm
import mlflow
import numpy as np
import pandas as pd
import pytest
import xgboost
from mlflow.models import infer_signature
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensembles import AutoEnsembleRegressor, UserError, challenge
from ensembles.workflow import finalists
from tests.support import aliases, numbers, stages, write_study

pytestmark = pytest.mark.filterwarnings("ignore")
OLD_X, OLD_Y = numbers(seed=1)
X, y = numbers(600)


class Wrapped(mlflow.pyfunc.PythonModel):
    def __init__(self, model):
        self.model = model

    def predict(self, context, model_input, params=None):
        return self.model.predict(model_input)


class Forgetful(RegressorMixin, BaseEstimator):
    """Loses what it learnt once it is loaded from a logged model."""

    def fit(self, X, y):
        self.ridge_ = Ridge().fit(X, y)
        return self

    def predict(self, X):
        return self.ridge_.predict(X) * getattr(self, "scale_", 1)

    def __setstate__(self, state):
        import inspect

        logged = any(frame.function == "_load_pyfunc" for frame in inspect.stack(0))
        self.__dict__ = state | ({"scale_": 0.9} if logged else {})


def log(client, model, flavor="sklearn", inputs=OLD_X, **options):
    options |= {"pip_requirements": [], "signature": infer_signature(inputs)}
    run_id = client.create_run("0").info.run_id
    folder = Path(f"saved-{run_id}")
    if flavor == "pyfunc":
        mlflow.pyfunc.save_model(folder, python_model=Wrapped(model), **options)
    else:
        pickled = {} if flavor == "xgboost" else {"serialization_format": "cloudpickle"}
        getattr(mlflow, flavor).save_model(model, folder, **options, **pickled)
    return folder.absolute()


def crown(client, model, flavor="sklearn", by="alias", **options):
    folder = log(client, model, flavor, **options)
    client.create_registered_model("m")
    client.create_model_version("m", str(folder))
    if by == "alias":
        client.set_registered_model_alias("m", "champion", "1")
    else:
        client.transition_model_version_stage("m", "1", "Production")
    return folder


def adopt(command, features=OLD_X, target=OLD_Y, *options):
    features.assign(y=target).to_csv("old.csv", index=False)
    command("adopt", "--name", "m", "--trained-on", "old.csv", *options)


def stump():
    return DecisionTreeRegressor(max_depth=1).fit(OLD_X, OLD_Y)


def test_three_lines_gate_a_pipeline(client):
    first = challenge(KNeighborsRegressor(), X, y, name="m")
    second = challenge(Ridge(), X, y, name="m")
    third = challenge(DummyRegressor(), X, y, name="m")
    assert [v.promoted_version for v in (first, second, third)] == [1, 2, None]
    assert stages(client, "m") == {1: "Archived", 2: "Production", 3: "Staging"}
    assert isinstance(mlflow.sklearn.load_model("models:/m@champion"), Ridge)
    assert mlflow.active_run() is None


def test_arrays_and_the_automatic_ensemble_can_challenge(client):
    table = X.to_numpy()[:150]
    assert challenge(KNeighborsRegressor(), table, y[:150], name="m").passed
    assert challenge(AutoEnsembleRegressor(), table, y[:150], name="m", cv=5).promoted_version == 2
    assert mlflow.pyfunc.load_model("models:/m@champion").predict(table).shape == (150,)


@pytest.mark.parametrize(
    ("flavor", "by"), [("sklearn", "alias"), ("sklearn", "stage"), ("lightgbm", "alias")]
)
def test_somebody_elses_champion_is_found_and_refitted(client, flavor, by):
    model = stump() if flavor == "sklearn" else lightgbm.LGBMRegressor(n_estimators=3, verbose=-1)
    crown(client, model.fit(OLD_X, OLD_Y), flavor, by)
    verdict = challenge(Ridge(), X, y, name="m")
    assert (verdict.comparison, verdict.promoted_version) == ("refit", 2)
    assert stages(client, "m") == {1: "Archived", 2: "Production"}


@pytest.mark.parametrize(
    ("flavor", "make", "why"),
    [
        ("pyfunc", stump, "not a scikit-learn estimator"),
        (
            "xgboost",
            lambda: xgboost.XGBRegressor(n_estimators=2).fit(OLD_X, OLD_Y),
            "XGBoost flavor",
        ),
        ("sklearn", lambda: make_pipeline(FrozenEstimator(stump())), "frozen"),
    ],
)
def test_a_champion_that_cannot_be_refitted_is_met_on_unseen_rows(
    command, client, flavor, make, why
):
    crown(client, make(), flavor)
    unknown = challenge(Ridge(), X, y, name="m")
    assert (
        unknown.outcome == "blocked"
        and why in unknown.reason
        and "ensembles adopt" in unknown.reason
    )
    adopt(command)
    all_seen = challenge(Ridge(), OLD_X, OLD_Y, name="m")
    assert all_seen.outcome == "blocked" and "no row is new" in all_seen.reason
    verdict = challenge(Ridge(), pd.concat([OLD_X, X]), pd.concat([OLD_Y, y]), name="m")
    assert (verdict.outcome, verdict.comparison, verdict.attempt) == ("better", "unseen_rows", 1)
    assert aliases(client, "m")["champion"] == verdict.promoted_version


def test_new_rows_of_a_group_that_the_champion_saw_are_not_unseen(command, client):
    crown(client, stump(), "pyfunc")
    adopt(command, OLD_X.assign(patient=np.arange(300) % 60), OLD_Y, "--group", "patient")
    assert "no row is new" in challenge(Ridge(), X, y, name="m", groups=np.arange(600) % 60).reason
    assert challenge(Ridge(), X, y, name="m", groups=np.arange(600) % 60 + 60).passed


def test_a_champion_that_refits_weaker_does_not_hand_over_the_win(command, client):
    crown(client, Ridge().fit(OLD_X, OLD_Y).set_params(alpha=1e6))
    verdict = challenge(KNeighborsRegressor(), X, y, name="m")
    assert verdict.outcome == "blocked" and "refits weaker" in verdict.reason
    adopt(command)
    verdict = challenge(KNeighborsRegressor(), X, y, name="m")
    assert verdict.comparison == "unseen_rows" and verdict.gain < 0
    assert aliases(client, "m")["champion"] == 1


def test_a_balanced_forest_from_before_scikit_learn_1_9_is_not_refitted(client):
    X, labels = numbers(classes=3)
    forest = RandomForestClassifier(3, max_depth=1, class_weight="balanced").fit(X, labels)
    description = crown(client, forest) / "MLmodel"
    description.write_text(
        description.read_text().replace("sklearn_version: 1.", "sklearn_version: 1.8.")
    )
    verdict = challenge(LogisticRegression(), X, labels, name="m")
    assert verdict.outcome == "blocked" and "class weights" in verdict.reason


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsRegressor(),
        lightgbm.LGBMRegressor(n_estimators=3, verbose=-1),
        HistGradientBoostingRegressor(max_iter=3),
        GradientBoostingRegressor(n_estimators=3),
        make_pipeline(make_column_transformer((StandardScaler(), ["a"])), Ridge()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_champion_trained_on_far_more_rows_is_not_refitted(client, model):
    crown(client, model.fit(*numbers(5000, seed=2)))
    assert "trained on 5,000 rows" in challenge(Ridge(), X, y, name="m").reason
    assert aliases(client, "m")["champion"] == 1


def test_a_champion_of_unknown_size_that_beats_the_winner_as_it_is_stays(client):
    many, values = numbers(20_000, seed=2)
    crown(client, xgboost.XGBRegressor(n_estimators=30).fit(many, values))
    verdict = challenge(Ridge(40), X[:150], y[:150], name="m")
    assert verdict.outcome == "blocked" and "may or may not have seen" in verdict.reason


def test_in_time_order_only_rows_after_a_models_training_are_unseen(command, client):
    crown(client, stump(), "pyfunc")
    adopt(command, X.iloc[[0, 590]], y.iloc[[0, 590]])
    assert "champion (9)" in challenge(Ridge(), X, y, name="m", time=np.arange(600)).reason


def test_a_verdict_is_not_replayed_for_another_scorer_of_the_same_name(client):
    crown(client, stump())
    options = {"name": "m", "cv": 5}
    assert challenge(Ridge(), X, y, scoring=make_scorer(r2_score), promote=False, **options).passed
    lenient = make_scorer(r2_score, force_finite=False)
    assert not challenge(Ridge(), X, y, scoring=lenient, promote=False, **options).repeated


def test_a_model_of_another_target_does_not_replace_the_champion(command, tmp_path):
    command("baseline", "--study", write_study(tmp_path, X.assign(y=y)))
    (result,) = command.json("run", "--study", write_study(tmp_path, X.assign(z=y + 1000)))
    assert "it predicts 'y', not 'z'" in result["verdict"]["reason"]


def test_a_champions_strict_signature_does_not_protect_it(client):
    table = X.assign(kind=pd.Categorical(np.where(X["a"] > 0, "p", "q")), n=np.arange(600) % 7)
    numeric = make_column_transformer(("passthrough", list("abcde")))
    champion = make_pipeline(numeric, DecisionTreeRegressor(max_depth=1)).fit(table, y)
    crown(client, champion, inputs=table.astype({"kind": str}))
    table["n"] = table["n"].mask(table.index % 5 == 0)
    assert challenge(make_pipeline(numeric, Ridge()), table, y, name="m").passed


def local_hour(table):
    return table["when"].dt.hour.to_frame()


@pytest.mark.parametrize("case", ["sparse", "boolean", "time zone", "numbered", "predefined"])
def test_unusual_inputs_can_win(client, case):
    model, table, target, options = Ridge(), X, y, {}
    if case == "sparse":
        table = sparse.csr_matrix(X)
    elif case == "boolean":
        model, target = xgboost.XGBClassifier(n_estimators=5), y > 0
    elif case == "time zone":
        table = pd.DataFrame(
            {"when": pd.date_range("2024", periods=600, freq="h", tz="Asia/Tokyo")}
        )
        model, target = (
            make_pipeline(FunctionTransformer(local_hour), Ridge()),
            y + np.arange(600) % 24,
        )
    elif case == "numbered":
        table = X.set_axis(range(5), axis=1)
        crown(client, DecisionTreeRegressor(max_depth=1).fit(table, y), inputs=table)
    else:
        options = {"cv": PredefinedSplit(np.arange(600) % 5)}
    verdict = challenge(model, table, target, name="m", **options)
    assert verdict.promoted_version, verdict.reason


def test_retraining_on_other_rows_needs_a_win_or_no_loss_beyond_a_margin(client):
    model = LinearRegression(n_jobs=-1)
    challenge(model, *numbers(600, seed=1), name="m")
    tie = challenge(model, X, y, name="m")
    assert not tie.passed and "had to win" in tie.reason
    spoiled = y.copy()
    spoiled[:480] += 1
    assert not challenge(
        model, X, spoiled, name="m", time=np.arange(600), refresh_margin=0.1
    ).passed
    verdict = challenge(model, *numbers(600, seed=3), name="m", refresh_margin=0.1)
    assert (verdict.outcome, verdict.comparison) == ("equivalent", "non_inferiority")
    assert aliases(client, "m")["champion"] == verdict.promoted_version


@pytest.mark.parametrize(
    ("guardrails", "objection"),
    [
        ({"max_size_mb": 1e-5}, "its size"),
        ({"max_latency_ms": 1e-5}, "its time for one row"),
        ({"metrics": {"max_error": 0}}, "max_error is worse"),
        ({"slices": {"odd": {"column": "odd", "values": [1]}}}, "slice 'odd' is worse"),
        ({"slices": {"rest": {"column": "odd", "values": [0]}}, "metrics": {"mae": 0}}, None),
    ],
)
def test_guardrails(client, guardrails, objection):
    table = X.assign(odd=(X["a"] > 1.8).astype(int))
    target = y.where(table["odd"] == 0, np.where(X["b"] > 0, 4.0, 4.1))
    target[table["a"].idxmax()] = -8
    crown(client, DecisionTreeRegressor(max_depth=1).fit(table, target), inputs=table)
    verdict = challenge(Ridge(100), table, target, name="m", guardrails=guardrails, holdout=0)
    assert verdict.passed == (objection is None)
    assert objection is None or (verdict.outcome == "blocked" and objection in verdict.reason)


def test_a_class_that_must_not_get_worse(client):
    X, labels = numbers(classes=3)
    crown(client, DecisionTreeClassifier(max_depth=1, class_weight={"top": 99}).fit(X, labels))
    verdict = challenge(
        LogisticRegression(), X, labels, name="m", guardrails={"classes": {"top": 0.01}}
    )
    assert verdict.outcome == "blocked" and "recall of 'top'" in verdict.reason
    with pytest.raises(UserError, match="Did you mean 'top'"):
        challenge(LogisticRegression(), X, labels, name="m", guardrails={"classes": {"tops": 0}})


def test_a_package_that_predicts_differently_is_kept_out(client):
    verdict = challenge(Forgetful(), X, y, name="m")
    assert verdict.outcome == "blocked" and "does not reproduce" in verdict.reason


def test_a_winner_must_take_the_champions_inputs(client):
    crown(client, Ridge().fit(OLD_X[["a"]], OLD_Y), inputs=OLD_X[["a"]])
    verdict = challenge(Ridge(), X, y, name="m")
    assert verdict.outcome == "blocked" and "callers do not send" in verdict.reason
    assert "which the table lacks" in challenge(Ridge(), X.drop(columns="a"), y, name="m").reason


def test_a_winner_answers_in_the_champions_kind(client):
    X, labels = numbers(classes=3)
    crown(
        client,
        DecisionTreeClassifier(max_depth=1).fit(X, labels),
        pyfunc_predict_fn="predict_proba",
    )
    verdict = challenge(LogisticRegression(), X, labels, name="m")
    assert verdict.promoted_version == 2
    assert mlflow.pyfunc.load_model("models:/m@champion").predict(X).shape == (300, 3)


def test_a_challenger_whose_champion_changed_is_tested_again(client, monkeypatch):
    crown(client, stump())
    register = finalists.register

    def after_a_rival(*arguments):
        monkeypatch.setattr(finalists, "register", register)
        assert challenge(Ridge(), X, y, name="m").promoted_version == 2
        return register(*arguments)

    monkeypatch.setattr(finalists, "register", after_a_rival)
    verdict = challenge(KNeighborsRegressor(), X, y, name="m")
    assert verdict.outcome == "worse" and "version 2" in verdict.reason
    assert aliases(client, "m") == {"champion": 2, "challenger": max(stages(client, "m"))}


def test_any_logged_model_can_challenge(command, client, tmp_path):
    study = ["--study", write_study(tmp_path, name="m")]
    command("baseline", *study)
    knn = log(client, KNeighborsRegressor().fit(OLD_X, OLD_Y))
    assert command.json("challenge", *study, "--model", knn)[0]["verdict"]["promoted_version"] == 2

    opaque = ["challenge", *study, "--model", log(client, Ridge().fit(OLD_X, OLD_Y), "pyfunc")]
    assert "--trained-on" in command.json(*opaque)[0]["verdict"]["reason"]
    OLD_X.assign(y=OLD_Y).to_csv("old.csv", index=False)
    verdict = command.json(*opaque, "--trained-on", "old.csv")[0]["verdict"]
    assert (verdict["comparison"], verdict["promoted_version"]) == ("unseen_rows", 4)
    verdict = command.json("run", *study)[0]["verdict"]
    assert verdict["comparison"] == "unseen_rows", verdict["reason"]
    command("predict", "--name", "m", "--data", "old.csv")
    assert pd.read_csv("predictions.csv")[["y", "prediction"]].corr().iloc[0, 1] > 0.9
    assert "Cannot fetch" in command.error("challenge", *study, "--model", "runs:/absent/model")
    bounds = mlflow.pyfunc.load_model("models:/m/4").predict(X, params={"interval": 0.9})
    np.testing.assert_array_equal(bounds["prediction"], Ridge().fit(OLD_X, OLD_Y).predict(X))
    assert 0.85 < y.between(bounds["prediction_lower"], bounds["prediction_upper"]).mean() < 0.95


def test_a_winner_that_comes_fitted_takes_the_champions_threshold(command, client):
    (old, old_labels), (rows, labels) = numbers(seed=1, classes=2), numbers(600, classes=2)
    challenge(DecisionTreeClassifier(max_depth=1), rows, labels, name="m", positive="mid", cv=3)
    old.assign(y=old_labels).to_csv("old.csv", index=False)
    rows.assign(y=labels).to_csv("new.csv", index=False)
    fitted = LogisticRegression().fit(old, old_labels)
    options = "--name", "m", "--data", "new.csv", "--target", "y", "--trained-on", "old.csv"
    (result,) = command.json("challenge", *options, "--model", log(client, fitted))
    assert result["verdict"]["promoted_version"] == 2
    served = mlflow.pyfunc.load_model("models:/m@champion")
    np.testing.assert_array_equal(served.predict(rows), fitted.predict(rows))
    wanted = np.where(fitted.predict_proba(rows)[:, 1] >= 0.1, "mid", "low")
    np.testing.assert_array_equal(served.predict(rows, params={"threshold": 0.1}), wanted)
    command("predict", "--name", "m", "--data", "new.csv", "--threshold", 0.1, "--probabilities")
    np.testing.assert_array_equal(pd.read_csv("predictions.csv")["prediction"], wanted)
    assert (mlflow.sklearn.load_model("models:/m@champion").coef_ == fitted.coef_).all()
