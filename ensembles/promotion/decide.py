"""The decision: which comparison is fair, who wins it, and whether anything objects."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import Incomparable
from ..evaluation.runner import OUT_OF_TIME
from ..gate.verdict import Verdict
from ..models.metrics import Prediction
from ..report.text import command
from ..tracking.loading import LoggedModel
from .case import Case
from .fairness import keeps_its_rows, why_no_fair_refit, why_win_is_doubtful
from .guardrails import broken_guardrail, measure_guardrails
from .judging import Pairing, fold_merits, judge_pairing, judge_refits
from .outcome import HELD
from .refresh import findings_on, judge_refresh, may_refresh, rows_to_wait_for, why_it_waits
from .served import inputs_of, predict_rows, unseen_by
from .succession import changed_terms, free_labels, lost_terms


class Ruling(NamedTuple):
    """The verdict on the challengers and, where one was judged, on a refresh."""

    challenge: Verdict
    refresh: Verdict | None = None

    @property
    def verdict(self) -> Verdict:
        """The one that counts."""
        return self.refresh or self.challenge


def decide(case: Case) -> Ruling:
    """Rule on a case. Of all errors, only "these cannot be compared" becomes a verdict."""
    try:
        if refusal := _refusal(case):
            return Ruling(refusal)
        changes = changed_terms(case.inherited, case.contract)
        challenge = _challenge(case)
        ruling = Ruling(challenge) if challenge.passed else _refresh(case, challenge)
        refresh = ruling.refresh and ruling.refresh.adding(*changes)
        return Ruling(ruling.challenge.adding(*changes), refresh)
    except Incomparable as error:
        who = "A model" if case.as_logged else "The champion"
        advice = "Mend the table, or choose a champion with `promote --force`."
        return Ruling(_blocked(case, f"{who} cannot be compared, as {error}.", advice))


def _refusal(case: Case) -> Verdict | None:
    """Nothing is judged against the wrong champion, on other terms, or on faulty rows."""
    if case.champion is None:
        return None
    inputs_of(case.problem, case.champion)
    if lost := lost_terms(case.inherited, case.contract) + free_labels(case.problem):
        return Verdict("blocked", notes=lost)
    if faults := findings_on(case.problem, case.champion):
        return Verdict("blocked", headline=HELD, notes=faults)
    return None


def _challenge(case: Case) -> Verdict:
    """Test on the folds, unless a refit would not stand fairly for one of the two models."""
    problem, champion, refit = case.problem, case.champion, case.refit
    if case.as_logged:
        return _on_unseen_rows(case, "The challenger comes fitted")
    if not (names := _rivals(case)):
        twin = f"{', '.join(case.challengers)} is the champion's own recipe, so it is no challenge."
        return Verdict("inconclusive", gain=0.0, metric=problem.metric.name, notes=[twin])
    if champion and (why := why_no_fair_refit(problem, champion)):
        return _on_unseen_rows(case, f"The champion {why}")
    if champion and refit.error not in (None, OUT_OF_TIME):
        return _on_unseen_rows(case, f"The champion fails to refit ({refit.error})")
    verdict = _on_folds(case, names)
    if champion and verdict.passed:
        winner = case.challengers[str(verdict.challenger)]
        if why := why_win_is_doubtful(problem, champion, refit, winner, verdict.gain):
            return _on_unseen_rows(case, f"The champion {why}")
    return _best_unopposed(case, names, verdict)


def _refresh(case: Case, challenge: Verdict) -> Ruling:
    """No challenger won. With new rows, the champion's own recipe may still replace it."""
    if not may_refresh(case):
        return Ruling(challenge)
    if why := why_it_waits(case):
        return Ruling(challenge.adding(why))
    refresh, pairing = judge_refresh(case)
    refresh = _vetted(case, refresh, pairing) if pairing else refresh
    if not _rivals(case):
        return Ruling(challenge, refresh)
    if not refresh.passed:
        return Ruling(challenge.adding("The champion is not refreshed.", *refresh.notes))
    rivals = replace(refresh, tests=refresh.tests + challenge.tests)
    return Ruling(challenge, rivals.adding("No challenger took its place.", *challenge.notes))


def _rivals(case: Case) -> list[str]:
    """The challengers, less any that predict just what the champion's refit does."""
    results = case.challengers.items()
    return [name for name, one in results if not (case.champion and one.equals(case.refit))]


def _on_folds(case: Case, names: list[str]) -> Verdict:
    """The corrected resampled t-test. Challengers left out of `names` still count as tries."""
    results = {name: case.challengers[name] for name in names}
    dropped = len(_rivals(case)) - len(names)
    return judge_refits(
        case.problem, case.rule, results, case.refit, case.attempt, dropped, case.opponent
    )


