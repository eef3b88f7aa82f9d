"""Reading and changing a registered model so that no race or kill leaves a change half done.

A change takes the lock, marks the model as pending, records its events, carries them out and
removes the mark. Recording is the point of no return: whoever finds a mark finishes what was
recorded, and drops the rest.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from mlflow import MlflowClient

from ..errors import UserError
from . import effects
from .approval import forcing
from .connection import unless_denied
from .history import Event, History
from .lock import Busy
from .registered_model import CHAMPION, RegisteredModel, Snapshot

HISTORY, PENDING = "ensembles.history", "ensembles.pending"


class Disputed(UserError):
    """Aliases and stages name no single champion."""


class Journal:
    """The settled state of one registered model. With `wait` off, a read waits for no change."""

    def __init__(self, client: MlflowClient, model: RegisteredModel, wait: bool) -> None:
        self._client, self._model, self._name, self._wait = client, model, model.name, wait

    def champion_in(self, state: Snapshot) -> int | None:
        """Return the champion's number in this state, or raise Disputed."""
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
        advice = f"Choose with {forcing(self._name)}."
        raise Disputed(f"{self._name!r} has {problem} in Production. {advice}")

    def history(self, state: Snapshot) -> History:
        """Read the history that this state points at."""
        return History(self._client, self._name, state.tags.get(HISTORY))

    def read(self) -> tuple[Snapshot, int | None]:
        """Return the model's state and its champion's number."""
        with suppress(Disputed):  # A read that overlaps a promotion can see half of it.
            return (state := self.settled()), self.champion_in(state)
        return (state := self.settled()), self.champion_in(state)

    def settled(self) -> Snapshot:
        """Return the model's state, after finishing an interrupted change if this user can."""
        state = self._model.snapshot()
        with unless_denied(), suppress(Busy):
            if PENDING in state.tags or self._model.has_abandoned_lock():
                with self.locked(wait=self._wait) as settled:
                    return settled
        return state

    @contextmanager
    def locked(self, *, existing: bool = False, wait: bool = True) -> Iterator[Snapshot]:
        """Hold the lock, finish any interrupted change, and yield the model's state."""
        with self._model.lock(wait):
            state = self._model.snapshot()
            if existing and not state.exists:
                raise UserError(f"There is no registered model {self._name!r}. Check --name.")
            if PENDING in state.tags:
                if recorded := self.history(state).events[int(state.tags[PENDING]) :]:
                    effects.apply(self._model, recorded, state)
                self._model.set_tag(PENDING, None)
                state = self._model.snapshot()
            yield state

    def commit(self, state: Snapshot, history: History, events: Sequence[Event]) -> None:
        """Record the events and carry them out. Call it inside `locked`."""
        if not state.exists:
            self._model.create()
        if acts := effects.has_effects(events[-1]):
            # Whoever may not edit the model stops here, before anything is recorded.
            self._model.set_tag(PENDING, str(len(history.events)))
        history.append(events, partial(self._model.set_tag, HISTORY))
        if acts:
            effects.apply(self._model, events, state)
            self._model.set_tag(PENDING, None)
