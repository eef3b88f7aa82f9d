import numpy as np
import pytest
from sklearn import config_context, get_config
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LassoCV, Ridge
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from ensembles.evaluation.jobs import FitJob, fit, predict, run_job, standardised
from ensembles.models.sample import Sample
from tests.servers import unavailable
from tests.support import build, numbers

X, y = numbers(100)
SAMPLE = Sample.of(X, y, False)


@pytest.mark.parametrize("cv", [KFold(shuffle=True), ShuffleSplit(), RepeatedKFold()])
def test_nested_splitters_and_grids_are_seeded_in_the_copy_only(cv):
    search = GridSearchCV(make_pipeline(LassoCV(cv=cv)), {"lassocv": [RandomForestRegressor()]})
    copy = standardised(StackingRegressor([("search", search)], cv=cv))
    inner = copy.estimators[0][1]
    seeded = (copy.cv, inner.estimator[0].cv, inner.param_grid["lassocv"][0])
    assert [one.random_state for one in seeded] == [42] * 3 and cv.random_state is None


def test_seeds_that_are_set_or_unused_stay():
    for cv, seed in ((KFold(), None), (KFold(shuffle=True, random_state=3), 3)):
        assert standardised(LassoCV(cv=cv)).cv.random_state == seed


def test_a_shuffle_that_has_no_seed_to_set_repeats_and_spares_the_callers_generator():
    estimator = standardised(make_pipeline(TargetEncoder(), Ridge()))
    job = FitJob(estimator, "", np.arange(80), np.arange(80, 100), False)
    samples, points = {"": Sample.of(X.round(), y, False)}, []
    for seed in (1, 2):
        np.random.seed(seed)
        points.append(run_job(job, samples, get_config()).prediction.point)
        assert np.random.random() == np.random.RandomState(seed).random()
    np.testing.assert_array_equal(*points)


def test_a_pipeline_that_relies_on_the_global_output_setting_works_without_it():
    by_name = make_column_transformer(("passthrough", ["a", "b"]))
    last = StandardScaler().set_output(transform="default")
    with config_context(transform_output="pandas"):
        pipeline = standardised(make_pipeline(StandardScaler(), by_name, last, Ridge()))
    model = fit(pipeline, SAMPLE)
    assert model.score(X, y) > 0.6 and isinstance(model[:-1].transform(X), np.ndarray)


def test_catboost_takes_study_parameters_and_writes_no_files(tmp_path, monkeypatch):
    try:
        from catboost import CatBoostClassifier
    except ImportError:
        unavailable("needs CatBoost")
    monkeypatch.chdir(tmp_path)
    quick = {"iterations": 300, "learning_rate": 0.5, "early_stopping_rounds": 3, "verbose": 0}
    _, candidates = build(X, y, {"cat": {"model": "catboost.CatBoostRegressor", "params": quick}})
    assert fit(candidates["cat"].estimator, SAMPLE).estimator_.tree_count_ < 100
    labels = numbers(100, classes=3)[1]
    sample = Sample.of(X.assign(e=labels), labels, True, np.ones(100))
    model = fit(standardised(CatBoostClassifier(cat_features=["e"], **quick)), sample)
    np.testing.assert_array_equal(predict(model, sample).point, sample.y)
    assert model.get_params()["thread_count"] == 1 and not list(tmp_path.iterdir())


def test_a_precomputed_kernel_is_cut_to_the_training_rows():
    job = FitJob(KernelRidge(kernel="precomputed"), "", np.arange(80), np.arange(80, 100), False)
    done = job.work({"": Sample.of((X @ X.T).to_numpy(), y, False)})
    expected = KernelRidge().fit(X[:80], y[:80]).predict(X[80:])
    np.testing.assert_allclose(done.prediction.point, expected)
