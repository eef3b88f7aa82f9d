"""Where jobs run: in this process, on this machine's cores, or on a Dask cluster."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import cloudpickle
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from joblib.parallel import get_active_backend
from sklearn import get_config
from threadpoolctl import threadpool_limits

from ..errors import UserError
from .jobs import Fit, Job, Samples, run_job
from .origins import CARRIED, by_value

# A forked worker starts in milliseconds and shares the table's memory. Only Linux forks safely.
CAN_FORK = sys.platform == "linux"
_samples: Samples = {}


@dataclass(frozen=True)
class Pool:
    """Open workers: how to give them a job, and how many there are (0 for this process)."""

    submit: Callable[[Job], Future[Fit]]
    workers: Callable[[], int]
    # What a job's future raises if its worker dies.
    crash: type[Exception] = BrokenExecutor


@dataclass(frozen=True)
class Compute:
    """The choice of where to fit: a number of processes, or a Dask scheduler's address.

    `jobs` of None or below 0 means one for each core. A single job runs in this process unless it
    is `isolated`, so that a learner's crash cannot end the run.
    """

    jobs: int | None = None
    scheduler: str | None = None
    isolated: bool = False

    def check(self) -> None:
        """Check that the scheduler answers, before anything is written to the registry."""
        if self.scheduler:
            _connect(self.scheduler).close()

    def open(
        self, samples: Samples, modules: set[str], interruptible: bool
    ) -> AbstractContextManager[Pool]:
        # An older release's champion brings its own code, which the cluster lacks.
        if self.scheduler and not any(name.startswith(CARRIED) for name in modules):
            return _cluster(self.scheduler, samples, modules)
        workers = self.jobs if self.jobs and self.jobs > 0 else cpu_count()
        alone = workers == 1 and not (interruptible or self.isolated)
        # The caller's own joblib loop has the cores already, and its workers must not fork.
        nested = get_active_backend()[0].nesting_level or multiprocessing.current_process().daemon
        if alone or nested:
            return _this_process(samples)
        return _processes(workers, samples)


@contextmanager
def _this_process(samples: Samples) -> Iterator[Pool]:
    def submit(job: Job) -> Future[Fit]:
        future: Future[Fit] = Future()
        future.set_result(run_job(job, samples, get_config()))
        return future

    with threadpool_limits(1):
        yield Pool(submit, lambda: 0)


@contextmanager
def _processes(workers: int, samples: Samples) -> Iterator[Pool]:
    context = multiprocessing.get_context("fork") if CAN_FORK else None
    executor = ProcessPoolExecutor(workers, context=context, initializer=_start, initargs=[samples])

    def submit(job: Job) -> Future[Fit]:
        try:
            return executor.submit(_run_here, job, get_config())
        except BrokenExecutor as crash:  # A worker has died since the last result.
            future: Future[Fit] = Future()
            future.set_exception(crash)
            return future

    try:
        yield Pool(submit, lambda: workers)
    finally:
        executor.shutdown(kill_workers=True)


def _start(samples: Samples) -> None:
    global _samples
    _samples = samples
    # The pool collects garbage after its first job, which would crawl through all that was forked.
    gc.freeze()
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A learner's chatter must not reach standard output, which is for results.
    os.dup2(2, 1)
    # A notebook's or a test's streams have no file behind them, and the pool needs one.
    sys.stdout = sys.stderr = sys.__stderr__
    threading.Thread(target=_die_with_parent, args=[os.getppid()], daemon=True).start()


def _die_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run_here(job: Job, settings: dict[str, Any]) -> Fit:
    return run_job(job, _samples, settings)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UserError("--scheduler needs Dask. Install this package's `dask` extra.") from None
    try:
        return Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address}. Start one, or leave out --scheduler."
        ) from error


@contextmanager
def _cluster(address: str, samples: Samples, modules: set[str]) -> Iterator[Pool]:
    with _connect(address) as client, by_value(modules):
        # A task's result, unlike scattered data, is made again if every worker holding it is lost.
        shipped = client.submit(pickle.loads, cloudpickle.dumps(samples), pure=False)
        executor: Executor = client.get_executor(pure=False)
        try:
            yield Pool(
                lambda job: executor.submit(
                    _run_there, cloudpickle.dumps(job), shipped, get_config()
                ),
                lambda: max(1, sum(client.nthreads().values())),
                import_module("distributed").KilledWorker,
            )
        finally:
            executor.shutdown(wait=False)


def _run_there(job: bytes, samples: Samples, settings: dict[str, Any]) -> Fit:
    with threadpool_limits(1):
        return run_job(pickle.loads(job), samples, settings)
