import os
import signal

import numpy as np
import pytest

from ensembles import UserError
from ensembles.evaluation.pools import Compute
from ensembles.evaluation.runner import Runner
from tests.servers import free_port, unavailable
from tests.support import build, evaluated, numbers, spy


@pytest.fixture
def distributed():
    try:
        import distributed
    except ImportError:
        unavailable("needs the dask extra")
    return distributed


def test_a_cluster_gives_the_same_results_and_survives_losing_a_worker(distributed, tmp_path):
    learners = {
        "own class": spy(tmp_path / "log", pause=0.02),
        "knn": "knn",
        "tree": "decision_tree",
    }
    sample, candidates = build(
        *numbers(), learners, {"stack": {"kind": "stacking", "members": [*learners]}}
    )
    _, local = evaluated(sample, candidates)
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        victims = [next(iter(client.run(os.getpid).values()))]

        def kill_one(done, total):
            if done >= 10 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        runner = Runner(Compute(scheduler=cluster.scheduler_address), progress=kill_one)
        _, remote = evaluated(sample, candidates, runner)
    assert not victims
    for name, result in local.items():
        for ours, theirs in zip(
            [*result.folds, result.holdout],
            [*remote[name].folds, remote[name].holdout],
            strict=True,
        ):
            np.testing.assert_array_equal(ours.point, theirs.point)


def test_an_absent_scheduler_is_named(distributed):
    with pytest.raises(UserError, match="No Dask scheduler answers"):
        Compute(scheduler=f"tcp://127.0.0.1:{free_port()}").check()
