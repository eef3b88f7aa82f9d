"""The registry of one model: who its champion is, and the only ways to change that.

A change takes the lock, marks the model as pending, records its events, carries them out and
removes the mark. Recording is the point of no return: whoever finds a mark finishes what was
recorded, and drops the rest.
"""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from mlflow import MlflowClient

from ..errors import UserError
from . import effects
from .connection import unless_denied
from .history import Event, History, Kind, displaced, former_champions, successions
from .lock import Busy
from .registered_model import CHALLENGER, CHAMPION, FINGERPRINT, RegisteredModel, Snapshot, Version
from .sources import Source, link_logged_model, registrable

__all__ = ["AttemptsMoved", "ChampionMoved", "Outdated", "Registry", "Version"]

HISTORY, PENDING = "ensembles.history", "ensembles.pending"


class Outdated(Exception):
    """The registry changed during a challenge. Nothing was recorded: test again."""


class ChampionMoved(Outdated):
    """Another version became the champion."""


class AttemptsMoved(Outdated):
    """Other challenges of the same champion were recorded, which this one must allow for."""


class Disputed(UserError):
    """Aliases and stages name no single champion."""


class DoesNotLoad(UserError):
    """A version cannot become the champion, because its callers could not load it."""


def must_load(version: Version) -> None:
    """Download and load a version as its callers would, and raise UserError if that fails."""
    # Imported here, because listing a history needs none of the libraries that loading does.
    from .loading import LoggedModel

    _ = LoggedModel(version.uri).pyfunc


