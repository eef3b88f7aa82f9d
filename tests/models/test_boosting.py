import numpy as np
import pytest

from ensembles.models.boosting import BoostingRegressor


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
