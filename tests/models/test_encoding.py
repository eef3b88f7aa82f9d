import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from ensembles.models.encoding import Encoder
from ensembles.models.learner import Learner
from ensembles.models.sample import Sample
from tests.support import numbers


def test_a_column_with_no_values_in_the_training_rows_is_harmless():
    X, y = numbers()
    learner = Learner(HistGradientBoostingRegressor(max_iter=20), encoding="codes")
    assert learner.fit(X.assign(e=np.nan), y).score(X, y) > 0.5


@pytest.mark.parametrize("classes", [0, 3])
def test_target_means_are_cross_fitted_whatever_the_global_settings(classes):
    _, y = numbers(classes=classes)
    sample = Sample.of(pd.DataFrame({"code": [f"c{n // 2}" for n in range(300)]}), y, classes > 0)
    encoder = Encoder("codes", False)
    with config_context(enable_metadata_routing=True, transform_output="pandas"):
        training = encoder.fit_transform(sample, sample.table.values())
    target = sample.y == 0 if classes else sample.y
    assert abs(np.corrcoef(training[:, 0], target)[0, 1]) < 0.25
    assert np.corrcoef(encoder.transform(sample.table)[:, 0], target)[0, 1] > 0.55


def test_trees_do_not_take_one_odd_last_day_for_the_level_of_the_future():
    days = pd.Series(np.arange(2000) // 5)
    X, sales = days.to_frame("day"), np.where(np.arange(2000) < 1000, 50.0, 100.0)
    sales[-5:] = 0
    tree = Learner(DecisionTreeRegressor(max_depth=2, random_state=0), encoding="codes")
    later = pd.DataFrame({"day": np.arange(400, 430)})
    assert tree.fit(X, sales).predict(later).mean() < 10
    assert tree.fit(X, sales, time=days).predict(later).mean() > 85
