import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ensembles.models.intervals import Intervals, coverage
from ensembles.models.sample import Sample


def world(rows, seed):
    """Features, a target whose noise is five times larger in one region, and its true mean."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": random.normal(size=rows), "region": random.choice(["calm", "wild"], rows)}
    )
    mean = 3 * X["x"].to_numpy()
    return X, mean + random.normal(size=rows) * np.where(X["region"] == "wild", 5, 1), mean


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_in_each_region_and_are_wider_where_errors_are_larger(level):
    X, y, mean = world(2000, 0)
    intervals = Intervals().fit(Sample.of(X, y, False), mean)
    X, y, mean = world(8000, 1)
    lower, upper = intervals.bounds(X, mean, level)
    calm, wild = (
        coverage(y[rows], mean[rows], lower[rows], upper[rows])
        for rows in (X["region"] == "calm", X["region"] == "wild")
    )
    assert (calm.share + wild.share) / 2 == pytest.approx(level, abs=0.025)
    assert min(calm.by_third + wild.by_third) > level - 0.07 and wild.width > 3 * calm.width


@pytest.mark.parametrize(("count", "seeds"), [(12, 100), (300, 2)])
def test_coverage_holds_for_new_groups_that_each_have_their_own_error(count, seeds):
    shares, nothing = [], np.zeros(1000)
    for random in map(np.random.default_rng, range(seeds)):
        # The features give a group away, so a booster that saw the group would know its error.
        X, y = random.normal(size=(count + 1000, 5)), random.normal(size=count + 1000)
        groups = np.repeat(np.arange(count), 10)
        sample = Sample.of(X[groups], y[groups], False, groups=groups)
        bounds = Intervals().fit(sample, np.zeros(len(sample))).bounds(X[count:], nothing, 0.8)
        shares.append(coverage(y[count:], nothing, *bounds).share)
    assert 0.77 < np.mean(shares) < 0.88


def test_in_time_order_coverage_holds_after_errors_have_grown():
    random = np.random.default_rng(0)
    time = random.permutation(3000)
    y = random.normal(size=3000) * np.where(time < 1500, 1, 3)
    X, nothing = random.normal(size=(3000, 1)), np.zeros(3000)
    intervals = Intervals().fit(Sample.of(X, y, False, time=time), nothing)
    later = coverage(3 * random.normal(size=3000), nothing, *intervals.bounds(X, nothing, 0.9))
    assert 0.87 < later.share < 0.97


@pytest.mark.parametrize(
    "X", [sparse.eye(200, format="csr"), np.array(["words"] * 200), np.full((200, 2), np.nan)]
)
def test_inputs_that_say_nothing_get_widths_from_the_prediction(X):
    mean = np.linspace(1, 100, 200)
    y = mean * np.random.default_rng(0).uniform(0.5, 1.5, 200)
    lower, upper = Intervals().fit(Sample.of(X, y, False), mean).bounds(X, mean, 0.9)
    assert (upper - lower)[-1] > 2 * (upper - lower)[0] and lower.min() >= 0


@pytest.mark.parametrize(("level", "message"), [(90, "such as 0.9"), (0.99, "too few")])
def test_a_level_that_cannot_be_promised_is_refused(level, message):
    X, y, mean = world(30, 0)
    with pytest.raises(ValueError, match=message):
        Intervals().fit(Sample.of(X, y, False), mean).bounds(X, mean, level)