class Registry:
    """The champion, challenger and history of one registered model.

    No version becomes the champion unless `check` returns without a UserError. With `wait` off,
    a read never waits for somebody's change to end. Use an instance from one thread at a time.
    """

    def __init__(
        self,
        client: MlflowClient,
        name: str,
        check: Callable[[Version], object] = must_load,
        wait: bool = True,
    ) -> None:
        self.name = name
        self._client, self._check, self._wait = client, check, wait
        self._model = RegisteredModel(client, name)

    def champion(self) -> Version | None:
        """Return the version in production, if there is one."""
        number = self._read()[1]
        return None if number is None else self.version(number)

    def challenger(self) -> Version | None:
        """Return the version that waits in Staging, if there is one."""
        number = _challenger_in(self._settled())
        return None if number is None else self.version(number)

    def previous(self) -> Version | None:
        """Return the champion before this one, which a rollback would restore, if there is one."""
        state, champion = self._read()
        return next(self._former(self._history(state), champion), None)

    def version(self, number: int) -> Version:
        """Return a version by its number, or raise UserError."""
        if not 0 < number < 2**31 or (entry := self._model.get(number)) is None:
            raise UserError(
                f"{self.name!r} has no version {number}. "
                f"{self._command('history')} shows its versions."
            )
        return self._model.to_version(entry)

    def history(self) -> list[Event]:
        """Return every recorded event, oldest first."""
        return self._history(self._settled()).events

    def displaced(self) -> list[tuple[Version, Event]]:
        """Return the versions that a person took out and has not restored, each with its event."""
        state, champion = self._read()
        out = displaced(successions(self._history(state).events, champion))
        entries = ((self._model.get(number), event) for number, event in out.items())
        return [(self._model.to_version(entry), event) for entry, event in entries if entry]

    def needs_baseline(self) -> bool:
        """Whether there is no champion, and never was one other than a baseline."""
        state, champion = self._read()
        return champion is None and _only_baselines(self._history(state))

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
        """Register the model at the URI `source`, unless a version has its fingerprint.

        Such a version gets `tags` and is returned. One whose files are lost does not count.
        """
        with self._locked() as state:
            if not state.exists:
                self._model.create()
            elif (known := self._model.find(fingerprint)) and (
                known.source == source or self._loads(known)
            ):
                self._model.set_version_tags(known, dict(tags))
                return replace(known, tags=known.tags | tags)
            accepted = registrable(self._client, Source(source, run_id, model_id), self.name)
            tags = {**tags, FINGERPRINT: fingerprint}
            version = self._model.add_version(accepted, tags, description)
            if accepted.model_id:
                link_logged_model(self._client, accepted.model_id, self.name, version.number)
            return version

    def install_baseline(self, version: Version, event: Event) -> bool:
        """Make `version` the champion if the model still needs a baseline, and say whether."""
        with self._locked() as state:
            history = self._history(state)
            if self._champion_in(state) is not None or not _only_baselines(history):
                return False
            event = replace(event, kind="baseline", version=version.number, champion=None)
            self._commit(state, history, event)
            return True

    def restore(self) -> Event | None:
        """If the champion was deleted, bring back the latest former champion that loads.

        A baseline stays out, since it may be a mere constant, as does what a person took out.
        """
        if self._read()[1] is not None:
            return None
        with self._locked() as state:
            history = self._history(state)
            changes = successions(history.events, None)
            lost = changes[-1].version if changes else None
            if lost is None or self._champion_in(state) is not None or self._model.get(lost):
                return None
            barred = {*displaced(changes), *(e.version for e in changes if e.kind == "baseline")}
            for version in self._former(history, None):
                if version.number not in barred and self._loads(version):
                    why = f"Version {lost} was deleted, so version {version.number} is back."
                    event = Event("restoration", version.number, lost, reason=why)
                    self._commit(state, history, event)
                    return event
        return None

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
                self._refuse_rolled_back(number, history, against)
                self._commit(state, history, event, replace(event, kind="promotion"))
            else:
                self._commit(state, history, event)

    def promote(
        self,
        number: int | None = None,
        *,
        force: bool = False,
        reason: str | None = None,
        allow_new_inputs: bool = False,
    ) -> Event:
        """Approve a version that passed against the present champion, or force any version."""
        if force and not (reason and reason.strip()):
            raise UserError("--force needs --reason TEXT, which the history keeps.")
        with self._locked(existing=True) as state:
            number = _challenger_in(state) if number is None else number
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
            own = [event for event in history.events if event.version == number]
            test = next((e for e in reversed(own) if e.kind == "challenge"), Event("challenge"))
            if not force:
                self._refuse_rolled_back(number, history, champion)
                spent = next((e.crowns for e in reversed(own) if e.crowns or e is test), False)
                self._refuse_unearned(number, test, champion, spent, allow_new_inputs)
            evidence = test.run_id, test.data, test.key, test.verdict
            kind: Kind = "override" if force else "promotion"
            event = Event(kind, number, champion, *evidence, reason, new_inputs=test.new_inputs)
            self._commit(state, history, event)
            return event

    def rollback(self, reason: str | None = None) -> Event:
        """Restore the latest former champion that was not itself rolled back or deleted."""
        with self._locked(existing=True) as state:
            champion, history = self._champion_in(state), self._history(state)
            former = self._former(history, champion)
            if (version := next(former, None)) is None:
                raise UserError(
                    f"{self.name!r} has no earlier champion. Choose a version with {self._force()}."
                )
            event = Event("rollback", version.number, champion, reason=reason)
            try:
                self._commit(state, history, event)
            except DoesNotLoad as error:
                # Going further back unasked could put a far weaker model in production.
                if older := next(former, None):
                    advice = f"To go further back, run {self._force(older.number)}."
                    raise DoesNotLoad(f"{error} {advice}") from None
                raise
            return event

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

    def _refuse_rolled_back(self, number: int, history: History, champion: int | None) -> None:
        event = displaced(successions(history.events, champion)).get(number)
        if event and event.kind == "rollback":
            raise UserError(
                f"Version {number} of {self.name!r} was rolled back. "
                f"Only {self._force(number)} restores it."
            )

    def _refuse_unearned(
        self, number: int, test: Event, champion: int | None, spent: bool, allow_new_inputs: bool
    ) -> None:
        """Raise unless `test`, the version's latest, is a win that has yet to be acted on."""
        advice = f"Run {self._command('challenge')}, or override with {self._force(number)}."
        if test.verdict is None:
            problem = "has not been tested"
        elif not (test.passed or test.new_inputs):
            problem = f"did not pass its latest challenge ({test.verdict.get('outcome')})"
        elif test.champion != champion:
            moved = "is gone" if champion is None else f"has since moved to version {champion}"
            problem = f"passed, but the champion {moved}"
        elif spent:
            problem, advice = (
                "was promoted and then replaced",
                f"{self._force(number)} restores it.",
            )
        elif not (test.passed or allow_new_inputs):
            problem = f"needs columns that the champion does not: {', '.join(test.new_inputs)}"
            allow = self._command("promote", "--version", number, "--allow-new-inputs")
            advice = f"Once its callers send them, run {allow}."
        else:
            return
        raise UserError(f"Version {number} of {self.name!r} {problem}. {advice}")

    def _command(self, verb: str, *options: object) -> str:
        return f"`{shlex.join(['ensembles', verb, '--name', self.name, *map(str, options)])}`"

    def _force(self, number: int | str = "N") -> str:
        return self._command("promote", "--version", number, "--force", "--reason", "TEXT")

    def _loads(self, version: Version) -> bool:
        with suppress(UserError):
            self._check(version)
            return True
        return False

    def _former(self, history: History, champion: int | None) -> Iterator[Version]:
        """Yield the former champions that still exist and were not rolled back, latest first."""
        for number in former_champions(successions(history.events, champion)):
            if number != champion and (entry := self._model.get(number)):
                yield self._model.to_version(entry)

    def _champion_in(self, state: Snapshot) -> int | None:
        alias, production = state.aliases.get(CHAMPION), state.production
        # During a change the alias is ahead of the stage.
        if production in (None, alias) or (alias is not None and PENDING in state.tags):
            return alias
        if alias is not None:
            problem = f"the alias champion on version {alias} but version {production}"
        elif len(numbers := self._model.in_production()) > 1:
            problem = f"no alias champion and versions {', '.join(map(str, numbers))}"
        else:
            return production
        raise Disputed(f"{self.name!r} has {problem} in Production. Choose with {self._force()}.")

    def _history(self, state: Snapshot) -> History:
        return History(self._client, self.name, state.tags.get(HISTORY))

    def _read(self) -> tuple[Snapshot, int | None]:
        """Return the model's state and its champion's number."""
        with suppress(Disputed):  # A read that overlaps a promotion can see half of it.
            return (state := self._settled()), self._champion_in(state)
        return (state := self._settled()), self._champion_in(state)

    def _settled(self) -> Snapshot:
        """Return the model's state, after finishing an interrupted change if this user can."""
        state = self._model.snapshot()
        with unless_denied(), suppress(Busy):
            if PENDING in state.tags or self._model.has_abandoned_lock():
                with self._locked(wait=self._wait) as settled:
                    return settled
        return state

    @contextmanager
    def _locked(self, *, existing: bool = False, wait: bool = True) -> Iterator[Snapshot]:
        with self._model.lock(wait):
            state = self._model.snapshot()
            if existing and not state.exists:
                raise UserError(f"There is no registered model {self.name!r}. Check --name.")
            if PENDING in state.tags:
                if recorded := self._history(state).events[int(state.tags[PENDING]) :]:
                    effects.apply(self._model, recorded, state)
                self._model.set_tag(PENDING, None)
                state = self._model.snapshot()
            yield state

    def _commit(self, state: Snapshot, history: History, *events: Event) -> None:
        last = events[-1]
        if last.crowns and last.version is not None:
            try:
                self._check(self.version(last.version))
            except UserError as error:
                problem = f"Version {last.version} of {self.name!r} cannot become the champion."
                raise DoesNotLoad(f"{problem} {error}") from None
        if not state.exists:
            self._model.create()
        if acts := effects.has_effects(last):
            # Whoever may not edit the model stops here, before anything is recorded.
            self._model.set_tag(PENDING, str(len(history.events)))
        history.append(events, partial(self._model.set_tag, HISTORY))
        if acts:
            effects.apply(self._model, events, state)
            self._model.set_tag(PENDING, None)


def _challenger_in(state: Snapshot) -> int | None:
    number = state.aliases.get(CHALLENGER)
    # Those who may not delete the alias leave it on the champion.
    return None if number == state.aliases.get(CHAMPION) else number


def _only_baselines(history: History) -> bool:
    return all(event.kind == "baseline" for event in successions(history.events, None))
