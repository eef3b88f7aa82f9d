import math

import baycomp
import numpy as np
import pytest
from scipy import stats

from ensembles.errors import UserError
from ensembles.gate.ttest import corrected_ttest

GAINS = np.array([0.01, 0.02, 0.03, 0.04, 0.05])
CHAMPION = np.array([0.7, 0.6, 0.8, 0.65, 0.75])


def test_matches_values_worked_out_on_paper():
    test = corrected_ttest(CHAMPION + GAINS, CHAMPION, 400, 100)
    assert (test.t, test.gain, test.df) == pytest.approx((2.828427, 0.03, 4))
    assert (test.p, test.p_two_sided) == pytest.approx((0.02371, 0.04742), abs=1e-5)
    assert test.interval == pytest.approx((0.000551, 0.059449), abs=1e-6)


@pytest.mark.parametrize(("folds", "repeats"), [(5, 3), (10, 1), (3, 2)])
@pytest.mark.parametrize("margin", [0, 0.01])
def test_agrees_with_baycomp(folds, repeats, margin):
    challenger, champion = np.random.default_rng(folds).normal(0.8, 0.03, (2, folds * repeats))
    chance_better = baycomp.two_on_single(challenger, champion, rope=margin, runs=repeats)[0]
    test = corrected_ttest(challenger, champion, folds - 1, 1, margin=margin)
    assert test.p == pytest.approx(1 - chance_better)


def test_a_worse_challenger_gets_a_large_p():
    test = corrected_ttest(CHAMPION - GAINS, CHAMPION, 400, 100)
    assert (test.t, test.p, test.p_two_sided) == pytest.approx((-2.82843, 0.97629, 0.04742), 1e-4)


@pytest.mark.parametrize("scale", [1e-15, 1, 1e12])
def test_rounding_is_no_gain_and_units_do_not_matter(scale):
    champion = CHAMPION * scale
    same = corrected_ttest(np.nextafter(champion, np.inf), champion, 4, 1)
    assert (same.t, same.p, same.p_two_sided, same.interval) == (0, 0.5, 1, (0, 0))
    assert corrected_ttest(champion + GAINS * scale, champion, 4, 1).t == pytest.approx(2.828427)


@pytest.mark.parametrize(
    ("gain", "margin", "t", "p"),
    [(0.1, 0, math.inf, 0), (-0.1, 0, -math.inf, 1), (0.1, 0.2, -math.inf, 1), (0.1, 0.1, 0, 0.5)],
)
def test_constant_differences(gain, margin, t, p):
    test = corrected_ttest(CHAMPION + gain, CHAMPION, 4, 1, margin=margin)
    assert (test.t, test.p) == (t, p)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_failed_fold_gives_nan(bad):
    broken = [*CHAMPION[:4], bad]
    for pair in ((broken, CHAMPION), (CHAMPION, broken), (broken, broken)):
        test = corrected_ttest(*pair, 4, 1)
        assert np.isnan([test.t, test.p, test.p_two_sided, test.gain, *test.interval]).all()


@pytest.mark.parametrize(("folds", "alpha"), [(2, 0.05), (5, 0.05), (5, 0.001)])
def test_the_detectable_gain_has_80_percent_power(folds, alpha):
    test = corrected_ttest(GAINS[:folds], np.zeros(folds), 4, 1, alpha=alpha)
    shift = test.detectable / (test.gain / test.t)
    power = stats.nct.sf(stats.t.isf(alpha, test.df), test.df, shift)
    assert power == pytest.approx(0.8, abs=0.003)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], [1, 2], 4, 1), "one score per fold"),
        (([1], [2], 4, 1), "two or more folds"),
        (([[1, 2], [3, 4]], [[1, 2], [3, 4]], 4, 1), "one score per fold"),
        (([1, 2], [1, 2], 0, 1), "n_train is 0"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(UserError, match=message):
        corrected_ttest(*arguments)
