from dataclasses import replace

import numpy as np
import pytest

from tests.benchmarks.calibration_rules import detectable, lower_bounds
from tests.benchmarks.calibration_worlds import NULL_WORLDS
from tests.gate.samples import NOISE, merits, resampling


def estimate(gains, **changes):
    return resampling(**changes).estimate(merits(gains), merits())[0]


def test_the_variance_is_that_of_a_one_way_analysis_of_variance():
    between = NOISE.mean(axis=1).var(ddof=1) / 6 * 0.3
    within = NOISE.var(axis=1, ddof=1).mean() / 48 * 1.05 * 5 / 4
    found, residuals = resampling().estimate(merits(NOISE), merits())
    assert found.error**2 == pytest.approx(between + within) == residuals @ residuals
    satterthwaite = (between + within) ** 2 / (between**2 / 5 + within**2 / 42)
    assert found.df == pytest.approx(min(satterthwaite, 10))


def test_the_holdout_weighs_as_its_rows_and_only_if_it_is_tested():
    gains = np.array([[0.01]] * 5 + [[0.07]])
    assert estimate(gains, n_holdout=250).gain == pytest.approx(0.03)
    assert estimate(gains, n_holdout=0).gain == pytest.approx(0.01)
    assert estimate(gains, n_holdout=0).error == 0


def test_folds_that_differ_by_their_fits_are_not_explained_away_by_quiet_rows():
    fits = np.array([[0.05], [-0.03], [0.04], [0.0], [0.06], [-0.02]])
    found = estimate(fits + NOISE / 100)
    assert found.error > 1.5 * fits.std(ddof=1) / np.sqrt(6)
    assert found.df == pytest.approx(5, abs=0.01)


def test_folds_that_agree_closely_are_still_only_a_few_fits():
    agreeing = NOISE - NOISE.mean(axis=1, keepdims=True)
    assert estimate(agreeing).df == 10


def test_groups_time_and_many_rows_widen_the_error():
    plain, grouped, ordered = (
        estimate(NOISE, design=design).error for design in ("shuffled", "grouped", "ordered")
    )
    assert plain < grouped < ordered
    assert plain < estimate(NOISE, n_train=40_000, n_test=10_000, n_holdout=10_000).error


@pytest.mark.parametrize("design", ["shuffled", "ordered"])
@pytest.mark.parametrize("blocks", [np.full(8, np.nan), np.zeros(0)])
def test_folds_that_cannot_be_cut_into_blocks_decide_alone(design, blocks):
    sides = (replace(merits(gains), without_block=[blocks] * 6) for gains in (NOISE, 0.0))
    found, _ = resampling(design=design).estimate(*sides)
    assert found.error > 1.5 * NOISE.mean(axis=1).std(ddof=1) / np.sqrt(6)
    assert found.df == pytest.approx(5)


def test_five_folds_hold_the_level_and_find_more_than_fifteen_fold_scores():
    world = next(world for world in NULL_WORLDS if world.name == "KNN")
    world = replace(world, designs=("5x1", "5x3"), handicaps=(1.0,) * 6)
    tables, pairs = [world.trials(0, n) for n in range(60)], list(np.argwhere(1 - np.eye(6)))
    gate = lower_bounds([[table["5x1"].gate(*pair) for pair in pairs] for table in tables])
    alone = lower_bounds([[table["5x3"].folds_only(*pair) for pair in pairs] for table in tables])
    assert 0.01 < np.mean(gate[1] > 0) <= 0.05
    assert detectable(*gate).mean() < 0.95 * detectable(*alone).mean()
