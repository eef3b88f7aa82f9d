import numpy as np
import pytest
from scipy.special import expit

from ensembles.evaluation.choosing import checked_metric
from ensembles.models.label_rules import LeastCost, Threshold, Tilt, rule_for
from ensembles.models.prediction import Prediction
from ensembles.models.sample import Sample

COSTS = {"fraud": {"legit": 9}, "legit": {"fraud": 1}}


def world(rows, seed=0, shift=0.0):
    """Rows with a rare first class, and probabilities whose log odds are off by `shift`."""
    random = np.random.default_rng(seed)
    odds = random.normal(-3, 1.5, rows)
    y = np.where(random.random(rows) < expit(odds), "fraud", "legit")
    chance = expit(odds + shift)
    return Sample.of(np.zeros((rows, 1)), y, True), np.column_stack([chance, 1 - chance])


def score_on_new_rows(metric, rule, shift=0.0):
    sample, proba = world(50_000, 99, shift)
    return metric.score(sample, Prediction(rule.choose(proba)))


@pytest.mark.parametrize(
    ("scoring", "costs", "known"), [(None, COSTS, 0.1), ("accuracy", None, 0.5)]
)
def test_calibrated_probabilities_keep_the_known_threshold(scoring, costs, known):
    kept = []
    for seed in range(40):
        sample, proba = world(1000, seed)
        rule = rule_for(checked_metric(scoring, sample, costs=costs)).fit(proba, sample)
        kept.append(rule.threshold_ == known)
    assert np.mean(kept) >= 0.95


def test_miscalibrated_probabilities_get_the_threshold_that_undoes_their_bias():
    sample, proba = world(4000, shift=2.0)
    metric = checked_metric(None, sample, costs=COSTS)
    tuned = score_on_new_rows(metric, Threshold(metric).fit(proba, sample), 2.0)
    untuned, best = (
        score_on_new_rows(metric, LeastCost(metric).fit(proba, sample), s) for s in (2, 0)
    )
    assert tuned < 1.03 * best and untuned > 1.3 * best


@pytest.mark.parametrize("scoring", ["f1", "balanced_accuracy", "f1_macro"])
def test_a_learnt_threshold_scores_nearly_as_the_best_one_on_new_rows(scoring):
    sample, proba = world(3000)
    metric = checked_metric(scoring, sample)
    rule = rule_for(metric).fit(proba, sample)
    learnt, others = score_on_new_rows(metric, rule), {}
    for rule.threshold_ in (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.5):
        others[rule.threshold_] = score_on_new_rows(metric, rule)
    assert learnt > max(others.values()) - 0.01 > others[0.5]


def test_separable_classes_are_cut_in_the_middle_of_their_gap():
    chance = np.r_[np.linspace(0, 0.1, 90), np.linspace(0.3, 0.4, 10)]
    sample = Sample.of(np.zeros((100, 1)), chance > 0.2, True)
    rule = Threshold(checked_metric("f1", sample)).fit(np.c_[1 - chance, chance], sample)
    assert rule.threshold_ == pytest.approx(0.2)


@pytest.mark.parametrize("scoring", ["recall", "precision", "log_loss", "roc_auc"])
def test_no_threshold_is_tuned_where_it_would_be_pointless(scoring):
    assert rule_for(checked_metric(scoring, world(300)[0])) is None


@pytest.mark.parametrize("seed", range(5))
def test_no_label_is_expected_to_cost_less_than_the_chosen_one(seed):
    random = np.random.default_rng(seed)
    matrix = random.random((4, 4)) * (1 - np.eye(4))
    sample = Sample.of(np.zeros((40, 1)), np.arange(40) % 4, True)
    costs = {actual: dict(enumerate(row)) for actual, row in enumerate(matrix)}
    proba = random.dirichlet(np.ones(4), 200)
    chosen = rule_for(checked_metric(None, sample, costs=costs)).fit(proba, sample).choose(proba)
    for chances, label in zip(proba, chosen, strict=True):
        assert chances @ matrix[:, label] == pytest.approx(min(chances @ matrix))


def test_a_tilt_finds_the_rare_class_for_f1_and_leaves_accuracy_alone():
    # The rare class has a 40% chance in 50 rows, and none in the other 450.
    sample = Sample.of(np.zeros((500, 1)), [1] * 20 + [0] * 480, True)
    proba = np.array([[0.6, 0.4]] * 50 + [[1.0, 0.0]] * 450)
    for scoring, flagged in (("f1", 50), ("accuracy", 0)):
        assert (
            Tilt(checked_metric(scoring, sample)).fit(proba, sample).choose(proba).sum() == flagged
        )
