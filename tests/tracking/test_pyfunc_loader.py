import copy
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pytest
from mlflow.exceptions import MlflowException
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from ensembles.models.prediction import Prediction
from tests.packages import problem_of, saved
from tests.support import numbers


def load(folder):
    return mlflow.pyfunc.load_model(folder, suppress_warnings=True)


def test_a_callers_threshold_moves_labels_towards_the_positive_class_only(tmp_path):
    X, y = numbers(classes=2)
    model = load(saved(tmp_path, LogisticRegression(), problem_of(X, y, positive="low")))
    usual = model.predict(X, params={"probabilities": True})
    moved = model.predict(X, params={"probabilities": True, "threshold": 0.1})
    expected = np.where(usual["probability_low"] >= 0.1, "low", "mid").tolist()
    assert moved["prediction"].tolist() == expected != usual["prediction"].tolist()
    assert moved.iloc[:, 1:].equals(usual.iloc[:, 1:])
    assert model.predict(X, params={"threshold": 0.1}).tolist() == expected
    assert set(model.predict(X, params={"threshold": 0})) == {"low"}


def test_a_regressor_serves_intervals_that_hold_new_rows(tmp_path):
    X, y = numbers(600)
    out_of_fold = np.arange(600), Prediction(cross_val_predict(Ridge(), X, y))
    model = load(saved(tmp_path, Ridge(), problem_of(X, y), out_of_fold=out_of_fold))
    new, truth = numbers(2000, seed=1)
    answer = model.predict(new, params={"interval": 0.8})
    assert list(answer) == ["prediction", "prediction_lower", "prediction_upper"]
    assert 0.75 < truth.between(answer.iloc[:, 1], answer.iloc[:, 2]).mean() < 0.85
    np.testing.assert_array_equal(answer["prediction"], model.predict(new))
    alone = model.predict(new[7:8].iloc[:, ::-1], params={"interval": 0.8})
    np.testing.assert_allclose(alone, answer[7:8])


@pytest.mark.parametrize(
    ("classes", "params", "message"),
    [
        (2, {"threshold": 30}, "from 0 to 1"),
        (2, {"threshold": float("nan")}, "from 0 to 1"),
        (3, {"threshold": 0.3}, "needs a positive class"),
        (2, {"interval": 0.9}, "no intervals"),
        (0, {"threshold": 0.3}, "no probabilities"),
    ],
)
def test_a_parameter_that_cannot_be_met_is_refused(tmp_path, classes, params, message):
    X, y = numbers(60, classes=classes)
    model = load(saved(tmp_path, LogisticRegression() if classes else Ridge(), problem_of(X, y)))
    with pytest.raises(MlflowException, match=message):
        model.predict(X, params=params)


def test_each_package_serves_its_own_estimator_wherever_it_is_moved(tmp_path):
    X, y = numbers(60)
    first, second = (saved(tmp_path, Ridge(alpha), problem_of(X, y)) for alpha in (1, 2))
    models = [load(first), load(second), load(shutil.move(first, tmp_path / "moved"))]
    assert [model.get_raw_model().alpha for model in models] == [1, 2, 1]
    assert copy.deepcopy(models[1].get_raw_model()).alpha == 2


def test_extra_files_and_metadata_are_kept(tmp_path):
    extras = {"files": {"profile.json": b"{}"}, "metadata": {"contract": {"metric": "mae"}}}
    folder = saved(tmp_path, Ridge(), problem_of(*numbers(60)), **extras)
    assert Path(folder, "profile.json").read_bytes() == b"{}"
    assert load(folder).metadata.metadata["ensembles"]["contract"] == {"metric": "mae"}


@pytest.mark.filterwarnings("ignore:Environment variable")
@pytest.mark.parametrize("switch", ["PICKLE_DESERIALIZATION", "MODEL_CODE_EXECUTION"])
def test_mlflows_switches_stop_a_model_from_loading(tmp_path, monkeypatch, switch):
    folder = saved(tmp_path, Ridge(), problem_of(*numbers(60)))
    monkeypatch.setenv(f"MLFLOW_ALLOW_{switch}", "false")
    with pytest.raises(MlflowException, match="disallowed"):
        load(folder)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_mlflows_evaluate_gets_probabilities_for_raw_rows(client, tmp_path):
    X, y = numbers(100, classes=2)
    folder = saved(tmp_path, LogisticRegression(), problem_of(X, y))
    raw = X.iloc[:, ::-1].assign(y=y)
    with mlflow.start_run():
        result = mlflow.models.evaluate(
            folder,
            raw,
            targets="y",
            model_type="classifier",
            evaluators="classifier",
            evaluator_config={"pos_label": "mid"},
        )
    expected = log_loss(y, mlflow.sklearn.load_model(folder).predict_proba(X))
    assert result.metrics["log_loss"] == pytest.approx(expected)
    assert result.metrics["roc_auc"] > 0.9
