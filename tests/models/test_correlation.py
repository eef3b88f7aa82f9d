import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from ensembles import CorrelationFilter


def test_passes_scikit_learns_checks():
    results = check_estimator(CorrelationFilter(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_keeps_the_first_of_each_correlated_set_and_its_name():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    frame = pd.DataFrame({"a": a, "minus a": -3 * a, "b": b, "flat": 1.1, "flat too": 1.1})
    kept = CorrelationFilter(1.0).set_output(transform="pandas").fit_transform(frame)
    assert list(kept) == ["a", "b", "flat", "flat too"]


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_the_definition_even_with_gaps(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, 8)).cumsum(axis=1)
    X[random.random(X.shape) < 0.05 * (seed % 2)] = np.nan
    strength = pd.DataFrame(X).corr().abs().to_numpy()
    expected = [not (strength[:column, column] >= 0.9).any() for column in range(8)]
    assert CorrelationFilter(0.9).fit(X).get_support().tolist() == expected


def test_refuses_a_threshold_that_is_no_correlation():
    with pytest.raises(ValueError, match="between 0 and 1"):
        CorrelationFilter(95).fit(np.eye(3))
