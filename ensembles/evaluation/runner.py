"""Running each distinct job once: from memory, from the disk cache, or in the pool."""

import pickle
import re
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field

from .cache import FitCache
from .jobs import Fit, FitJob, Job, Samples, describe_error, learner_name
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
    """A job, and the key that identifies its result. Jobs of one `recipe` cost alike."""

    key: str
    recipe: str
    job: Job


@dataclass
class Runner:
    """Runs tasks and keeps their results. `warnings` holds each distinct warning of theirs once."""

    compute: Compute = field(default_factory=Compute)
    cache: FitCache | None = None
    progress: Callable[[int, int], None] = lambda done, total: None
    tally: Tally = field(default_factory=Tally)
    fits: dict[str, Fit] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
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
        # Tasks that were under way when a worker died. Each runs again alone, to find the cause.
        suspects: list[Task] = []
        turns = {recipe: turn for turn, recipe in enumerate(dict.fromkeys(t.recipe for t in tasks))}
        while (waiting or running or suspects) and (
            deadline is None or time.monotonic() < deadline
        ):
            if self._pool is None:
                opened = self.compute.open(samples, modules, interruptible=deadline is not None)
                self._pool = self._stack.enter_context(opened)
            # Longest first leaves no core idle at the end. Against a deadline, finishing one
            # model after another saves more of them.
            waiting.sort(key=lambda task: turns[task.recipe] if deadline else -self._cost(task))
            # One job queued behind each worker hides the time that results spend in transit.
            room = 1 if suspects else max(1, 2 * self._pool.workers())
            self._submit(self._pool, suspects or waiting, running, room)
            timeout = None if deadline is None else max(0, deadline - time.monotonic())
            try:
                for future in wait(running, timeout, FIRST_COMPLETED).done:
                    self._record(running[future], _result(future))
                    del running[future]
            except self._pool.crash as crash:
                self.close()
                if room == 1:
                    self._give_up(running.popitem()[1], crash, (waiting, suspects))
                else:
                    suspects += running.values()
                running.clear()
            done = self.tally.fitted + self.tally.combiners
            self.progress(done, done + len(waiting) + len(running) + len(suspects))
        for task in [*waiting, *suspects, *running.values()]:
            self.fits[task.key] = Fit(error=OUT_OF_TIME)
        if running:
            self.close()

    def close(self) -> None:
        self._stack.close()
        self._pool = None

    def _submit(
        self, pool: Pool, queue: list[Task], running: dict[Future[Fit], Task], room: int
    ) -> None:
        for _ in range(min(len(queue), room - len(running))):
            task = queue.pop(0)
            running[pool.submit(task.job)] = task
            self._seconds_a_row.setdefault(task.recipe, 1.0)

    def _give_up(self, task: Task, crash: Exception, queues: Iterable[list[Task]]) -> None:
        """Fail a task that killed its worker on its own, and the other tasks of its recipe."""
        ending = re.search(r"\{(\w+\(-?\d+\))", str(crash))
        cause = f" with {ending[1]}" if ending else ""
        hint = ", which often means a lack of memory" if "SIGKILL" in cause else ""
        failed = Fit(error=f"{learner_name(task.job)} ended its worker process{cause}{hint}")
        self.fits[task.key] = failed
        for queue in queues:
            self.fits |= {one.key: failed for one in queue if one.recipe == task.recipe}
            queue[:] = [one for one in queue if one.recipe != task.recipe]

    def _cost(self, task: Task) -> float:
        return self._seconds_a_row.get(task.recipe, 1e9) * len(task.job.train)

    def _recall(self, key: str) -> bool:
        if key not in self.fits and self.cache and (fit := self.cache.get(key)):
            self._keep(key, fit)
            self.tally.cached += 1
        return key in self.fits

    def _keep(self, key: str, fit: Fit) -> None:
        self.fits[key] = fit
        for text in fit.warnings:
            # The same warning quotes other figures on each fold.
            if _without_figures(text) not in map(_without_figures, self.warnings):
                self.warnings.append(text)

    def _record(self, task: Task, fit: Fit) -> None:
        self._keep(task.key, fit)
        self._seconds_a_row[task.recipe] = fit.seconds / len(task.job.train)
        self.tally.seconds += fit.seconds
        if isinstance(task.job, FitJob):
            self.tally.fitted += 1
        else:
            self.tally.combiners += 1
        if self.cache and fit.error is None:
            self.cache.put(task.key, fit)


def _result(future: Future[Fit]) -> Fit:
    try:
        return future.result()
    except (pickle.PicklingError, TypeError) as error:
        return Fit(error=f"it cannot be pickled ({describe_error(error)})")


def _without_figures(text: str) -> str:
    return re.sub(r"[-+]?\d[\d.e+-]*", "", text)
