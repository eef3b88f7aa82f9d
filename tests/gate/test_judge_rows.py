import numpy as np
import pytest
from scipy import stats

from ensembles.gate.rows import judge_rows
from tests.benchmarks.calibration_rows import SCENARIOS, null_rates

NOISE = stats.zscore(np.random.default_rng(0).normal(size=400))


def judge(gains, **options):
    return judge_rows("new", lambda rows: gains[rows].mean(), len(gains), metric="mae", **options)


@pytest.mark.parametrize(
    ("gain", "allowed", "outcome", "passed"),
    [
        (0.4, None, "better", True),
        (0, None, "inconclusive", False),
        (-0.4, None, "worse", False),
        (0.4, 0.3, "better", True),
        (0, 0.3, "equivalent", True),
        (0, 0.02, "inconclusive", False),
        (-0.4, 0.3, "worse", False),
    ],
)
def test_outcomes(gain, allowed, outcome, passed):
    verdict = judge(NOISE + gain, non_inferiority=allowed)
    assert (verdict.outcome, verdict.passed) == (outcome, passed)
    assert verdict.comparison == ("non_inferiority" if allowed else "unseen_rows")
    assert verdict.gain == pytest.approx(gain)


def test_equal_groups_give_the_t_test_of_their_means():
    gains = NOISE + 0.1
    verdict = judge(gains, groups=np.repeat(list("abcdefghijklmnopqrst"), 20))
    expected = stats.ttest_1samp(gains.reshape(20, 20).mean(axis=1), 0, alternative="greater")
    assert (verdict.t, verdict.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_sorted_rows_keep_their_variance():
    assert judge(np.sort(NOISE) + 0.1).t == pytest.approx(0.1 * np.sqrt(400), rel=0.3)


def test_one_good_spell_is_no_win_in_time_order_even_across_groups():
    gains = 0.1 * NOISE + (np.arange(400) < 80)
    assert judge(gains).passed
    assert not judge(gains, ordered=True).passed
    assert not judge(gains, ordered=True, groups=np.arange(400) % 20).passed


@pytest.mark.parametrize("allowed", [None, 0.1])
def test_identical_models_never_pass(allowed):
    verdict = judge(np.full(400, 1e-16), non_inferiority=allowed)
    assert not verdict.passed
    assert "identical" in verdict.reason


def test_attempts_raise_the_bar():
    first = judge(NOISE + 0.2).p_adjusted
    assert judge(NOISE + 0.2, attempt=2).p_adjusted == pytest.approx(4 * first)


@pytest.mark.parametrize(
    ("gains", "options", "remedy"),
    [
        (NOISE[:0], {}, "at least 50"),
        (NOISE[:49], {}, "at least 50"),
        (NOISE[:99], {"ordered": True}, "at least 100"),
        (NOISE, {"groups": np.arange(400) % 9}, "Too few groups"),
        (NOISE * np.nan, {}, "supply more rows"),
    ],
)
def test_too_little_evidence_blocks_with_the_remedy(gains, options, remedy):
    verdict = judge(gains + 10, **options)
    assert (verdict.outcome, verdict.passed) == ("blocked", False)
    assert remedy in verdict.reason


def test_skewed_losses_fool_the_bare_test_but_not_the_gate():
    bare, gate = null_rates(SCENARIOS["Lognormal losses, 50 rows"], np.random.default_rng(0), 500)
    assert gate < 0.07 < bare
