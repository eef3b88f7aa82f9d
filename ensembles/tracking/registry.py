"""The registry of one model: who its champion is, and the only ways to change that."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from mlflow import MlflowClient

from ..errors import UserError
from ..report.text import command
from .approval import forcing, refuse_rolled_back, refuse_unearned
from .history import Event, History, Kind, displaced, former_champions, latest_test, successions
from .journal import Disputed, Journal
from .registered_model import CHALLENGER, CHAMPION, FINGERPRINT, RegisteredModel, Snapshot, Version
from .sources import Source, link_logged_model, registrable

__all__ = ["AttemptsMoved", "ChampionMoved", "Outdated", "Registry", "Version"]


class Outdated(Exception):
    """The registry changed during a challenge. Nothing was recorded: test again."""


class ChampionMoved(Outdated):
    """Another version became the champion."""


class AttemptsMoved(Outdated):
    """Other challenges of the same champion were recorded, which this one must allow for."""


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
        self._client, self._check = client, check
        self._model = RegisteredModel(client, name)
        self._journal = Journal(client, self._model, wait)

    def champion(self) -> Version | None:
        """Return the version in production, if there is one."""
        number = self._journal.read()[1]
        return None if number is None else self.version(number)

    def challenger(self) -> Version | None:
        """Return the version that waits in Staging, if there is one."""
        number = _challenger_in(self._journal.settled())
        return None if number is None else self.version(number)

    def previous(self) -> Version | None:
        """Return the champion before this one, which a rollback would restore, if there is one."""
        state, champion = self._journal.read()
        return next(self._former(self._journal.history(state), champion), None)

    def version(self, number: int) -> Version:
        """Return a version by its number, or raise UserError."""
        if not 0 < number < 2**31 or (entry := self._model.get(number)) is None:
            raise UserError(
                f"{self.name!r} has no version {number}. "
                f"{command('history', self.name)} shows its versions."
            )
        return self._model.to_version(entry)

    def history(self) -> list[Event]:
        """Return every recorded event, oldest first."""
        return self._journal.history(self._journal.settled()).events

    def displaced(self) -> list[tuple[Version, Event]]:
        """Return the versions that a person took out and has not restored, each with its event."""
        state, champion = self._journal.read()
        out = displaced(successions(self._journal.history(state).events, champion))
        entries = ((self._model.get(number), event) for number, event in out.items())
        return [(self._model.to_version(entry), event) for entry, event in entries if entry]

    def needs_baseline(self) -> bool:
        """Whether there is no champion, and never was one other than a baseline."""
        state, champion = self._journal.read()
        return champion is None and _only_baselines(self._journal.history(state))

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
        with self._journal.locked() as state:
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
        with self._journal.locked() as state:
            history = self._journal.history(state)
            if self._journal.champion_in(state) is not None or not _only_baselines(history):
                return False
            event = replace(event, kind="baseline", version=version.number, champion=None)
            self._commit(state, history, event)
            return True

    def restore(self) -> Event | None:
        """If the champion was deleted, bring back the latest former champion that loads.

        A baseline stays out, since it may be a mere constant, as does what a person took out.
        """
        if self._journal.read()[1] is not None:
            return None
        with self._journal.locked() as state:
            history = self._journal.history(state)
            changes = successions(history.events, None)
            lost = changes[-1].version if changes else None
            if (
                lost is None
                or self._journal.champion_in(state) is not None
                or self._model.get(lost)
            ):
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
        with self._journal.locked() as state:
            if (champion := self._journal.champion_in(state)) != against:
                raise ChampionMoved(f"The champion of {self.name!r} is now version {champion}.")
            history = self._journal.history(state)
            unseen = (
                e.kind == "challenge" and e.champion == against for e in history.events[seen:]
            )
            if (promote or event.passed) and any(unseen):
                raise AttemptsMoved(f"{self.name!r} was challenged by others meanwhile.")
            if promote and number is not None and number != against:
                refuse_rolled_back(self.name, number, history.events, against)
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
        with self._journal.locked(existing=True) as state:
            number = _challenger_in(state) if number is None else number
            if number is None:
                raise UserError(f"{self.name!r} has no challenger. Name one with --version.")
            self.version(number)
            try:
                if (champion := self._journal.champion_in(state)) == number:
                    raise UserError(f"Version {number} is already the champion of {self.name!r}.")
            except Disputed:
                if not force:
                    raise
                champion = state.aliases.get(CHAMPION, state.production)
            history = self._journal.history(state)
            if not force:
                refuse_unearned(self.name, number, history.events, champion, allow_new_inputs)
            test = latest_test(history.events, number)
            evidence = test.run_id, test.data, test.key, test.verdict
            kind: Kind = "override" if force else "promotion"
            event = Event(kind, number, champion, *evidence, reason, new_inputs=test.new_inputs)
            self._commit(state, history, event)
            return event

    def rollback(self, reason: str | None = None) -> Event:
        """Restore the latest former champion that was not itself rolled back or deleted."""
        with self._journal.locked(existing=True) as state:
            champion, history = self._journal.champion_in(state), self._journal.history(state)
            former = self._former(history, champion)
            if (version := next(former, None)) is None:
                advice = f"Choose a version with {forcing(self.name)}."
                raise UserError(f"{self.name!r} has no earlier champion. {advice}")
            event = Event("rollback", version.number, champion, reason=reason)
            try:
                self._commit(state, history, event)
            except DoesNotLoad as error:
                # Going further back unasked could put a far weaker model in production.
                if older := next(former, None):
                    advice = f"To go further back, run {forcing(self.name, older.number)}."
                    raise DoesNotLoad(f"{error} {advice}") from None
                raise
            return event

    def adopt(self, number: int | None, tags: dict[str, str], event: Event) -> Version:
        """Tag a version (by default the champion), and make it the champion if there is none."""
        with self._journal.locked(existing=True) as state:
            champion, history = self._journal.champion_in(state), self._journal.history(state)
            number = champion if number is None else number
            if number is None:
                raise UserError(f"{self.name!r} has no champion. Name a version with --version.")
            self._model.set_version_tags(self.version(number), dict(tags))
            event = replace(event, kind="adoption", version=number, champion=champion)
            self._commit(state, history, event)
            return self.version(number)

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

    def _commit(self, state: Snapshot, history: History, *events: Event) -> None:
        last = events[-1]
        if last.crowns and last.version is not None:
            try:
                self._check(self.version(last.version))
            except UserError as error:
                problem = f"Version {last.version} of {self.name!r} cannot become the champion."
                raise DoesNotLoad(f"{problem} {error}") from None
        self._journal.commit(state, history, events)


def _challenger_in(state: Snapshot) -> int | None:
    number = state.aliases.get(CHALLENGER)
    # Those who may not delete the alias leave it on the champion.
    return None if number == state.aliases.get(CHAMPION) else number


def _only_baselines(history: History) -> bool:
    return all(event.kind == "baseline" for event in successions(history.events, None))
