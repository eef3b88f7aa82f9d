"""One evaluation of the served models: what the rows show, and which of them count as evidence."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from ..data.names import listed
from ..errors import Incomparable
from ..evaluation.fingerprints import digest
from ..evaluation.problem import Problem
from ..gate.sequential import judge_tally
from ..gate.verdict import Rule, Verdict
from ..studies.schema import Guardrails
from ..tracking.contract import Contract
from ..tracking.layout import PROFILE_FILE
from ..tracking.loading import LoggedModel
from ..tracking.monitoring import Ledger
from .advice import CHALLENGER, CHAMPION, PREVIOUS, Evaluation
from .guardrails import measure_guardrails
from .later_rows import Evidence, Showing, counting, uncounted_rows
from .refresh import findings_on

# How much more error than was promised is let pass, since a promise is itself only an estimate.
TOLERATED_SHORTFALL = 0.25


@dataclass(frozen=True)
class Review:
    """The served models by role, facing later rows. It writes nothing.

    `checked` has every row, and `scored` those with labels, if any have one.
    """

    checked: Problem
    scored: Problem | None
    models: dict[str, LoggedModel]
    contract: Contract | None
    promises: dict[str, float | None]
    ledger: Ledger
    notes: list[str]

    @property
    def problem(self) -> Problem:
        return self.scored or self.checked

    @property
    def guardrails(self) -> Guardrails:
        return Guardrails(**self._terms.guardrails)

    def evaluation(self) -> Evaluation:
        """What these rows and the earlier ones show, as yet without advice."""
        problem, champion = self.problem, self._showings[CHAMPION]
        if self.models[CHAMPION].read(PROFILE_FILE) is None:
            self.notes.append(
                "The champion holds no profile, so columns are checked only where the table "
                "includes its training rows. Its next refresh gives it one."
            )
        versions = {role: model.number or 0 for role, model in self.models.items()}
        evaluation = Evaluation(
            problem.name,
            len(champion.rows),
            versions=versions,
            findings=self._findings,
            notes=self.notes,
        )
        if self.scored is None:
            target = problem.origin.target
            where = f"in {target!r}" if target else "(--target names their column)"
            self.notes.append(f"There are no labels {where}, so nothing is scored.")
            return evaluation
        judged = (role for role, one in self._evidence.items() if one.tally.rows)
        verdicts = {role: self._verdict(role) for role in judged}
        shortfall = verdicts.pop(CHAMPION, None)
        return replace(
            evaluation,
            metric=problem.metric.name,
            scores={role: one.scores for role, one in self._showings.items() if one.scores},
            promised={role: value for role, value in self.promises.items() if value is not None},
            verdicts=verdicts,
            falls_short=bool(shortfall and shortfall.passed),
            coverage=champion.interval_coverage(),
        )

    def ledger_after(self) -> Ledger:
        """The ledger with this call, and with whatever it counted."""
        ledger = replace(self.ledger, calls=self.ledger.calls + 1)
        if self.scored is None or not self._counted_roles:
            return ledger
        counted = counting(self._showings[CHAMPION], ledger.counted, self._terms.time)
        added = {self._key(role): one.to_dict() for role, one in self._evidence.items()}
        return replace(ledger, counted=dict(counted), evidence=ledger.evidence | added)

    def guardrails_so_far(self) -> dict[str, tuple[int, float, float]]:
        """The challenger's rows, mean gain and tolerance for each guardrail, on all later rows."""
        means = self._evidence[CHALLENGER].guardrails
        return {
            what: (*means.get(what, (0, math.nan)), tolerance)
            for what, (_, _, tolerance) in self._measured_guardrails.items()
        }

    @property
    def _terms(self) -> Contract:
        return self.contract or Contract(self.problem.metric.name)

    @cached_property
    def _findings(self) -> list[str]:
        champion = self.models[CHAMPION]
        findings = findings_on(self.checked, champion)
        if self.scored not in (None, self.checked) and not findings:
            return findings_on(self.problem, champion)
        return findings

    @cached_property
    def _showings(self) -> dict[str, Showing]:
        """The champion on the rows that are new, and the others on those new to them as well."""
        problem, model = self.problem, self.models[CHAMPION]
        if self.scored is None:
            return {CHAMPION: Showing.on_unseen(problem, model, problem.usable_rows)}
        rows = uncounted_rows(problem, model, self.ledger.counted)
        showings = {CHAMPION: Showing.on_unseen(problem, model, rows)}
        rows = showings[CHAMPION].rows
        for role in (role for role in self.models if role != CHAMPION):
            version = f"Version {self.models[role].number}"
            try:
                rival = Showing.on_unseen(problem, self.models[role], rows)
                if not rival.scores and len(rows):
                    self.notes.append(f"{version} was trained on these rows, so it is not scored.")
                elif len(rival.rows) < len(rows):
                    self.notes.append(
                        f"{version} is scored on the {len(rival.rows):,} that it had not seen."
                    )
                showings[role] = rival
            except Incomparable as error:
                self.notes.append(f"{version} is left out, as {error}.")
        return showings

    @cached_property
    def _counted_roles(self) -> set[str]:
        """The roles whose evidence these rows add to."""
        problem, champion = self.problem, self._showings[CHAMPION]
        roles = {role for role, one in self._showings.items() if len(one.rows)}
        for role in [role for role in self._showings if self.models[role].provenance is None]:
            self.notes.append(
                f"The training rows of version {self.models[role].number} are unknown, so its "
                "score may flatter it. `ensembles adopt` with --trained-on supplies them."
            )
            # A flattered champion is only harder to beat.
            roles -= {role} - {CHAMPION}
        sample, terms = problem.sample, self._terms
        needed = (terms.group, sample.layout.groups), (terms.weight, sample.weights)
        if lacking := [column for column, values in needed if column and values is None]:
            self.notes.append(
                f"These rows are not counted as evidence, since the champion's contract needs "
                f"their groups or weights ({listed(lacking)})."
            )
            return set()
        if not math.isfinite(champion.scores.get(problem.metric.name, math.nan)):
            return set()
        if not self._findings:
            return roles
        if PREVIOUS in roles and self._looks_right_to(self._showings[PREVIOUS]):
            # Then it may be the champion that learnt a fault.
            return {PREVIOUS}
        self.notes.append("These rows are not counted as evidence until they pass their checks.")
        return set()

    def _looks_right_to(self, previous: Showing) -> bool:
        """Whether the rows pass the previous champion's checks, and it meets the promise there."""
        metric, promise = self.problem.metric, self.promises[CHAMPION]
        if promise is None:
            return False
        # A weak model notices no fault, and does well on faulty rows only by comparison.
        shortfall = metric.sign * (promise - previous.scores[metric.name])
        keeps_it = shortfall <= self._tolerance(promise)
        return bool(keeps_it and not findings_on(self.problem, previous.model))

    @cached_property
    def _measured_guardrails(self) -> dict[str, tuple[int, float, float]]:
        pairing = self._showings[CHALLENGER].against(self._showings[CHAMPION])
        return measure_guardrails(self.problem, self.guardrails, pairing)

    @cached_property
    def _evidence(self) -> dict[str, Evidence]:
        """For each rival its gains over the champion, and for the champion its shortfall."""
        champion, promise, evidence = self._showings[CHAMPION], self.promises[CHAMPION], {}
        for role, showing in self._showings.items():
            one = Evidence.from_dict(self.ledger.evidence.get(self._key(role)))
            if role in self._counted_roles:
                if role != CHAMPION:
                    one = one.with_rival(showing, champion)
                elif promise is not None:
                    one = one.with_promise(promise, champion)
                if role == CHALLENGER:
                    one = one.with_guardrails(self._measured_guardrails)
            evidence[role] = one
        return evidence

    def _verdict(self, role: str) -> Verdict:
        terms, promise = self._terms, self.promises[CHAMPION]
        margin = self._tolerance(promise or 0) if role == CHAMPION else terms.margin
        name, tally = f"version {self.models[role].number}", self._evidence[role].tally
        rule = Rule(terms.alpha, margin)
        return judge_tally(name, tally, metric=self.problem.metric.name, rule=rule)

    def _tolerance(self, promise: float) -> float:
        has_ceiling = self.problem.metric.higher_is_better and promise <= 1
        return TOLERATED_SHORTFALL * (1 - promise if has_ceiling else abs(promise))

    def _key(self, role: str) -> str:
        """Identifies a comparison: this role's model against the champion, in one metric."""
        pair = self.models[role].identity, self.models[CHAMPION].identity
        return digest(*pair, self.problem.metric.name)
