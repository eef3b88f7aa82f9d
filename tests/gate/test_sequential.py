import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ensembles.gate.sequential import Tally, judge_tally
from ensembles.gate.verdict import Rule
from tests.benchmarks.calibration_looks import SCENARIOS, call_rate

NOISE = np.random.default_rng(0).normal(size=3000)
NOISE -= NOISE.mean()


def tally_of(gains, batch=300, groups=None):
    tally = Tally()
    for start in range(0, len(gains), batch):
        some = gains[start : start + batch]
        labels = None if groups is None else groups[start : start + batch]
        tally = tally.adding(lambda rows, some=some: (some[rows].mean() - 2, -2), len(some), labels)
        tally = Tally.from_dict(json.loads(json.dumps(tally.to_dict(), allow_nan=False)))
    return tally


def judge(gains, margin=0, **options):
    return judge_tally("new", tally_of(gains, **options), metric="mae", rule=Rule(margin=margin))


@pytest.mark.parametrize(
    ("gain", "margin", "outcome"),
    [
        (0.2, 0, "better"),
        (-0.2, 0, "worse"),
        (0.02, 0, "inconclusive"),
        (0.2, 0.19, "inconclusive"),
        (-0.2, 0.19, "inconclusive"),
    ],
)
def test_either_side_must_lead_by_more_than_the_margin(gain, margin, outcome):
    verdict = judge(NOISE + gain, margin)
    assert (verdict.outcome, verdict.passed) == (outcome, outcome == "better")
    assert (verdict.gain, verdict.gain_percent) == pytest.approx((gain, 50 * gain))
    assert (verdict.bounds[0] > margin) == (verdict.p_adjusted <= 0.05) == verdict.passed


def test_p_reaches_alpha_at_the_bound():
    low = judge(NOISE + 0.2).bounds[0]
    assert judge(NOISE + 0.2, low).p_adjusted == pytest.approx(0.05)


@pytest.mark.parametrize("batch", [1, 7, 600])
def test_evidence_adds_up_in_batches_of_any_size_and_stays_small(batch):
    gains = NOISE[:600] + 0.4
    tally = tally_of(gains, batch)
    assert tally.rows == 600
    assert len(json.dumps(tally.to_dict())) < 2500
    assert judge_tally("new", tally, metric="mae").gain == pytest.approx(gains.mean())
    assert judge_tally("new", tally, metric="mae").passed
    assert not judge(gains[:55], batch=batch).passed


def test_too_little_evidence_calls_nothing():
    assert "No rows" in judge(NOISE[:0]).reason
    assert "too few rows" in judge(NOISE[:49] + 10).reason
    assert "too few groups" in judge(NOISE + 10, groups=np.zeros(3000)).reason
    assert "identical" in judge(0 * NOISE).reason


def test_one_good_spell_or_one_good_group_is_no_win():
    gains = 0.1 * NOISE + (np.arange(3000) < 300)
    order = np.random.default_rng(0).permutation(3000)
    assert judge(gains[order]).passed
    assert not judge(gains).passed
    assert not judge(gains[order], groups=order // 300).passed


@pytest.mark.filterwarnings("ignore:Only one class")
def test_a_metric_that_needs_both_classes_counts_the_batches_that_have_them():
    def adding(y):
        return Tally().adding(lambda rows: (roc_auc_score(y[rows], y[rows]), 0.5), len(y))

    assert adding(np.zeros(10)).rows == 0
    assert judge_tally("new", adding(np.arange(10) == 3), metric="roc_auc").gain == 0.5


def test_a_year_of_looks_seldom_calls_a_tie_and_finds_a_real_gain():
    scenario, rng = (
        SCENARIOS["A lead with autocorrelation 0.9, 50 rows a look"],
        np.random.default_rng(0),
    )
    assert call_rate(*scenario, rng, 30) <= 0.07
    assert call_rate(*scenario, rng, 10, cut=0.2) >= 0.9
