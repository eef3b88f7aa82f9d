import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import KFold

from ensembles.evaluation.refitting import why_not_refittable
from tests.support import numbers

X, y = numbers(50)


class Penalised(BaseEstimator):
    def __init__(self, lambda_=1.0):
        self.lambda_ = lambda_
        self.history_ = None


class Sticky(Ridge):
    def __sklearn_clone__(self):
        return self


@pytest.mark.parametrize("estimator", [Penalised(), Ridge().fit(X, y), LassoCV(cv=KFold())])
def test_ordinary_estimators_can_be_refitted(estimator):
    assert why_not_refittable(VotingRegressor([("one", estimator)])) is None


@pytest.mark.parametrize(
    "estimator",
    [
        FrozenEstimator(Ridge().fit(X, y)),
        Sticky().fit(X, y),
        StackingRegressor([("one", Ridge())], cv="prefit"),
    ],
)
def test_a_part_that_stays_fitted_is_found_at_any_depth(estimator):
    assert "frozen" in why_not_refittable(VotingRegressor([("one", estimator)]))
