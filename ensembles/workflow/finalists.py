"""After the judging: fitting a model on every row, checking its package, and registering it."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import numpy as np

from ..errors import Incomparable
from ..evaluation.candidate import Candidate
from ..evaluation.engine import fit_again
from ..evaluation.fingerprints import digest
from ..evaluation.folds import NO_ROWS, Folds
from ..evaluation.jobs import predict_raw, standardised
from ..evaluation.problem import Problem
from ..evaluation.recipes import Recipe
from ..evaluation.result import Result
from ..models.decisions import Deciding, RuledClassifier
from ..models.ensemble import Ensemble
from ..models.sample import Sample
from ..promotion.checks_profile import Profile
from ..promotion.fairness import recipe_of
from ..promotion.forms import interface_of
from ..promotion.safeguards import breaks_callers, fails_to_reproduce, needs_new_inputs
from ..promotion.served import predict_rows
from ..studies.schema import CHAMPION
from ..tracking.contract import Contract, contract_of, pickled_scorer
from ..tracking.fresh_process import fresh_process
from ..tracking.layout import MODEL_TAG, PROFILE_FILE, SCORER_FILE
from ..tracking.loading import LoggedModel, Unloadable
from ..tracking.packaging import Interface
from ..tracking.registry import Version
from ..tracking.training_run import Training
from ..tracking.versions import register
from .workspace import Workspace


@dataclass(frozen=True)
class Finalists:
    """Makes the servable form of a challenger, or of the retrained `champion`, on request."""

    workspace: Workspace
    problem: Problem
    contract: Contract
    champion: LoggedModel | None
    training: Training
    # The champion's recipe, unfitted and as evaluated on the folds.
    recipe: Candidate | None
    refit: Result
    # For each finalist that nothing else stands against, the inputs that the champion lacks.
    new_inputs: dict[str, list[str]] = field(default_factory=dict)
    _finals: dict[str, Result] = field(default_factory=dict)

    def objection(self, name: str) -> str | None:
        """What stands against serving this model in the champion's place, if anything."""
        with fresh_process():
            return self._objection(name)

    def _objection(self, name: str) -> str | None:
        workspace, problem, champion = self.workspace, self.problem, self.champion
        if (final := self._final(name)).error:
            return f"it cannot be fitted on all the rows ({final.error})"
        packaged, rows = self.training.as_logged or workspace.load(final.uri), self._folds.checked
        judged = final.holdout or predict_rows(problem, packaged, rows)
        if objection := champion and breaks_callers(problem, packaged, champion):
            return objection
        if objection := fails_to_reproduce(problem, packaged, rows, judged):
            return objection
        if champion is None or workspace.options.allow_new_inputs:
            return None
        if objection := needs_new_inputs(packaged, champion):
            offered = champion.columns or []
            self.new_inputs[name] = [one for one in packaged.columns or () if one not in offered]
        return objection

    def register(self, name: str | None) -> Version | None:
        """The model's version, or None if no model is named or it cannot be fitted."""
        if name is None or self._final(name).error:
            return None
        label = self.champion.tags.get(MODEL_TAG) if self.champion and name == CHAMPION else None
        return register(
            self.workspace.registry,
            self.problem,
            self.contract,
            label or name,
            self._final(name),
            self.problem.promise(self._judged(name)),
            self.training.as_logged,
        )

    def is_on_other_terms(self, name: str, model: LoggedModel) -> bool:
        """Whether `model` is this challenger, but for a metric that nobody has chosen anew.

        A rollback also restores the earlier contract, and a recipe's digest changes with that.
        """
        terms, ours = attrgetter("metric", "costs", "positive"), self.contract
        old, theirs = (contract_of(self.workspace.tracker, one) for one in (self.champion, model))
        chosen = terms(old) != terms(ours) if old else ours.stated & {"metric", "costs"}
        if chosen or theirs is None or terms(theirs) == terms(ours):
            return False
        if name not in self.training.results or self.training.as_logged:
            return False
        if (own := self.training.candidates.get(name)) and own.automatic:
            return model.tags.get(MODEL_TAG) == name
        with suppress(Unloadable):
            both = self._candidate(name).estimator, model.estimator
            if model.estimator is not None:
                return len({_digest_without_rule(one) for one in both}) == 1
        return False

    def retrain(self, train: np.ndarray, test: np.ndarray) -> Result:
        """A trial fit of the champion's recipe on `train`, with `test` as its holdout."""
        recipe = self._candidate(CHAMPION)
        return fit_again(recipe, self.problem.folds, self.workspace.runner, train, test)

    def sample_of(self, name: str) -> Sample:
        """The problem's rows with the columns that this model takes."""
        return self._candidate(name).sample

    def _judged(self, name: str) -> Result:
        return self.training.results.get(name, self.refit)

    def _candidate(self, name: str) -> Candidate:
        if name not in self.training.results and self.recipe:
            return self.recipe
        # From its package, which lists only the members that a time limit let it be judged with.
        return recipe_of(self.problem, self.workspace.load(self._judged(name).uri))

    def _final(self, name: str) -> Result:
        """The model as it would be served: fitted on every row, and logged."""
        judged = self._judged(name)
        if name not in self._finals:
            as_it_is = judged.error or self.training.as_logged
            self._finals[name] = judged if as_it_is else self._fit(name)
        return self._finals[name]

    @property
    def _folds(self) -> Folds:
        """The rows of a final fit."""
        problem = self.problem
        rows = problem.folds.train if self.workspace.options.dry_run else problem.usable_rows
        return Folds(np.sort(rows), NO_ROWS, [], problem.folds.design)

    def _fit(self, name: str) -> Result:
        workspace, problem, result = self.workspace, self.problem, self._judged(name)
        candidate = self._candidate(name)
        folds, rows = problem.folds, self._folds.train
        fitted = fit_again(candidate, folds, workspace.runner, rows, NO_ROWS)
        if fitted.error:
            return fitted
        if problem.origin.test_size:
            folds = replace(folds, holdout=NO_ROWS)
        tested, out_of_fold = result.out_of_sample(folds)
        profile = Profile.of(
            candidate.sample.take(rows),
            lambda X: predict_raw(fitted.model, X, problem.sample.classes),
            (rows.searchsorted(tested), out_of_fold),
        )
        files = {PROFILE_FILE: json.dumps(profile.to_dict()).encode()}
        if self.contract.scorer and self.contract.scoring is None:
            files[SCORER_FILE] = pickled_scorer(self.contract.scorer)
        interface = self._interface()
        model_id, _ = workspace.tracker.log_model(
            str(result.run_id),
            f"{name} on all rows",
            fitted.model,
            candidate,
            problem,
            rows,
            heir_of=interface,
            out_of_fold=(tested, out_of_fold),
            files=files,
        )
        fingerprint = digest(result.fingerprint, problem.key, rows, interface)
        return replace(result, holdout=fitted.holdout, model_id=model_id, fingerprint=fingerprint)

    def _interface(self) -> Interface | None:
        """What the champion's callers rely on, unless it cannot meet these rows at all."""
        with suppress(Incomparable):
            return interface_of(self.problem, self.champion) if self.champion else None
        return None


def _digest_without_rule(estimator: Any) -> str:
    """The digest of a recipe, less its way of choosing labels."""
    model = standardised(estimator)
    if isinstance(model, RuledClassifier):
        model = model.estimator
    elif isinstance(model, Ensemble) and isinstance(model.combiner, Deciding):
        first, *others = model.members.values()
        model = model.set_params(combiner=model.combiner.combiner) if others else first
    return Recipe.of(model).digest
