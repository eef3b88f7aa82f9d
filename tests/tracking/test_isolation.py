import os
import subprocess
import sys

import mlflow
from sklearn.linear_model import Ridge

from ensembles import challenge
from ensembles.tracking.isolation import without_active_model
from tests.support import numbers

# In a process of its own, because autologging patches scikit-learn for good.
AUTOLOGGING = """
import mlflow
from sklearn.linear_model import Lasso, Ridge
from ensembles import compare
from ensembles.tracking.isolation import without_autologging
from tests.support import numbers

X, y = numbers(60)
mlflow.sklearn.autolog(log_models=False, log_datasets=False, silent=True)
with without_autologging():
    compare(Ridge(), Ridge(2), X, y, cv=2, n_jobs=1)
    Ridge().fit(X, y)
compare(Ridge(), Ridge(2), X, y, cv=2, n_jobs=2)
Lasso().fit(X, y)
"""


def test_autologging_sees_the_users_fit_and_none_of_ours(client, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    subprocess.run([sys.executable, "-c", AUTOLOGGING], check=True)
    assert [run.data.tags["estimator_name"] for run in client.search_runs(["0"])] == ["Lasso"]


def test_the_active_model_gets_no_metric_of_ours_and_stays_active(client):
    theirs = client.create_logged_model("0", name="theirs").model_id
    with mlflow.set_active_model(model_id=theirs):
        challenge(Ridge(), *numbers(100), name="ours", cv=3, n_jobs=1)
        assert mlflow.get_active_model_id() == theirs
    assert not client.get_logged_model(theirs).metrics


def test_an_active_model_from_the_environment_comes_back(client, monkeypatch):
    theirs = client.create_logged_model("0", name="theirs").model_id
    monkeypatch.setenv("MLFLOW_ACTIVE_MODEL_ID", theirs)
    with mlflow.set_active_model(model_id=theirs):
        with without_active_model():
            assert mlflow.get_active_model_id() is None
        assert os.environ["MLFLOW_ACTIVE_MODEL_ID"] == mlflow.get_active_model_id() == theirs
