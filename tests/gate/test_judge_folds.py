import json
from dataclasses import replace

import numpy as np
import pytest

from ensembles.gate.folds import judge_folds
from ensembles.gate.ttest import corrected_ttest
from ensembles.gate.verdict import Rule, Verdict

CHAMPION = np.linspace(0.6, 0.8, 15)
WOBBLE = np.tile([-0.01, 0, 0.01], 5)


def ahead(gain, wobble=1):
    return CHAMPION + gain + wobble * WOBBLE


def judge(challengers, champion=CHAMPION, **options):
    options = {"n_train": 400, "n_test": 100, "metric": "r2", "repeats": 3, **options}
    return judge_folds(challengers, champion, **options)


def random_field(seed):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=15) + rng.uniform(0, 2, (6, 1)) * rng.normal(size=(6, 15))
    return dict(zip("abcdef", CHAMPION + 0.01 * (noise + rng.uniform(-1, 4, (6, 1))), strict=True))


def test_a_win_reports_the_corrected_test():
    verdict = judge({"vote": ahead(0.02)})
    test = corrected_ttest(ahead(0.02), CHAMPION, 400, 100)
    assert (verdict.t, verdict.p) == (test.t, test.p)
    assert (verdict.outcome, verdict.passed, verdict.comparison) == ("better", True, "refit")
    assert verdict.notes[0] == "vote beat the champion by 0.02 in r2 (2.9%)."


@pytest.mark.parametrize(
    ("scores", "rule", "outcome", "words"),
    [
        (ahead(-0.03), Rule(), "worse", "lost to the champion"),
        (ahead(0.002), Rule(), "inconclusive", "was not shown to beat"),
        (ahead(0.002), Rule(equivalence=0.02), "equivalent", "is within 0.02 of"),
        (ahead(0.002), Rule(equivalence=0.005), "inconclusive", "was not shown to beat"),
        (ahead(0.03), Rule(margin=0.025), "inconclusive", "by more than 0.025"),
        (CHAMPION + 1e-15, Rule(), "inconclusive", "identical"),
        (CHAMPION, Rule(equivalence=0.01), "equivalent", "identical"),
    ],
)
def test_outcomes_that_keep_the_champion(scores, rule, outcome, words):
    verdict = judge({"vote": scores}, rule=rule)
    assert (verdict.outcome, verdict.passed) == (outcome, False)
    assert words in verdict.reason


def test_the_best_mean_among_winners_goes():
    field = {"erratic": ahead(0.1, 30), "steady": ahead(0.02, 0.1), "good": ahead(0.04)}
    assert judge(field).challenger == "good"
    assert judge({"flat": ahead(0.001), "erratic": field["erratic"]}).challenger == "erratic"


def test_a_failed_challenger_neither_wins_nor_stops_others():
    broken = np.r_[ahead(0.2)[:-1], np.nan]
    verdict = judge({"broken": broken, "good": ahead(0.04)})
    assert (verdict.challenger, verdict.passed) == ("good", True)
    assert [test.outcome for test in verdict.tests] == ["blocked", "better"]
    for blocked in (judge({"broken": broken}), judge({}), judge({"good": ahead(0.5)}, broken)):
        assert (blocked.outcome, blocked.passed) == ("blocked", False)


@pytest.mark.parametrize("seed", range(10))
def test_max_t_lies_between_p_and_holm_whatever_the_order(seed):
    field = random_field(seed)
    verdict, holm = judge(field), judge(field, rule=Rule(correction="holm"))
    backwards = judge(dict(reversed(field.items()))).tests[::-1]
    assert verdict == judge(field)
    for test, same, by_holm in zip(verdict.tests, backwards, holm.tests, strict=True):
        assert min(test.p, 0.5) <= test.p_adjusted <= by_holm.p_adjusted
        assert test.p_adjusted == pytest.approx(same.p_adjusted)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("correction", ["max_t", "holm"])
def test_dropping_challengers_never_helps(seed, correction):
    field, rule = random_field(seed), Rule(correction=correction)
    full = judge(field, rule=rule)
    stopped = judge({name: field[name] for name in "abc"}, dropped=3, rule=rule)
    for test, finished in zip(stopped.tests, full.tests[:3], strict=True):
        assert test.p_adjusted >= finished.p_adjusted * (1 - 1e-12)


def test_later_attempts_need_more_evidence():
    first, third = (judge({"vote": ahead(0.012)}, attempt=attempt) for attempt in (1, 3))
    assert (first.passed, third.passed) == (True, False)
    assert third.p_adjusted == pytest.approx(9 * first.p_adjusted)
    assert third.detectable > first.detectable
    assert "a third attempt" in third.reason


def test_groups_and_time_need_more_evidence():
    shuffled, grouped, ordered = (
        judge({"vote": ahead(0.012)}, design=design).p_adjusted
        for design in ("shuffled", "grouped", "ordered")
    )
    assert shuffled < grouped < ordered


def test_endless_repeats_buy_nothing():
    gains = np.tile(WOBBLE + 0.0085, 20)
    assert corrected_ttest(gains, 0 * gains, 4, 1).p < 0.025
    assert not judge({"vote": gains}, 0 * gains, repeats=60).passed


def test_a_verdict_survives_strict_json():
    verdict = replace(judge(random_field(0)), promoted_version=2)
    assert Verdict.from_dict({**json.loads(json.dumps(verdict.to_dict())), "new": 1}) == verdict
    for odd in (judge({"a": CHAMPION + 0.1, "b": CHAMPION * np.nan}), Verdict.blocked("Why.")):
        record = json.loads(json.dumps(odd.to_dict(), allow_nan=False))
        assert record["t"] is None
        assert np.isnan(Verdict.from_dict(record).t)
        assert Verdict.from_dict(record).to_dict() == record
