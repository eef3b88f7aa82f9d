import numpy as np
import pytest

from ensembles.evaluation.choosing import checked_metric
from ensembles.models.sample import Sample
from ensembles.studies.building import Builder
from ensembles.studies.portfolio import automatic_portfolio


def models(rows, classes, *options):
    y = np.arange(rows) % classes if classes else np.arange(rows, dtype=float)
    sample = Sample.of(np.zeros((rows, 1)), y, bool(classes))
    metric = checked_metric(None, sample)
    portfolio = automatic_portfolio(sample, metric, *options)
    return Builder(portfolio, [], sample, metric, 3).models()


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
@pytest.mark.parametrize(("rows", "classes"), [(50, 2), (900, 0), (9000, 26), (250_000, 0)])
def test_every_portfolio_builds_the_two_challengers_that_a_refresh_looks_for(rows, classes, effort):
    built = models(rows, classes, effort)
    assert len(built["selection"].members) > len(built["average"].members) > 1


def test_only_the_best_effort_grows_with_the_time_limit():
    short, long = (models(5000, 0, "best", seconds).keys() for seconds in (60, 600))
    assert models(5000, 0, "default", 600).keys() == models(5000, 0).keys() < short < long
