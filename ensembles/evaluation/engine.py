"""Evaluates models on folds. Each distinct fit runs once, and ensembles are composed from them."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from ..models.base import Model, tested_rows
from ..models.combiners import Combiner, MetaLearnerFailed
from ..models.splits import Split, TooFewRows
from .candidate import Candidate
from .fingerprints import digest
from .folds import Folds, within
from .jobs import CombinerJob, Fit, FitJob
from .result import Result
from .runner import Runner, Task

# The first folds in time have too few earlier ones to learn from, and split their own rows.
OWN_INNER_FOLDS = 3


@dataclass(frozen=True)
class Deadlines:
    """When fitting must stop, and when combining must, on the monotonic clock."""

    fits: float | None = None
    combiners: float | None = None
    # Whether a selection may go on without the members that failed or did not finish.
    drop_members: bool = True


class _Failure(Exception):
    """One model cannot be evaluated. The others go on."""


@dataclass
class _Part:
    """One model on one split. The last part of each model is its final fit."""

    candidate: Candidate
    train: np.ndarray
    test: np.ndarray
    final: bool
    inner: list[Split] = field(default_factory=list)
    combiner: str | None = None

    @property
    def member_rows(self) -> np.ndarray:
        blended = self.inner and self.candidate.estimator.blend is not None
        return self.inner[0][0] if blended else self.train


def evaluate(
    candidates: dict[str, Candidate],
    folds: Folds,
    runner: Runner,
    deadlines: Deadlines | None = None,
    final: bool = True,
) -> dict[str, Result]:
    """Test every candidate on every fold and, if `final`, fit it on all training rows.

    A learner's failure is its result's `error`. Any other error is raised.
    """
    return _Evaluation(candidates, folds, runner, deadlines or Deadlines(), final).run()


def fit_again(
    candidate: Candidate, folds: Folds, runner: Runner, train: np.ndarray, test: np.ndarray
) -> Result:
    """Fit a candidate that `runner` has evaluated on `folds` on other rows, and predict `test`.

    A combiner learns from the predictions that the evaluation made for those of the folds' and the
    holdout's rows that are in `train`, so only the members that it chooses are fitted.
    """
    known = folds.repeats[0] + [(folds.train, folds.holdout)] * bool(len(folds.holdout))
    rows, whole = Folds(train, test, [], folds.design), Deadlines(drop_members=False)
    return _Evaluation({"": candidate}, rows, runner, whole, True, known).run()[""]


class _Evaluation:
    """Fits what combiners learn from, then the combiners, then the members that they chose.

    `known` splits, whose fits exist already, replace the final fit's own inner folds.
    """

    def __init__(
        self,
        candidates: dict[str, Candidate],
        folds: Folds,
        runner: Runner,
        deadlines: Deadlines,
        final: bool,
        known: list[Split] | None = None,
    ) -> None:
        self.candidates, self.folds, self.runner = candidates, folds, runner
        self.deadlines, self.final, self.known = deadlines, final, known
        self.samples = {one.data: one.sample for one in candidates.values()}
        self.modules = {name for one in candidates.values() for name in one.recipe.modules}
        self.planned: dict[str, Task] = {}
        self.errors: dict[str, str] = {}
        self.lost: set[str] = set()

    def run(self) -> dict[str, Result]:
        deadlines = self.deadlines
        for candidate in self.candidates.values():
            if isinstance(candidate.estimator, Model):
                # Converted before the workers fork, so that they share it.
                candidate.sample.table.values()
                candidate.sample.table.words()
        parts = self._each(self.candidates, self._plan)
        with closing(self.runner):
            self._run(list(self.planned.values()), deadlines.fits)
            fits = self.runner.fits
            self.lost = {task.recipe for task in self.planned.values() if fits[task.key].error}
            tasks = self._each(parts, lambda parts: [self._combiner_task(part) for part in parts])
            self._run([one for some in tasks.values() for one in some if one], deadlines.combiners)
            self._each(parts, self._plan_members)
            self._run(list(self.planned.values()), deadlines.combiners)
        results = self._each(parts, self._result)
        return {
            name: results.get(name) or Result(error=self.errors[name]) for name in self.candidates
        }

    def _each(self, items: dict[str, Any], step: Callable[[Any], Any]) -> dict[str, Any]:
        """Take one step for each model that has not failed yet."""
        done = {}
        for name in [name for name in items if name not in self.errors]:
            try:
                done[name] = step(items[name])
            except (_Failure, MetaLearnerFailed, TooFewRows) as failure:
                self.errors[name] = str(failure)
        return done

    def _run(self, tasks: list[Task], deadline: float | None) -> None:
        self.runner.run(tasks, self.samples, self.modules, deadline)

    def _plan(self, candidate: Candidate) -> list[_Part]:
        parts = [_Part(candidate, train, test, False) for train, test in self.folds.splits]
        if self.final:
            parts.append(_Part(candidate, self.folds.train, self.folds.checked, True))
        if not candidate.members:
            for part in parts:
                self._need(candidate, part.train, part.test, part.final)
            return parts
        for number, part in enumerate(parts):
            part.inner = self._inner_splits(part, number)
        # A combiner that learns may leave members out, so their outer fits wait for it.
        waits = candidate.estimator.combiner.learns and candidate.estimator.blend is None
        for member in candidate.members.values():
            for part in parts:
                for train, test in part.inner:
                    self._need(member, train, test, False)
                if not waits:
                    self._need(member, part.member_rows, part.test, part.final)
        return parts

    def _inner_splits(self, part: _Part, number: int) -> list[Split]:
        """Choose the splits that a combiner learns from, preferring those with shared fits."""
        ensemble = part.candidate.estimator
        layout = part.candidate.sample.layout.take(part.train)
        cross_validates = ensemble.combiner.learns and ensemble.blend is None
        if cross_validates and not part.final:
            shared = self.folds.inner(number, enough := ensemble.combiner.enough_rows)
            if len(shared) > 1 or (shared and len(tested_rows(shared)) >= enough):
                return shared
            return within(part.train, layout.inner_folds(min(ensemble.folds, OWN_INNER_FOLDS)))
        if cross_validates and self.known:
            return self.known
        return within(part.train, ensemble.inner_splits(layout))

    def _need(self, candidate: Candidate, train: np.ndarray, test: np.ndarray, keep: bool) -> None:
        """Ask for a fit. Those that share a learner and training rows become one."""
        fit = digest(candidate.key, train)
        if fit in self.planned:
            job = self._job(fit)
            test, keep = np.concatenate([test, job.test]), keep or job.keep
        # Sorted and distinct, as from `np.unique`, which is slow on a million rows.
        test = np.flatnonzero(np.bincount(test))
        # A finished fit that kept its model also serves where only predictions are needed.
        keep = keep or digest(fit, test, True) in self.runner.fits
        job = FitJob(candidate.estimator, candidate.data, train, test, keep)
        self.planned[fit] = Task(digest(fit, test, keep), candidate.key, job)

    def _job(self, fit: str) -> FitJob:
        job = self.planned[fit].job
        assert isinstance(job, FitJob)
        return job

    def _fit(self, candidate: Candidate, train: np.ndarray, test: np.ndarray) -> Fit:
        """Return a finished fit, with its prediction cut down to `test`."""
        name = digest(candidate.key, train)
        fit = self._finished(self.planned[name].key)
        if fit.prediction is None or not len(test):
            return replace(fit, prediction=None)
        places = np.bincount(self._job(name).test).cumsum() - 1
        return replace(fit, prediction=fit.prediction.take(places[test]))

    def _finished(self, key: str) -> Fit:
        fit = self.runner.fits[key]
        if fit.error is not None:
            raise _Failure(fit.error)
        return fit

    def _combiner_task(self, part: _Part) -> Task | None:
        if not part.inner:
            return None
        candidate, outputs, tested = part.candidate, {}, tested_rows(part.inner)
        # Known splits may reach past the rows that this fit may learn from.
        usable = np.isin(tested, part.train)
        for name, member in self._available_members(candidate).items():
            fits = [self._fit(member, train, test) for train, test in part.inner]
            predicted = [fit.prediction.output for fit in fits if fit.prediction]
            outputs[name] = np.concatenate(predicted)[usable]
        rows = (rows for split in part.inner for rows in split)
        part.combiner = digest(candidate.key, list(outputs), usable, *rows)
        job = CombinerJob(candidate.estimator, candidate.data, tested[usable], outputs)
        return Task(part.combiner, candidate.key, job)

    def _available_members(self, candidate: Candidate) -> dict[str, Candidate]:
        """List the members to combine: all, or for a selection those whose fits succeeded."""
        if not (self.deadlines.drop_members and candidate.estimator.combiner.drops_members):
            return candidate.members
        members = {name: one for name, one in candidate.members.items() if one.key not in self.lost}
        return members or candidate.members

    def _combiner(self, part: _Part) -> Combiner:
        if part.combiner:
            return self._finished(part.combiner).model
        outputs = dict.fromkeys(part.candidate.members, np.empty(0))
        return part.candidate.estimator.fit_combiner(outputs, part.candidate.sample)

    def _plan_members(self, parts: list[_Part]) -> None:
        for part in parts:
            for name in self._combiner(part).weights_ if part.candidate.members else ():
                self._need(part.candidate.members[name], part.member_rows, part.test, part.final)

    def _result(self, parts: list[_Part]) -> Result:
        fits = [self._composed(part) for part in parts]
        last = fits.pop() if self.final else Fit()
        predictions = [fit.prediction for fit in fits if fit.prediction]
        return Result(predictions, last.prediction, last.model, last.seconds)

    def _composed(self, part: _Part) -> Fit:
        candidate, sample = part.candidate, part.candidate.sample
        if not candidate.members:
            return self._fit(candidate, part.train, part.test)
        combiner = self._combiner(part)
        fits = {
            name: self._fit(candidate.members[name], part.member_rows, part.test)
            for name in combiner.weights_
        }
        outputs = {name: fit.prediction.output for name, fit in fits.items() if fit.prediction}
        prediction = model = None
        if outputs:
            prediction = combiner.decide(combiner.combine(outputs, sample.table.take(part.test)))
        if part.final:
            members = {name: fit.model for name, fit in fits.items()}
            chosen = self._available_members(candidate) if part.inner else candidate.members
            recipe = {name: clone(member.estimator) for name, member in chosen.items()}
            model = clone(candidate.estimator).set_params(members=recipe)
            model.assemble(sample, combiner, members)
        return Fit(prediction, model, sum(fit.seconds for fit in fits.values()))
