import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from ensembles.models.metrics import get_metric
from ensembles.studies.objectives import objective_for
from ensembles.studies.schema import LearnerSpec
from tests.support import build

BOOSTERS = ["boosting", "lightgbm", "xgboost", "hist_gradient_boosting"]


def fitted(model, metric):
    """A learner's predictions for skewed counts, and the counts."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.integers(0, 3, 600)})
    y = random.exponential(20 + 20 * X["x"]).round() * (X["x"] > 0).map({True: 1, False: 0.1})
    sample, candidates = build(X, y, {"one": model}, metric=metric)
    with threadpool_limits(1):
        return candidates["one"].estimator.fit_sample(sample).predict(X), y


@pytest.mark.parametrize("model", [*BOOSTERS, "gradient_boosting", "constant"])
@pytest.mark.parametrize(("metric", "quantile"), [("mae", 0.5), ("pinball_0.9", 0.9)])
def test_a_learner_aims_at_the_metrics_quantile(model, metric, quantile):
    predicted, y = fitted(model, metric)
    assert (y <= predicted).mean() == pytest.approx(quantile, abs=0.05)


@pytest.mark.parametrize("model", BOOSTERS)
def test_a_booster_takes_the_poisson_objective(model):
    metric = "mean_poisson_deviance"
    assert "poisson" in str(objective_for(LearnerSpec(model=model), get_metric(metric)))
    predicted, y = fitted(model, metric)
    assert predicted.min() > 0 and predicted.mean() == pytest.approx(y.mean(), rel=0.1)


def test_the_studys_own_objective_stands():
    spec = LearnerSpec(model="lightgbm", params={"objective": "huber"})
    assert objective_for(spec, get_metric("pinball_0.9")) == {}
