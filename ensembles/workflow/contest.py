"""One contest between challengers and the champion: which comparison is fair, and who wins it."""

import shlex
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import UserError
from ..evaluation.jobs import predict
from ..evaluation.runner import OUT_OF_TIME
from ..gate.verdict import Verdict
from ..models.metrics import Prediction
from ..tracking.loading import Pulled
from ..tracking.registry import Version
from .contenders import Contender
from .defender import Defender
from .fidelity import why_it_may_be_better, why_refit_is_weaker
from .fitted import Fitted
from .guardrails import broken_guardrail
from .judging import (
    Pairing,
    fold_merits,
    judge_pairing,
    judge_refits,
    lacks_probabilities,
    with_usable_metric,
)
from .problem import Problem
from .recording import RECIPE_TAG
from .safeguards import breaks_callers, fails_to_reproduce, was_rolled_back

_FORCE = "`ensembles promote --force --reason TEXT` overrides this"


@dataclass
class Contest:
    """`problem` changes only if the default metric has to give way."""

    problem: Problem
    challengers: dict[str, Contender]
    defender: Defender
    attempt: int
    rolled_back: list[Version]
    # Challengers that come fitted and are not refitted, and others once they are reloaded.
    packaged: dict[str, Fitted] = field(default_factory=dict)

    def decide(self) -> Verdict:
        if self.defender.obstacle:
            return self._blocked(f"The champion cannot be compared, as {self.defender.obstacle}")
        try:
            return self._decide()
        except UserError as error:
            return self._blocked(f"A model cannot be compared, as {str(error).rstrip('.')}")

    def package(self, name: str) -> Fitted:
        if name not in self.packaged:
            self.packaged[name] = Fitted(Pulled(self.challengers[name].uri), self.problem)
        return self.packaged[name]

    def _decide(self) -> Verdict:
        champion = self.defender.fitted
        if self.packaged:
            return self._on_unseen_rows("The challenger comes fitted")
        refit = self.defender.refit
        if champion and self.defender.candidate is None:
            return self._on_unseen_rows(f"The champion {champion.why_no_fair_refit}")
        if champion and refit.error and refit.error != OUT_OF_TIME:
            return self._on_unseen_rows(f"The champion fails to refit ({refit.error})")
        results = [refit, *(one.result for one in self.challengers.values())]
        self.problem = with_usable_metric(self.problem, [r.folds[0] for r in results if r.folds])
        verdict = self._on_folds(self.challengers)
        if champion is None:
            return self._vetted_on_folds(verdict)
        if not verdict.passed:
            return self._retrained(champion, verdict)
        why = why_refit_is_weaker(
            self.problem, champion.predict, champion.view, refit, champion.unseen, verdict.gain
        )
        if not (why or champion.trained_rows):
            winner = self.challengers[str(verdict.challenger)].result
            why = why_it_may_be_better(self.problem, champion.predict, winner)
        if why:
            return self._on_unseen_rows(f"The champion {why}")
        return self._vetted_on_folds(verdict)

    def _on_folds(self, challengers: dict[str, Contender]) -> Verdict:
        results = {name: one.result for name, one in challengers.items()}
        dropped = len(self.challengers) - len(challengers)
        version = self.defender.version
        opponent = (
            f"the champion (version {version.number})" if version else "the constant predictor"
        )
        return judge_refits(
            self.problem, results, self.defender.refit, self.attempt, dropped, opponent
        )

    def _vetted_on_folds(self, verdict: Verdict) -> Verdict:
        """The best winner that nothing objects to; failing that, the best with its objection."""
        remaining, runner_up, first = dict(self.challengers), verdict, None
        while runner_up.passed:
            winner = remaining.pop(str(runner_up.challenger))
            pairing = Pairing.on_folds(self.problem, winner.result, self.defender.refit)
            vetted = self._vetted(replace(runner_up, tests=verdict.tests), pairing)
            if vetted.passed:
                return vetted
            first = first or vetted
            if not remaining:
                break
            runner_up = self._on_folds(remaining)
        return first or verdict

    def _retrained(self, champion: Fitted, verdict: Verdict) -> Verdict:
        """The champion's own recipe ties on any folds. Only unseen rows show what new data did."""
        # The tag still matches where an older release's code gives the champion another digest.
        recipes = champion.candidate.recipe.digest, champion.pulled.tags.get(RECIPE_TAG)
        margin = self.problem.gate.refresh_margin
        twin = next((name for name, one in self.challengers.items() if one.recipe in recipes), None)
        if twin is None:
            note = "no challenger has the champion's recipe, so the refresh margin does not apply"
            return verdict.adding(note) if margin else verdict
        provenance = champion.pulled.provenance
        if provenance and np.array_equal(
            provenance.rows, self.problem.provenance_of(champion.view).rows
        ):
            return verdict
        if margin or (provenance and len(self.challengers) == 1):
            why = "This is the champion's recipe on other rows"
            verdict = self._on_unseen_rows(why, twin, margin)
        if verdict.passed or margin:
            return verdict
        return verdict.adding(
            f"to accept a retrained {twin} that is no worse, set a refresh margin"
        )

    def _on_unseen_rows(
        self, why: str, name: str | None = None, margin: float | None = None
    ) -> Verdict:
        """Compare the fitted models. The folds choose the one challenger, so these rows do not."""
        name = name or self._best()
        problem, champion = self.problem, self.defender.fitted
        if name is None:
            return self._blocked("No challenger finished")
        if champion and champion.pulled.provenance is None:
            command = shlex.join(
                ["ensembles", "adopt", "--name", problem.name, "--trained-on", "TABLE"]
            )
            return self._blocked(
                f"{why}, and its training rows are unknown; supply them with `{command}`"
            )
        challenger = self.package(name)
        if challenger.pulled.provenance is None:
            return self._blocked(
                f"{why}, and its training rows are unknown; add --trained-on TABLE"
            )
        unseen = challenger.unseen & (champion.unseen if champion else _held_out(problem))
        if not len(rows := np.flatnonzero(unseen)):
            return self._blocked(
                f"{why}, and no row is new to both models; add new rows with --test"
            )
        theirs = champion.predict(rows) if champion else self._constant_on(rows)
        pairing = Pairing(rows, challenger.predict(rows), theirs)
        self.problem = with_usable_metric(problem, [pairing.challenger, theirs])
        if any(
            lacks_probabilities(self.problem, rows, side) for side in (theirs, pairing.challenger)
        ):
            return self._blocked(f"{why}, and one model gives no probabilities; change the metric")
        verdict = judge_pairing(self.problem, name, pairing, self.attempt, margin)
        if verdict.outcome == "blocked":
            return replace(verdict, notes=[f"{why}.", *verdict.notes])
        reason = f"{why}, so the fitted models met on {len(rows):,} unseen rows: {verdict.reason}"
        return self._vetted(replace(verdict, notes=[reason]), pairing)

    def _constant_on(self, rows: np.ndarray) -> Prediction:
        return predict(self.defender.refit.model, self.problem.sample.take(rows))

    def _best(self) -> str | None:
        if self.packaged:
            return next(iter(self.packaged))
        means = {
            n: np.mean(fold_merits(self.problem, one.result)) for n, one in self.challengers.items()
        }
        finished = [name for name, one in self.challengers.items() if one.result.folds]
        return max(finished, key=lambda name: np.nan_to_num(means[name], nan=-np.inf), default=None)

    def _blocked(self, reason: str) -> Verdict:
        return Verdict.blocked(f"{reason}.", self._best())

    def _vetted(self, verdict: Verdict, pairing: Pairing) -> Verdict:
        if not verdict.passed:
            return verdict
        winner, champion = self.challengers[str(verdict.challenger)], self.defender.fitted
        packaged = self.package(winner.name)
        rows, judged = pairing.rows, pairing.challenger
        if winner.result.holdout:
            rows, judged = self.problem.folds.checked, winner.result.holdout
        objection = (
            was_rolled_back(winner, self.rolled_back, self.defender.version)
            or broken_guardrail(self.problem, winner, pairing)
            or fails_to_reproduce(packaged, rows, judged)
            or (champion and breaks_callers(packaged, champion))
        )
        if not objection:
            return verdict
        return replace(verdict, outcome="blocked", passed=False).adding(
            f"but {objection} ({_FORCE})"
        )


def _held_out(problem: Problem) -> np.ndarray:
    return np.isin(np.arange(len(problem.sample)), problem.folds.holdout)
