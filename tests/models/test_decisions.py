import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

from ensembles.evaluation.choosing import checked_metric
from ensembles.evaluation.engine import evaluate
from ensembles.evaluation.pools import Compute
from ensembles.evaluation.runner import Runner
from ensembles.evaluation.scoring import fold_scores
from ensembles.models.decisions import threshold_curve, threshold_of, with_costs
from ensembles.models.metrics import get_metric
from ensembles.models.sample import Sample
from ensembles.studies.building import constant_for
from tests.support import build, evaluated, numbers

COSTS = {"fraud": {"legit": 9}, "legit": {"fraud": 1}}
LEARNERS = {"logistic": "logistic", "lda": "lda"}
ENSEMBLES = {
    kind: {"kind": kind, "members": [*LEARNERS]}
    for kind in ("soft_vote", "hard_vote", "selection", "stacking", "blending")
}


def fraud(rows=600, seed=0):
    X, score = numbers(rows, seed)
    return X[["a", "c"]], score.gt(3.5).map({True: "fraud", False: "legit"})


def test_a_threshold_moves_each_models_labels_and_not_its_probabilities():
    X, y = fraud()
    sample, tuned = build(X, y, LEARNERS, ENSEMBLES, "balanced_accuracy")
    folds, results = evaluated(sample, tuned)
    _, plain = evaluated(*build(X, y, LEARNERS, ENSEMBLES))
    assert threshold_of(results.pop("hard_vote").model) is None
    metric, holdout = get_metric("balanced_accuracy"), X.iloc[folds.holdout]
    for name, result in results.items():
        np.testing.assert_allclose(result.holdout.proba, plain[name].holdout.proba)
        ours, theirs = (fold_scores(metric, sample, folds, one) for one in (result, plain[name]))
        assert np.mean(ours) > np.mean(theirs) + 0.05
        flagged = result.holdout.proba[:, 0] >= threshold_of(result.model)
        assert (result.model.predict(holdout) == "fraud").tolist() == flagged.tolist()
        assert (result.holdout.point == 0).tolist() == flagged.tolist()


def test_a_folds_labels_do_not_depend_on_its_own_answers():
    sample, candidates = build(*fraud(300), LEARNERS, metric="f1")
    folds, results = evaluated(sample, candidates)
    test = folds.splits[0][1]
    sample.y[test] = 1 - sample.y[test]
    for name, flipped in evaluate(candidates, folds, Runner(Compute(1))).items():
        np.testing.assert_array_equal(flipped.folds[0].point, results[name].folds[0].point)
        assert not np.allclose(flipped.folds[1].proba, results[name].folds[1].proba)


def test_many_classes_keep_the_likeliest_label_unless_the_study_tilts():
    X, score = numbers(400)
    y = score.map(lambda value: "top" if value > 3 else "low" if value < -3 else "mid")
    plain = {"kind": "selection", "members": [*LEARNERS], "metric": "log_loss"}
    ensembles = {"plain": plain, "tilted": plain | {"tilt_for": "balanced_accuracy"}}
    _, results = evaluated(*build(X[["a"]], y, LEARNERS, ensembles, "f1_weighted"))
    tilted = results.pop("tilted").holdout
    assert all((r.holdout.point == r.holdout.proba.argmax(1)).all() for r in results.values())
    np.testing.assert_array_equal(tilted.proba, results["plain"].holdout.proba)
    assert (tilted.point != 1).sum() > (results["plain"].holdout.point != 1).sum()


def test_anybodys_classifier_predicts_the_label_of_least_expected_cost():
    X, y = fraud()
    metric = checked_metric(None, Sample.of(X, y, True), costs=COSTS)
    model = clone(with_costs(with_costs(LogisticRegression(), metric), metric)).fit(X, y)
    proba = LogisticRegression().fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X), proba)
    assert (model.predict(X) == "fraud").tolist() == (9 * proba[:, 0] >= proba[:, 1]).tolist()
    assert list(model.feature_names_in_) == ["a", "c"]
    assert isinstance(with_costs(RidgeClassifier(), metric), RidgeClassifier)


def test_a_threshold_is_learnt_from_rows_that_the_classifier_did_not_see():
    # On its own training rows this model is perfect, and its gap would put the threshold at 0.5.
    X, y = fraud(1500)
    metric = checked_metric(None, Sample.of(X, y, True), costs=COSTS)
    model = with_costs(KNeighborsClassifier(30, weights="distance"), metric).fit(X, y)
    assert threshold_of(model) < 0.2
    balanced = with_costs(LogisticRegression(class_weight="balanced"), metric).fit(X, y)
    assert threshold_of(balanced) > 0.3


@pytest.mark.parametrize(
    ("scoring", "costs", "label"),
    [("f1", None, "fraud"), ("accuracy", None, "legit"), (None, COSTS, "fraud")],
)
def test_the_constant_predictor_gives_the_label_that_scores_best(scoring, costs, label):
    X, y = fraud()
    y = y.mask(y.index % 10 == 0, "fraud")
    metric = checked_metric(scoring, Sample.of(X, y, True), costs=costs)
    assert set(constant_for(metric).fit(X, y).predict(X)) == {label}


def test_a_selection_moves_learners_of_the_mean_to_the_metrics_quantile():
    X, y = numbers(600)
    selection = {"chosen": {"kind": "selection", "members": ["ridge", "knn"]}}
    _, results = evaluated(*build(X, y, {"ridge": "ridge", "knn": "knn"}, selection, "pinball_0.9"))
    new, truth = numbers(3000, seed=1)
    assert (truth <= results["chosen"].model.predict(new)).mean() == pytest.approx(0.9, abs=0.03)


def test_the_curve_runs_from_flagging_every_row_to_flagging_none():
    X, y = fraud()
    sample = Sample.of(X, y, True)
    proba = LogisticRegression().fit(X, y).predict_proba(X)
    thresholds, costs = threshold_curve(checked_metric(None, sample, costs=COSTS), sample, proba)
    assert costs[[0, -1]] == pytest.approx([(y == "legit").mean(), 9 * (y == "fraud").mean()])
    assert 0.04 < thresholds[costs.argmin()] < 0.25
