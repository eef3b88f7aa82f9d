"""Who the champion is, and the only ways to change that.

A change takes the lock, marks the model as pending, records its events, carries them out and
removes the mark. Recording is the point of no return: whoever finds a mark finishes what was
recorded, and drops the rest.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ..errors import UserError
from . import effects
from .history import Event, History, former_champions, rolled_back
from .registered_model import CHALLENGER, CHAMPION, FINGERPRINT, RegisteredModel, Snapshot, Version

__all__ = ["AttemptsMoved", "ChampionMoved", "Outdated", "Registry", "Version"]

HISTORY, PENDING = "ensembles.history", "ensembles.pending"
_FORCE = "`ensembles promote --version N --force --reason TEXT`"


class Outdated(Exception):
    """The registry changed during a challenge. Nothing was recorded: test again."""


class ChampionMoved(Outdated):
    """Another version became the champion."""


class AttemptsMoved(Outdated):
    """Other challenges of the same champion were recorded, which this one must allow for."""


class Disputed(UserError):
    """Aliases and stages name no single champion."""


class Registry:
    """One registered model. Use an instance from one thread at a time."""

    def __init__(self, client: MlflowClient, name: str) -> None:
        self.name = name
        self._client = client
        self._model = RegisteredModel(client, name)

    def champion(self) -> Version | None:
        try:
            number = self._champion_in(self._settled())
        except Disputed:
            # A read that overlaps a promotion can see half of it.
            number = self._champion_in(self._settled())
        return None if number is None else self.version(number)

    def challenger(self) -> Version | None:
        number = self._settled().aliases.get(CHALLENGER)
        return None if number is None else self.version(number)

    def version(self, number: int) -> Version:
        if not 0 < number < 2**31 or (entry := self._model.get(number)) is None:
            raise UserError(
                f"{self.name!r} has no version {number}. `ensembles history` shows its versions."
            )
        return self._model.to_version(entry)

    def find(self, fingerprint: str) -> Version | None:
        return self._model.find(fingerprint)

    def history(self) -> list[Event]:
        """Oldest first."""
        return self._history(self._settled()).events

    def rolled_back(self) -> list[Version]:
        """The versions that were rolled back and not since forced."""
        entries = (self._model.get(number) for number in rolled_back(self.history()))
        return [self._model.to_version(entry) for entry in entries if entry is not None]

    def register(
        self,
        source: str,
        *,
        run_id: str | None,
        model_id: str | None,
        fingerprint: str,
        tags: dict[str, str],
        description: str,
    ) -> Version:
        """The version with this fingerprint, with these tags. It is created if there is none."""
        with self._locked() as state:
            if not state.exists:
                self._model.create()
            elif existing := self.find(fingerprint):
                if tags.items() <= existing.tags.items():
                    return existing
                self._model.set_version_tags(existing, dict(tags))
                return self.version(existing.number)
            tags = {**tags, FINGERPRINT: fingerprint}
            return self._model.add_version(source, run_id, model_id, tags, description)

    def install_baseline(self, version: Version, event: Event) -> bool:
        """Make `version` the champion, unless there is one by now."""
        with self._locked() as state:
            if self._champion_in(state) is not None:
                return False
            event = replace(event, kind="baseline", version=version.number, champion=None)
            self._commit(state, self._history(state), event)
            return True

    def conclude(
        self,
        version: Version | None,
        event: Event,
        *,
        against: int | None,
        promote: bool,
        seen: int,
    ) -> None:
        """Record a challenge of version `against`, judged on the history's first `seen` events."""
        number = version.number if version else None
        event = replace(event, kind="challenge", version=number, champion=against)
        with self._locked() as state:
            if (champion := self._champion_in(state)) != against:
                raise ChampionMoved(f"The champion of {self.name!r} is now version {champion}.")
            history = self._history(state)
            unseen = (
                e.kind == "challenge" and e.champion == against for e in history.events[seen:]
            )
            if (promote or event.passed) and any(unseen):
                raise AttemptsMoved(f"{self.name!r} was challenged by others meanwhile.")
            if promote and number is not None and number != against:
                self._refuse_rolled_back(number, history)
                self._commit(state, history, event, replace(event, kind="promotion"))
            else:
                self._commit(state, history, event)

    def promote(
        self, number: int | None = None, *, force: bool = False, reason: str | None = None
    ) -> Event:
        """Approve a version that passed against the present champion, or force any version."""
        if force and not (reason and reason.strip()):
            raise UserError("--force needs --reason TEXT, which the history keeps.")
        with self._locked(existing=True) as state:
            number = state.aliases.get(CHALLENGER) if number is None else number
            if number is None:
                raise UserError(f"{self.name!r} has no challenger. Name one with --version.")
            self.version(number)
            try:
                if (champion := self._champion_in(state)) == number:
                    raise UserError(f"Version {number} is already the champion of {self.name!r}.")
            except Disputed:
                if not force:
                    raise
                champion = state.aliases.get(CHAMPION, state.production)
            history = self._history(state)
            tests = [e for e in history.events if e.kind == "challenge" and e.version == number]
            test = tests[-1] if tests else Event("challenge")
            if not force:
                self._refuse_rolled_back(number, history)
                self._refuse_unearned(number, test, champion)
            evidence = test.run_id, test.data, test.key, test.verdict
            event = Event("override" if force else "promotion", number, champion, *evidence, reason)
            self._commit(state, history, event)
            return event

    def rollback(self, reason: str | None = None) -> Event:
        """Restore the latest former champion that was not itself rolled back or deleted."""
        with self._locked(existing=True) as state:
            champion, history = self._champion_in(state), self._history(state)
            for number in former_champions(history.events):
                if number != champion and self._model.get(number) is not None:
                    event = Event("rollback", number, champion, reason=reason)
                    self._commit(state, history, event)
                    return event
        raise UserError(f"{self.name!r} has no earlier champion. Choose a version with {_FORCE}.")

    def adopt(self, number: int | None, tags: dict[str, str], event: Event) -> Version:
        """Tag a version (by default the champion), and make it the champion if there is none."""
        with self._locked(existing=True) as state:
            champion, history = self._champion_in(state), self._history(state)
            number = champion if number is None else number
            if number is None:
                raise UserError(f"{self.name!r} has no champion. Name a version with --version.")
            self._model.set_version_tags(self.version(number), dict(tags))
            event = replace(event, kind="adoption", version=number, champion=champion)
            self._commit(state, history, event)
            return self.version(number)

    def _refuse_rolled_back(self, number: int, history: History) -> None:
        if number in rolled_back(history.events):
            raise UserError(
                f"Version {number} of {self.name!r} was rolled back. Only {_FORCE} restores it."
            )

    def _refuse_unearned(self, number: int, test: Event, champion: int | None) -> None:
        if test.verdict is None:
            problem = "has not been tested"
        elif not test.passed:
            problem = f"did not pass its latest challenge ({test.verdict.get('outcome')})"
        elif test.champion != champion:
            problem = f"passed, but the champion has since moved to version {champion}"
        else:
            return
        raise UserError(
            f"Version {number} of {self.name!r} {problem}. "
            f"Run `ensembles challenge`, or override with {_FORCE}."
        )

    def _champion_in(self, state: Snapshot) -> int | None:
        alias, production = state.aliases.get(CHAMPION), state.production
        if production is None or production == alias:
            return alias
        if alias is not None:
            problem = f"the alias champion on version {alias} but version {production}"
        elif len(numbers := self._model.in_production()) > 1:
            problem = f"no alias champion and versions {', '.join(map(str, numbers))}"
        else:
            return production
        raise Disputed(f"{self.name!r} has {problem} in Production. Choose one with {_FORCE}.")

    def _history(self, state: Snapshot) -> History:
        return History(self._client, self.name, state.tags.get(HISTORY))

    def _settled(self) -> Snapshot:
        """The model with no change half done. Writes nothing unless there is one."""
        state = self._model.snapshot()
        if PENDING not in state.tags and not self._model.has_abandoned_lock():
            return state
        with self._locked() as state:
            return state

    @contextmanager
    def _locked(self, *, existing: bool = False) -> Iterator[Snapshot]:
        try:
            with self._model.lock():
                state = self._model.snapshot()
                if existing and not state.exists:
                    raise UserError(f"There is no registered model {self.name!r}. Check --name.")
                if PENDING in state.tags:
                    if recorded := self._history(state).events[int(state.tags[PENDING]) :]:
                        effects.apply(self._model, recorded, state)
                    self._model.set_tag(PENDING, None)
                    state = self._model.snapshot()
                yield state
        except MlflowException as error:
            if error.error_code != "PERMISSION_DENIED":
                raise
            raise UserError(
                f"Changing {self.name!r}, or finishing a change to it, needs permission to edit "
                "it and its history, and to create registered models. Ask for that, or retry later."
            ) from error

    def _commit(self, state: Snapshot, history: History, *events: Event) -> None:
        records = history.numbered(events)
        if not state.exists:
            self._model.create()
        if (run_id := history.writable_run()) != state.tags.get(HISTORY):
            self._model.set_tag(HISTORY, run_id)
        if acts := effects.has_effects(events[-1]):
            self._model.set_tag(PENDING, str(len(history.events)))
        self._client.log_batch(run_id, params=records, synchronous=True)
        if acts:
            effects.apply(self._model, events, state)
            self._model.set_tag(PENDING, None)
