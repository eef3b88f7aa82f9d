import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

from ensembles.evaluation.jobs import predict_raw
from ensembles.evaluation.metric_names import needs_of
from ensembles.models.metrics import Prediction, get_metric
from ensembles.models.sample import Sample
from tests.support import numbers

REGRESSION = (
    "r2 neg_mean_squared_error neg_root_mean_squared_error neg_mean_absolute_error neg_max_error"
)
CLASSES = (
    "accuracy f1_weighted precision_weighted recall_weighted neg_log_loss f1_macro roc_auc_ovr"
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


def test_binary_scorers_take_the_last_text_label_as_positive():
    sample = Sample.of(np.zeros((4, 1)), ["no", "yes", "yes", "yes"], True)
    assert get_metric("recall").score(sample, Prediction(np.array([0, 1, 0, 0]))) == 1 / 3


def test_every_scikit_learn_scorer_is_known_by_name():
    kinds = {name: needs_of(name) != "values" for name in metrics.get_scorer_names()}
    assert kinds["roc_auc"] and not kinds["neg_mean_poisson_deviance"]