def _best_unopposed(case: Case, names: list[str], verdict: Verdict) -> Verdict:
    """The best winner that nothing objects to; failing that, the best with its objection."""
    if not verdict.passed:
        return verdict
    winner = case.challengers[str(verdict.challenger)]
    vetted = _vetted(case, verdict, Pairing.on_folds(case.problem, winner, case.refit))
    others = [name for name in names if name != verdict.challenger]
    if vetted.passed or not others:
        return vetted
    runner_up = _best_unopposed(case, others, _on_folds(case, others))
    return replace(runner_up, tests=verdict.tests) if runner_up.passed else vetted


def _on_unseen_rows(case: Case, why: str) -> Verdict:
    """Compare the fitted models. The folds choose the one challenger, so these rows do not."""
    problem, champion, name = case.problem, case.champion, _leader(case)
    if name is None:
        return _blocked(case, "No challenger finished.")
    if champion and champion.provenance is None:
        adopt = command("adopt", problem.name, "--trained-on", "TABLE")
        return _blocked(case, f"{why}.", f"Its training rows are unknown: run {adopt}.")
    if case.as_logged and case.as_logged.provenance is None:
        return _blocked(case, f"{why}.", "Its training rows are unknown: add --trained-on TABLE.")
    served = champion is not None and not _has_seen_it_all(case)
    pairing = _unseen_pairing(case, name, champion if served else None)
    if pairing is None:
        advice = "Add new rows" if len(problem.folds.holdout) else "That takes a holdout"
        return _blocked(case, f"{why}, and no row is new to both models.", f"{advice}, or --test.")
    sides = pairing.challenger, pairing.champion
    if not all(map(problem.metric.can_score, sides)):
        return _blocked(case, f"{why}, and one model gives no probabilities.", "Change the metric.")
    verdict = judge_pairing(problem, case.rule, name, pairing, case.attempt)
    met = f"{why}, so the fitted models met on {len(pairing.rows):,} unseen rows."
    if champion and not served:
        met += " The champion has seen those, so its refit without them stood in."
    return _vetted(case, verdict.adding(met), pairing)


def _has_seen_it_all(case: Case) -> bool:
    """Whether a fitted challenger can only meet the champion's refit, which must be a fair one."""
    problem, champion = case.problem, case.champion
    if not (case.as_logged and champion and case.refit.holdout):
        return False
    too_few = unseen_by(problem, champion).sum() < rows_to_wait_for(problem)
    return bool(too_few and champion.about and keeps_its_rows(problem, champion))


def _unseen_pairing(case: Case, name: str, champion: LoggedModel | None) -> Pairing | None:
    """Both sides' predictions for rows that neither has seen. No `champion` means the refit."""
    problem, logged = case.problem, case.as_logged
    holdout = problem.folds.holdout
    if logged:
        unseen = unseen_by(problem, logged)
    else:
        unseen = ~problem.seen_by(problem.provenance(problem.sample, problem.folds.train))
    if champion:
        unseen &= unseen_by(problem, champion)
    rows = np.flatnonzero(unseen) if champion and logged else holdout[unseen[holdout]]
    if not len(rows):
        return None

    def held_out(prediction: Prediction | None) -> Prediction:
        assert prediction is not None
        return prediction.take(np.flatnonzero(unseen[holdout]))

    return Pairing(
        rows,
        predict_rows(problem, logged, rows) if logged else held_out(case.challengers[name].holdout),
        predict_rows(problem, champion, rows) if champion else held_out(case.refit.holdout),
    )


def _vetted(case: Case, verdict: Verdict, pairing: Pairing) -> Verdict:
    """The verdict, blocked if it passed and a guardrail or a safeguard objects."""
    if not verdict.passed:
        return verdict
    name, rails = str(verdict.challenger), case.gate.guardrails
    result = case.challengers.get(name, case.refit)
    objection = broken_guardrail(rails, result, measure_guardrails(case.problem, rails, pairing))
    if objection := objection or case.objection(name):
        return replace(verdict, outcome="blocked", passed=False).adding(f"But {objection}.")
    return verdict


def _leader(case: Case) -> str | None:
    """The challenger with the best mean on the folds."""
    means = {
        name: np.nan_to_num(np.mean(fold_merits(case.problem, case.challengers[name])), nan=-np.inf)
        for name in _rivals(case)
        if not case.challengers[name].error
    }
    return max(means, key=means.__getitem__, default=None)


def _blocked(case: Case, reason: str, *advice: str) -> Verdict:
    return Verdict.blocked(reason, _leader(case)).adding(*advice)
