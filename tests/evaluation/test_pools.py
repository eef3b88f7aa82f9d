import os

import pytest
from joblib import Parallel, delayed
from sklearn import config_context, get_config
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

from ensembles import compare
from ensembles.evaluation import pools
from ensembles.evaluation.candidate import Candidate
from ensembles.evaluation.runner import Runner
from ensembles.models.sample import Sample
from tests.support import evaluated, numbers


class Witness(Ridge):
    def fit(self, X, y):
        self.memory_, self.process_ = get_config()["working_memory"], os.getpid()
        return super().fit(X, y)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_compare_works_inside_a_joblib_loop(backend):
    X, y = numbers(100)
    calls = [delayed(compare)(Ridge(alpha), DummyRegressor(), X, y, cv=5) for alpha in (1, 2)]
    inside = [verdict.gain for verdict in Parallel(2, backend=backend)(calls)]
    assert inside == [verdict.gain for verdict in Parallel(1)(calls)]


def test_scikit_learns_settings_reach_workers_that_are_not_forked(monkeypatch):
    monkeypatch.setattr(pools, "CAN_FORK", False)
    sample, runner = Sample.of(*numbers(50), False), Runner(pools.Compute(1, isolated=True))
    with config_context(working_memory=77):
        model = evaluated(sample, {"one": Candidate(Witness(), sample)}, runner)[1]["one"].model
    assert model.memory_ == 77 and model.process_ != os.getpid()
