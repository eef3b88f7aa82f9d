import json
from dataclasses import replace

import numpy as np
import pytest

from ensembles.gate.ttest import corrected_ttest
from ensembles.gate.verdict import Rule, Verdict
from tests.gate.samples import NOISE, judge, merits


def random_field(seed):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(6, 8)) + rng.uniform(0, 2, (6, 1, 1)) * rng.normal(size=(6, 6, 8))
    return dict(zip("abcdef", 0.01 * (noise + rng.uniform(-1, 1.5, (6, 1, 1))), strict=True))


def test_a_win_reports_the_textbook_test_of_the_fold_scores():
    verdict = judge({"vote": NOISE + 0.02})
    test = corrected_ttest(merits(NOISE + 0.02).folds, merits().folds, 400, 100)
    assert (verdict.t, verdict.p) == (test.t, test.p)
    assert (verdict.outcome, verdict.passed, verdict.comparison) == ("better", True, "refit")
    figures = verdict.gain, verdict.champion_score, verdict.gain_percent
    assert figures == pytest.approx((0.02, 0.7, 100 * 0.02 / 0.7))


@pytest.mark.parametrize(
    ("gains", "rule", "outcome", "words"),
    [
        (NOISE - 0.03, Rule(), "worse", "lost to the champion by 0.03 in r2 (4.3%)"),
        (NOISE + 0.002, Rule(), "inconclusive", "was not shown to beat"),
        (NOISE + 0.002, Rule(equivalence=0.02), "equivalent", "is within 0.02 of"),
        (NOISE + 0.002, Rule(equivalence=0.005), "inconclusive", "was not shown to beat"),
        (NOISE + 0.03, Rule(margin=0.025), "inconclusive", "by more than 0.025"),
        (1e-15, Rule(), "inconclusive", "identical"),
        (0.0, Rule(equivalence=0.01), "equivalent", "identical"),
    ],
)
def test_outcomes_that_keep_the_champion(gains, rule, outcome, words):
    verdict = judge({"vote": gains}, rule=rule)
    assert (verdict.outcome, verdict.passed) == (outcome, False)
    assert words in verdict.reason


def test_the_best_mean_among_winners_goes():
    field = {"erratic": 30 * NOISE + 0.1, "steady": NOISE / 10 + 0.02, "good": NOISE + 0.04}
    assert judge(field).challenger == "good"
    assert judge({"flat": NOISE + 0.001, "erratic": field["erratic"]}).challenger == "erratic"


@pytest.mark.parametrize("part", [4, 5])
def test_a_failed_fold_or_holdout_neither_wins_nor_stops_others(part):
    broken = NOISE + 0.2
    broken[part] = np.nan
    verdict = judge({"broken": broken, "good": NOISE + 0.04})
    assert (verdict.challenger, verdict.passed) == ("good", True)
    assert [test.outcome for test in verdict.tests] == ["blocked", "better"]
    for blocked in (judge({"broken": broken}), judge({}), judge({"good": NOISE + 0.5}, broken)):
        assert (blocked.outcome, blocked.passed) == ("blocked", False)


@pytest.mark.parametrize("seed", range(20))
def test_no_bound_contradicts_its_outcome(seed):
    margin = 0.002 * (seed % 2)
    verdict = judge(random_field(seed), rule=Rule(margin=margin), attempt=1 + seed % 3)
    for test in verdict.tests:
        low, high = test.bounds
        assert low < test.gain < high
        assert (test.outcome == "better") == (low > margin) == (test.p_adjusted <= 0.05)
        assert (test.outcome == "worse") == (high < 0)


@pytest.mark.parametrize("seed", range(10))
def test_max_t_lies_between_a_lone_test_and_holm_whatever_the_order(seed):
    field = random_field(seed)
    verdict, holm = judge(field), judge(field, rule=Rule(correction="holm"))
    backwards = judge(dict(reversed(field.items()))).tests[::-1]
    for test, same, by_holm in zip(verdict.tests, backwards, holm.tests, strict=True):
        assert judge({"": field[test.name]}).p_adjusted <= test.p_adjusted <= by_holm.p_adjusted
        assert test.p_adjusted == pytest.approx(same.p_adjusted)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("correction", ["max_t", "holm"])
def test_dropping_challengers_never_helps(seed, correction):
    field, rule = random_field(seed), Rule(correction=correction)
    full = judge(field, rule=rule)
    stopped = judge({name: field[name] for name in "abc"}, dropped=3, rule=rule)
    for test, finished in zip(stopped.tests, full.tests[:3], strict=True):
        assert test.p_adjusted >= finished.p_adjusted * (1 - 1e-12)


def test_a_tie_with_the_champion_is_no_try():
    alone, beside = judge({"vote": NOISE + 0.012}), judge({"same": 0.0, "vote": NOISE + 0.012})
    assert (beside.p_adjusted, beside.allowed_for) == (alone.p_adjusted, [])


def test_later_attempts_need_more_evidence():
    first, third = (judge({"vote": NOISE + 0.012}, attempt=attempt) for attempt in (1, 3))
    assert (first.passed, third.passed) == (True, False)
    assert third.p_adjusted == pytest.approx(9 * first.p_adjusted)
    assert third.detectable > first.detectable
    assert third.allowed_for == ["a third attempt"]


@pytest.mark.parametrize("gain", [0.004, -0.004])
def test_the_rows_needed_would_settle_it(gain):
    verdict = judge({"vote": NOISE + gain})
    assert verdict.outcome == "inconclusive"
    more = judge({"vote": NOISE * np.sqrt(600 / (600 + verdict.rows_needed)) + gain})
    assert (more.outcome, more.rows_needed) == ("better" if gain > 0 else "worse", None)
    assert more.detectable == pytest.approx(abs(gain), rel=0.05)


def test_a_verdict_survives_strict_json():
    verdict = replace(judge(random_field(0)), promoted_version=2)
    assert Verdict.from_dict({**json.loads(json.dumps(verdict.to_dict())), "new": 1}) == verdict
    for odd in (judge({"a": 0.1, "b": np.nan}), Verdict.blocked("Why.")):
        record = json.loads(json.dumps(odd.to_dict(), allow_nan=False))
        assert record["t"] is None
        assert np.isnan(Verdict.from_dict(record).t)
        assert Verdict.from_dict(record).to_dict() == record


def test_a_record_from_before_notes_and_bounds_is_read():
    figures = {"gain": 0.5, "interval": [0.1, 0.9], "t": 3.0, "p": 0.01, "p_adjusted": 0.02}
    test = {"name": "a", "p_two_sided": 0.02, "outcome": "better", **figures}
    verdict = Verdict.from_dict(
        {"outcome": "better", "reason": "a won.", "tests": [test]} | figures
    )
    assert (verdict.reason, verdict.interval, verdict.tests[0].gain) == ("a won.", (0.1, 0.9), 0.5)
    assert np.isnan([*verdict.bounds, *verdict.tests[0].bounds]).all()
