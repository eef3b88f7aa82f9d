import os
import signal
import sys
import threading
from pathlib import Path

import pytest
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ensembles.evaluation.cache import FitCache
from ensembles.evaluation.candidate import Candidate
from ensembles.evaluation.pools import Compute
from ensembles.evaluation.runner import Runner
from ensembles.models.sample import Sample
from tests.support import evaluated, numbers

SAMPLE = Sample.of(*numbers(100), False)


class Killed(Ridge):
    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGKILL)


class Exits(Ridge):
    def fit(self, X, y):
        sys.exit(0)


class KilledOnce(Ridge):
    def fit(self, X, y):
        try:
            Path(os.environ["FIRST_FIT"]).touch(exist_ok=False)
        except FileExistsError:
            return super().fit(X, y)
        os.kill(os.getpid(), signal.SIGKILL)


class Unpicklable(Ridge):
    def fit(self, X, y):
        self.lock_ = threading.Lock()
        return super().fit(X, y)


def errors(runner, **estimators):
    candidates = {name: Candidate(one, SAMPLE) for name, one in estimators.items()}
    return {name: one.error for name, one in evaluated(SAMPLE, candidates, runner)[1].items()}


@pytest.mark.parametrize("compute", [Compute(2), Compute(1, isolated=True)])
def test_a_learner_that_kills_its_worker_is_named_and_the_others_finish(compute):
    crashing = make_pipeline(StandardScaler(), Killed())
    found = errors(Runner(compute), before=Ridge(), bad=crashing, after=Ridge(2))
    assert found["before"] is None and found["after"] is None
    assert found["bad"].startswith("Killed ended its worker process with SIGKILL")


def test_a_death_that_does_not_recur_costs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRST_FIT", str(tmp_path / "first"))
    assert errors(Runner(Compute(2)), unlucky=KilledOnce()) == {"unlucky": None}
    assert (tmp_path / "first").exists()


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_learner_that_exits_is_named_and_the_others_finish(jobs):
    found = errors(Runner(Compute(jobs)), bad=Exits(), good=Ridge())
    assert found == {"bad": "Exits called sys.exit(0)", "good": None}


def test_a_model_that_cannot_leave_its_worker_fails_alone():
    found = errors(Runner(Compute(2)), bad=Unpicklable(), good=Ridge())
    assert "cannot be pickled" in found["bad"] and found["good"] is None


def test_each_distinct_warning_is_kept_once_even_from_the_cache():
    for fitted in (12, 0):
        runner = Runner(Compute(2), FitCache.default())
        errors(runner, hurried=Lasso(1e-4, max_iter=1), fine=Ridge())
        assert runner.tally.fitted == fitted
        assert [text[:33] for text in runner.warnings] == ["Lasso: Objective did not converge"]
