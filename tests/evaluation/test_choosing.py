import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer, make_scorer, mean_squared_error

from ensembles.errors import UserError
from ensembles.evaluation.choosing import checked_metric, usual_metrics
from ensembles.evaluation.scoring import safe_score
from ensembles.models.prediction import Prediction
from ensembles.models.sample import Sample


def sample_of(*labels, classify=True):
    return Sample.of(np.zeros((5 * len(labels), 1)), np.array(labels * 5), classify)


FRAUD = sample_of("fraud", "legit", "legit")
VALUES = sample_of(1.0, 2.0, 4.0, classify=False)


def profit(actual, predicted):
    return np.mean((predicted == "fraud") * np.where(actual == "fraud", 50, -5))


def broken_on_few_rows(actual, predicted):
    return np.mean(actual == predicted) if len(actual) > 5 else actual.nothing


@pytest.mark.parametrize(
    ("labels", "given", "positive"),
    [
        (("fraud", "legit", "legit"), None, "fraud"),
        (("No", "YES", "YES"), None, "YES"),
        ((0, 1, 1), None, "1"),
        ((1.0, 1.0, 2.0), None, "1.0"),
        ((False, True, True), None, "True"),
        ((False, True, True), "false", "False"),
        ((0.0, 1.0), "0", "0.0"),
        (("1", "01", "01"), "01", "01"),
        (("a", "b", "c"), None, None),
        (("a", "b", "c"), "B", "b"),
    ],
)
def test_the_positive_class_is_the_named_conventional_or_rarer_one(labels, given, positive):
    metric = checked_metric(None, sample_of(*labels), given)
    assert metric.positive == positive
    assert metric.note is None if positive is None else repr(positive) in metric.note


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "f1", profit, f"{__name__}.profit"])
def test_a_metric_is_made_again_from_plain_data(scoring):
    metric = checked_metric(scoring, FRAUD, "legit", {"fraud": {"legit": np.int64(4)}})
    again = checked_metric(sample=FRAUD, **json.loads(json.dumps(metric.settings)))
    guess = Prediction.of(np.random.default_rng(0).dirichlet([1, 1], len(FRAUD)))
    assert again.settings == metric.settings
    assert again.merit(FRAUD, guess) == metric.merit(FRAUD, guess)


@pytest.mark.parametrize(
    ("scoring", "needs"),
    [
        (profit, "labels"),
        (lambda model, X, y=None: np.mean(model.predict(X) == y), "labels"),
        ("roc_auc", "ranking"),
        (get_scorer("roc_auc"), "ranking"),
        ("brier_score", "probabilities"),
        (get_scorer("neg_log_loss"), "probabilities"),
    ],
)
def test_what_a_metric_needs_is_known_before_any_fit(scoring, needs):
    metric = checked_metric(scoring, FRAUD)
    assert metric.needs == needs and metric.suits(LogisticRegression())
    assert metric.suits(RidgeClassifier()) == (needs != "probabilities")
    assert np.isnan(safe_score(metric, FRAUD, Prediction(FRAUD.y))) == (needs != "labels")


@pytest.mark.parametrize(
    ("sample", "settings", "message"),
    [
        (FRAUD, {"positive": "frad"}, "Did you mean 'fraud'"),
        (FRAUD, {"scoring": "cost"}, "needs `costs"),
        (FRAUD, {"costs": {"fraud": {"ok": 1}}}, "no class 'ok'"),
        (FRAUD, {"costs": [[0, 1], [5, 0]]}, "must have the form"),
        (FRAUD, {"costs": {"fraud": {"legit": np.inf}}}, "finite number"),
        (FRAUD, {"costs": {"fraud": {"legit": 0}}}, "must cost more"),
        (FRAUD, {"costs": {"fraud": {"fraud": 50}}}, "negative cost"),
        (FRAUD, {"costs": {}}, "must cost more"),
        (FRAUD, {"scoring": "no_such_module.metric"}, "cannot import"),
        (FRAUD, {"scoring": lambda actual, predicted: actual.nothing}, "AttributeError"),
        (FRAUD, {"scoring": lambda actual, predicted: np.nan}, "no number"),
        (FRAUD, {"scoring": "pinball"}, "does not suit classification"),
        (sample_of("a", "b", "c"), {"scoring": "recall"}, "--positive"),
        (VALUES, {"positive": 1}, "about classes"),
        (VALUES, {"scoring": "pinball_90"}, "as in pinball_0.9"),
        (VALUES, {"scoring": "sklearn.metrics.mean_absolute_error"}, "negate it"),
        (VALUES, {"scoring": make_scorer(mean_squared_error)}, "negate it"),
    ],
)
def test_bad_settings_fail_before_any_fit(sample, settings, message):
    with pytest.raises(UserError, match=message):
        checked_metric(**{"scoring": None, "sample": sample} | settings)


def test_only_an_undefined_score_is_nan():
    legit = FRAUD.take(np.flatnonzero(FRAUD.y)[:3])
    sure = Prediction.of(np.eye(2)[legit.y])
    assert np.isnan(safe_score(checked_metric("roc_auc", FRAUD), legit, sure))
    with pytest.raises(AttributeError, match="nothing"):
        safe_score(checked_metric(broken_on_few_rows, FRAUD), legit, sure)


def test_a_batch_of_one_class_or_with_weightless_rows_still_gets_its_metric():
    legit = FRAUD.take(np.flatnonzero(FRAUD.y))
    assert checked_metric("roc_auc", legit, "fraud").positive == "fraud"
    late = Sample.of(np.zeros((300, 1)), np.arange(300) % 2, True, np.arange(300) > 200)
    assert checked_metric("f1", late).tunes_threshold


def test_leaderboards_of_two_classes_show_both_areas():
    names = [metric.name for metric in usual_metrics(checked_metric("f1", FRAUD), FRAUD)]
    assert names[:3] == ["f1", "roc_auc", "average_precision"]
