import numpy as np
import pytest

from ensembles.models.boosting import BATCH_ROWS, BoostingClassifier, BoostingRegressor
from ensembles.models.splits import Layout


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"objective": "poisson"}, 1.0),
        ({"objective": "l1"}, np.log(2)),
        ({"objective": "quantile", "alpha": 0.9}, np.log(10)),
    ],
)
def test_the_objective_decides_what_is_estimated(settings, expected):
    random = np.random.default_rng(0)
    X = random.integers(1, 3, (4000, 1)).astype(float)
    model = BoostingRegressor(**settings).fit(X, 50 * random.exponential(X[:, 0]))
    np.testing.assert_allclose(model.predict([[1], [2]]), [50 * expected, 100 * expected], 0.12)


def test_a_long_tail_is_followed_only_where_the_target_allows_it():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 2))
    amounts = np.exp(X.sum(axis=1))
    targets = {"amounts": amounts, "refunds too": amounts - 1, "even": np.abs(X[:, 0]) ** 0.5}
    fitted = {name: BoostingRegressor(follow_skew=True).fit(X, y) for name, y in targets.items()}
    assert [name for name, one in fitted.items() if one.objective_ == "poisson"] == ["amounts"]
    assert fitted["amounts"].predict(X).mean() == pytest.approx(amounts.mean(), rel=0.1)
    assert BoostingRegressor(objective="l1", follow_skew=True).fit(X, amounts).objective_ == "l1"


def test_counts_that_begin_only_in_the_latest_rows_are_fitted():
    X, y = np.arange(200.0)[:, None], np.arange(200) // 190 * 5.0
    model = BoostingRegressor(follow_skew=True).fit(X, y, layout=Layout(200, time=X[:, 0]))
    np.testing.assert_allclose(model.predict([[0], [199]]), [0, 5], atol=0.5)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_large_batch_gets_what_lightgbm_itself_predicts(classes):
    X = np.random.default_rng(0).normal(size=(BATCH_ROWS, 3))
    y = np.digitize(X[:, 0], np.arange(classes - 1)) if classes else np.exp(X[:, 0])
    model = (BoostingClassifier() if classes else BoostingRegressor(objective="poisson")).fit(X, y)
    expected = model.booster_.predict(X).reshape(len(X), -1)
    np.testing.assert_allclose(model._raw(X)[:, -expected.shape[1] :], expected, rtol=1e-12)
