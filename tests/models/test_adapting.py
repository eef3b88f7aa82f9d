import pickle
import warnings

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    BaggingRegressor,
    RandomForestClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ensembles.evaluation.recipes import Recipe
from ensembles.models.adapting import WeightsIgnoredWarning, fit_estimator
from ensembles.models.splits import Layout
from tests.support import numbers

X, _ = numbers(200)
# The heavy rows follow `a` and the light rows oppose it, so only a weighted fit finds the slope.
HEAVY = np.arange(200) % 2 == 0
WEIGHTS = np.where(HEAVY, 100.0, 0.01)
y = X["a"] * np.where(HEAVY, 1, -1)


def fitted(estimator, target=y, **offered):
    model = clone(estimator)
    fit_estimator(model, X, target, Layout(len(X)), **offered)
    return model


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.mark.filterwarnings("ignore::ensembles.models.adapting.WeightsIgnoredWarning")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        scaled(Ridge()),
        scaled(RidgeCV()),
        StackingRegressor([("p", RidgeCV())], cv=2),
        VotingRegressor([("p", Ridge()), ("q", "drop")]),
        VotingRegressor([("p", Ridge()), ("q", KNeighborsRegressor())], weights=[99, 1]),
        StackingRegressor([("p", scaled(Ridge()))], scaled(Ridge()), cv=2),
        scaled(VotingRegressor([("p", scaled(TransformedTargetRegressor()))])),
        GridSearchCV(scaled(Ridge()), {"ridge": [KNeighborsRegressor(), Ridge()]}, cv=2),
        RFECV(Ridge(), cv=2, step=3),
    ],
    ids=range(9),
)
def test_weights_reach_every_part_and_leave_no_trace(estimator, routing):
    with config_context(enable_metadata_routing=routing):
        model = fitted(estimator, sample_weight=WEIGHTS)
    assert np.std(pickle.loads(pickle.dumps(model)).predict(X) - X["a"]) < 0.05
    assert Recipe.of(clone(model)).digest == Recipe.of(estimator).digest


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: TunedThresholdClassifierCV(model, cv=2),
        FixedThresholdClassifier,
        OneVsRestClassifier,
    ],
)
def test_wrapped_forests_and_pipelines_fit_with_and_without_weights(wrap):
    for inner in (RandomForestClassifier(8, random_state=0), scaled(LogisticRegression())):
        assert fitted(wrap(inner), X["a"] > 0).score(X, X["a"] > 0) > 0.9
    weighted = fitted(wrap(inner), y > 0, sample_weight=WEIGHTS)
    assert weighted.score(X, X["a"] > 0) > 0.9
    assert Recipe.of(clone(weighted)).digest == Recipe.of(wrap(inner)).digest


def test_a_part_that_cannot_take_weights_is_named():
    with pytest.warns(WeightsIgnoredWarning, match="KNeighborsRegressor takes no"):
        fitted(VotingRegressor([("p", scaled(KNeighborsRegressor()))]), sample_weight=WEIGHTS)


def test_bagging_still_draws_rows_for_a_member_without_weights():
    bagging = BaggingRegressor(KNeighborsRegressor(), 3, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        expected = clone(bagging).fit(X, y, sample_weight=WEIGHTS).predict(X)
        np.testing.assert_array_equal(fitted(bagging, sample_weight=WEIGHTS).predict(X), expected)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(("scaler", "ridge"), [(True, True), (False, True), (True, False)])
def test_the_users_own_requests_are_followed(routing, scaler, ridge):
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=scaler),
            Ridge(5000).set_fit_request(sample_weight=ridge),
        )
        expected = clone(pipeline).fit(X, y, sample_weight=WEIGHTS).predict(X)
    with config_context(enable_metadata_routing=routing):
        np.testing.assert_array_equal(fitted(pipeline, sample_weight=WEIGHTS).predict(X), expected)


def test_an_estimator_may_decline_weights():
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=False)
    np.testing.assert_allclose(fitted(ridge, sample_weight=WEIGHTS).coef_, Ridge().fit(X, y).coef_)


@pytest.mark.parametrize("weights", [None, np.ones(200)])
@pytest.mark.parametrize(
    "tuner",
    [
        scaled(GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=GroupKFold(2))),
        TunedThresholdClassifierCV(LogisticRegression(), cv=GroupKFold(2)),
    ],
)
def test_groups_reach_a_nested_splitter(tuner, weights):
    model = fitted(tuner, X["a"] > 0, groups=np.arange(200) // 10, sample_weight=weights)
    assert model.score(X, X["a"] > 0) > 0.9
