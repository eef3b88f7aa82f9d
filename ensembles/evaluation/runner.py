"""Running each distinct job once: from memory, from the disk cache, or in the pool."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field

from ..errors import UserError
from .cache import FitCache
from .jobs import Fit, FitJob, Job, Samples
from .pools import Compute, Pool

OUT_OF_TIME = "stopped by the time limit"


@dataclass
class Tally:
    """The work done so far. `seconds` is the CPU time of what was fitted."""

    fitted: int = 0
    combiners: int = 0
    cached: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Task:
    """A job under the key that identifies its result. Jobs of one `recipe` cost alike."""

    key: str
    recipe: str
    job: Job


@dataclass
class Runner:
    compute: Compute = field(default_factory=Compute)
    cache: FitCache | None = None
    progress: Callable[[int, int], None] = lambda done, total: None
    tally: Tally = field(default_factory=Tally)
    fits: dict[str, Fit] = field(default_factory=dict)
    _seconds_a_row: dict[str, float] = field(default_factory=dict)
    _stack: ExitStack = field(default_factory=ExitStack)
    _pool: Pool | None = None

    def run(
        self, tasks: list[Task], samples: Samples, modules: set[str], deadline: float | None
    ) -> None:
        """Put each task's result in `fits`. `deadline` is on the monotonic clock."""
        tasks = list({task.key: task for task in tasks}.values())
        waiting = [task for task in tasks if not self._recall(task.key)]
        running: dict[Future[Fit], Task] = {}
        turns = {recipe: turn for turn, recipe in enumerate(dict.fromkeys(t.recipe for t in tasks))}
        while (waiting or running) and (deadline is None or time.monotonic() < deadline):
            if self._pool is None:
                opened = self.compute.open(samples, modules, interruptible=deadline is not None)
                self._pool = self._stack.enter_context(opened)
            # Longest first leaves no core idle at the end. Against a deadline, finishing one
            # model after another saves more of them.
            waiting.sort(key=lambda task: turns[task.recipe] if deadline else -self._cost(task))
            self._submit(self._pool, waiting, running)
            timeout = None if deadline is None else max(0, deadline - time.monotonic())
            for future in wait(running, timeout, FIRST_COMPLETED).done:
                self._record(running.pop(future), future)
            done = self.tally.fitted + self.tally.combiners
            self.progress(done, done + len(waiting) + len(running))
        for task in [*waiting, *running.values()]:
            self.fits[task.key] = Fit(error=OUT_OF_TIME)
        if running:
            self.close()

    def close(self) -> None:
        self._stack.close()
        self._pool = None

    def _submit(self, pool: Pool, waiting: list[Task], running: dict[Future[Fit], Task]) -> None:
        # One job queued behind each worker hides the time that results spend in transit.
        for _ in range(min(len(waiting), max(1, 2 * pool.workers()) - len(running))):
            task = waiting.pop(0)
            running[pool.submit(task.job)] = task
            self._seconds_a_row.setdefault(task.recipe, 1.0)

    def _cost(self, task: Task) -> float:
        return self._seconds_a_row.get(task.recipe, 1e9) * len(task.job.train)

    def _recall(self, key: str) -> bool:
        if key not in self.fits and self.cache and (fit := self.cache.get(key)):
            self.fits[key] = fit
            self.tally.cached += 1
        return key in self.fits

    def _record(self, task: Task, future: Future[Fit]) -> None:
        try:
            fit = self.fits[task.key] = future.result()
        except BrokenExecutor as error:
            raise UserError(
                "A worker process died, most likely for lack of memory. Run again with fewer "
                "--jobs; finished fits are kept."
            ) from error
        self._seconds_a_row[task.recipe] = fit.seconds / len(task.job.train)
        self.tally.seconds += fit.seconds
        if isinstance(task.job, FitJob):
            self.tally.fitted += 1
        else:
            self.tally.combiners += 1
        if self.cache and fit.error is None:
            self.cache.put(task.key, fit)
