import numpy as np
import pytest
from scipy.special import softmax

from ensembles.models.combiners import Selection
from ensembles.models.pooling import best_powers, pool
from ensembles.models.sample import Sample


def test_the_powers_undo_a_timid_and_a_bold_member_and_ignore_noise():
    random = np.random.default_rng(0)
    first, second, noise = random.normal(size=(3, 8000, 4))
    truth = softmax(first + second, axis=1)
    y = (random.random((8000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    members = [softmax(scores, axis=1) for scores in (first / 2, second * 1.5, noise)]
    powers = best_powers(members, y, None)
    np.testing.assert_allclose(powers, [2, 2 / 3, 0], atol=0.15)
    assert np.abs(pool(members, powers) - truth).mean() < 0.015
    outputs = dict(zip("abc", members, strict=True))
    selection = Selection("log_loss", min_weight=0.05, calibrate=True)
    selection.fit(outputs, Sample.of(np.zeros((8000, 1)), y, True))
    assert list(selection.weights_) == ["a", "b"]
    assert np.abs(selection.combine(outputs, None) - truth).mean() < 0.015


def test_a_few_rows_without_a_mistake_do_not_make_the_pool_certain():
    member = np.array([[0.8, 0.2], [0.2, 0.8]] * 5)
    assert 0.8 < pool([member], best_powers([member], np.arange(10) % 2, None))[0, 0] < 0.95


@pytest.mark.parametrize(("min_gain", "kept"), [(0.4, ["cheap", "dear"]), (0.45, ["cheap"])])
def test_the_last_member_goes_if_it_gains_too_little(min_gain, kept):
    # Each errs by 1 on a row of its own, so the RMSE is 0.5 together and 0.71 alone.
    outputs = {"cheap": np.array([1.0, 0.0]), "dear": np.array([0.0, 1.0])}
    sample = Sample.of(np.zeros((2, 1)), [0.0, 0.0], False)
    assert list(Selection("rmse", min_gain=min_gain).fit(outputs, sample).weights_) == kept
