import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

from ensembles.evaluation.jobs import predict_raw
from ensembles.evaluation.metric_names import needs_of
from ensembles.models.metrics import Prediction, get_metric
from ensembles.models.sample import Sample
from tests.support import numbers

REGRESSION = (
    "r2 neg_mean_squared_error neg_root_mean_squared_error neg_mean_absolute_error neg_max_error"
)
CLASSES = (
    "accuracy f1_weighted precision_weighted recall_weighted neg_log_loss f1_macro roc_auc_ovr "
    "balanced_accuracy precision_macro recall_macro"
)


@pytest.mark.parametrize("name", f"{REGRESSION} {CLASSES}".split())
@pytest.mark.parametrize("weighted", [False, True])
def test_equals_scikit_learns_scorer(name, weighted):
    classify = needs_of(name) != "values"
    X, y = numbers(classes=3 * classify)
    weighted = weighted and name != "neg_max_error"
    weights = np.random.default_rng(0).random(len(y)) if weighted else None
    model = (LogisticRegression() if classify else Ridge()).fit(X, y)
    sample = Sample.of(X, y, classify, weights)
    expected = metrics.get_scorer(name)(
        model, X, y, **{"sample_weight": weights} if weighted else {}
    )
    prediction = predict_raw(model, X, sample.classes)
    for scoring in (name, name.removeprefix("neg_"), metrics.get_scorer(name)):
        assert get_metric(scoring).merit(sample, prediction) == pytest.approx(expected)


@pytest.mark.parametrize("positive", ["low", "mid"])
@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()])
def test_a_metric_of_one_class_is_about_the_positive_one(positive, model):
    X, y = numbers(classes=2)
    sample = Sample.of(X, y, True, np.random.default_rng(0).random(len(y)))
    prediction = predict_raw(clone(model).fit(X, y), X, sample.classes)
    as_ones = clone(model).fit(X, y == positive)
    for name in ("precision", "recall", "f1", "jaccard", "roc_auc", "average_precision"):
        expected = metrics.get_scorer(name)(as_ones, X, y == positive, sample_weight=sample.weights)
        assert get_metric(name, positive).score(sample, prediction) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "quantile"), [("pinball", 0.5), ("pinball_0.9", 0.9)])
def test_pinball_equals_scikit_learns(name, quantile):
    X, y = numbers()
    metric, guess = get_metric(name), X["a"].to_numpy()
    expected = metrics.mean_pinball_loss(y, guess, alpha=quantile)
    assert metric.merit(Sample.of(X, y, False), Prediction(guess)) == pytest.approx(-expected)


def test_poisson_deviance_equals_scikit_learns_and_stays_finite():
    counts, guess = np.array([0.0, 1, 4]), np.array([0.5, 2, 3])
    sample, metric = Sample.of(np.zeros((3, 1)), counts, False), get_metric("mean_poisson_deviance")
    expected = metrics.mean_poisson_deviance(counts, guess)
    assert metric.score(sample, Prediction(guess)) == pytest.approx(expected)
    assert 50 * expected < metric.score(sample, Prediction(-guess)) < np.inf


def test_cost_is_the_weighted_mean_of_each_rows_cell():
    sample = Sample.of(np.zeros((4, 1)), ["a", "a", "b", "c"], True, [1, 1, 2, 4])
    metric = get_metric("cost", costs={"a": {"b": 10, "a": -1}, "b": {"a": 3}})
    assert metric.score(sample, Prediction(np.array([0, 1, 0, 0]))) == (-1 + 10 + 6 + 0) / 8


def test_every_scikit_learn_scorer_is_known_by_name():
    kinds = {name: needs_of(name) != "values" for name in metrics.get_scorer_names()}
    assert kinds["roc_auc"] and not kinds["neg_mean_poisson_deviance"]
