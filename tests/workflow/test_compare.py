import numpy as np
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor
from xgboost import XGBRegressor

from ensembles import UserError, compare, corrected_ttest
from tests.support import Spy, numbers, spied

X, y = numbers()
GROUPS = np.arange(300) // 10


@pytest.mark.parametrize(
    ("cv", "groups"),
    [(RepeatedKFold(n_splits=5, n_repeats=2, random_state=0), None), (GroupKFold(5), GROUPS)],
)
def test_t_is_that_of_scikit_learns_own_scores(cv, groups):
    models = Ridge(), KNeighborsRegressor()
    scores = [
        cross_val_score(m, X, y, cv=cv, groups=groups, scoring="neg_mean_absolute_error")
        for m in models
    ]
    verdict = compare(*models, X, y, cv=cv, groups=groups, scoring="neg_mean_absolute_error")
    assert verdict.t == pytest.approx(corrected_ttest(*scores, 240, 60).t)
    assert verdict.outcome == "better" and verdict.promoted_version is None


def test_worse_identical_and_failing_challengers_never_pass():
    assert compare(DummyRegressor(), Ridge(), X, y).outcome == "worse"
    assert not compare(ExtraTreeRegressor(), ExtraTreeRegressor(), X, y).passed
    assert compare(KNeighborsRegressor(999), Ridge(), X, y).outcome == "blocked"
    assert compare(Ridge(), KNeighborsRegressor(999), X, y).outcome == "blocked"


def test_the_best_of_several_wins_and_margins_apply():
    verdict = compare({"knn": KNeighborsRegressor(), "ridge": Ridge()}, DummyRegressor(), X, y)
    assert verdict.challenger == "ridge" and len(verdict.tests) == 2
    assert not compare(Ridge(), DummyRegressor(), X, y, margin=verdict.gain).passed
    assert compare(Ridge(1.01), Ridge(), X, y).outcome == "inconclusive"
    assert compare(Ridge(1.01), Ridge(), X, y, equivalence=0.01).outcome == "equivalent"


def test_a_frozen_model_that_has_seen_the_rows_is_not_compared():
    memoriser = make_pipeline(FrozenEstimator(DecisionTreeRegressor().fit(X, y)))
    verdict = compare(memoriser, Ridge(), X, y)
    assert verdict.outcome == "blocked" and "frozen" in verdict.reason


def test_weights_reach_a_pipelines_last_step(tmp_path):
    weighted = make_pipeline(StandardScaler(), Spy(str(tmp_path / "log")))
    compare(weighted, KNeighborsRegressor(), X, y, sample_weight=np.full(300, 2.0), cv=3)
    assert [set(fit["weights"]) for fit in spied(tmp_path / "log")] == [{2.0}] * 3


@pytest.mark.parametrize("table", [X.to_numpy(), X.to_numpy().tolist(), sparse.csr_array(X)])
def test_takes_arrays_lists_and_sparse_matrices(table):
    assert compare(Ridge(), DummyRegressor(), table, y.to_numpy(), cv=TimeSeriesSplit(8)).passed


def test_a_classifier_without_probabilities_is_not_beaten_for_that():
    X, labels = numbers(classes=2)
    assert "accuracy" in compare(LogisticRegression(), LinearSVC(), X, labels).reason
    assert (
        compare(LogisticRegression(), LinearSVC(), X, labels, scoring="neg_log_loss").outcome
        == "blocked"
    )
    vote = VotingClassifier([("one", LogisticRegression())])
    assert "needs probabilities" in compare(LinearSVC(), vote, X, labels, scoring="roc_auc").reason
    assert compare(LinearSVC(), DummyClassifier(), X, labels, scoring="roc_auc").passed


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": KFold(5, shuffle=True, random_state=0), "groups": GROUPS}, "on both sides"),
        ({"cv": KFold(5), "time": np.arange(300)}, "not earlier"),
        ({"scoring": "f1"}, "does not suit regression"),
        ({"sample_weight": np.ones(3)}, "inconsistent numbers"),
        ({"alpha": 2}, "alpha"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(UserError, match=message):
        compare(Ridge(), DummyRegressor(), X, y, **options)


def test_models_that_have_used_threads_in_this_process_can_be_compared():
    models = {
        "lightgbm": LGBMRegressor(n_estimators=20, num_threads=2, verbose=-1),
        "xgboost": XGBRegressor(n_estimators=20, nthread=2),
        "histograms": HistGradientBoostingRegressor(max_iter=20),
    }
    for model in models.values():
        model.fit(X, y)
    verdict = compare(models, DummyRegressor(), X, y, cv=5, n_jobs=2)
    assert [test.outcome for test in verdict.tests] == ["better"] * 3


def test_copies_of_rows_give_no_win_to_a_model_that_learns_them_by_heart():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 4))
    X, y = np.tile(X, (2, 1)), np.tile(X[:, 0] + random.normal(size=200), 2)
    by_heart = KNeighborsRegressor(1)
    assert compare(by_heart, Ridge(), X, y, n_jobs=1).outcome == "worse"
    # Folds that the caller chose are left alone.
    chosen = KFold(10, shuffle=True, random_state=0)
    assert compare(by_heart, Ridge(), X, y, cv=chosen, n_jobs=1).outcome == "better"
