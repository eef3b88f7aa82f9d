import pickle

import numpy as np
import pytest
from sklearn.metrics import get_scorer
from sklearn.utils.estimator_checks import check_estimator

from ensembles import AutoEnsembleClassifier, AutoEnsembleRegressor, UserError
from tests.support import mixed, numbers


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [AutoEnsembleRegressor, AutoEnsembleClassifier])
def test_passes_scikit_learns_checks(kind):
    results = check_estimator(kind(n_jobs=1, effort="fast"), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_learns_a_mixed_table_and_returns_its_labels():
    frame = mixed(400)
    X, y = frame.drop(columns="label"), frame["label"]
    model = AutoEnsembleClassifier(scoring="f1_macro").fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.7
    assert model.classes_.tolist() == ["01", "=2+2", "None"]
    assert sum(model.weights_.values()) == pytest.approx(1)
    reloaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(reloaded.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))


def test_a_large_batch_is_predicted_as_its_rows_are():
    X, y = numbers(150)
    weights = np.arange(150) % 3
    model = AutoEnsembleRegressor(get_scorer("r2")).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(
        model.predict(X.loc[np.tile(X.index, 100)]), np.tile(model.predict(X), 100)
    )


def test_refuses_a_metric_of_the_other_task_and_too_many_classes():
    X, y = numbers(900)
    with pytest.raises(UserError, match="accuracy does not suit regression"):
        AutoEnsembleRegressor("accuracy").fit(X, y)
    with pytest.raises(UserError, match="Choose fast, default or best"):
        AutoEnsembleRegressor(effort="most").fit(X, y)
    with pytest.raises(UserError, match="300 classes"):
        AutoEnsembleClassifier().fit(X, np.arange(900) // 3)
