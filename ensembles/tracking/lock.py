"""A lock shared by every process that uses one registry.

Creating a registered model is MLflow's one atomic claim, so the lock is a registered model that
exists only while it is held.
"""

import random
import threading
import time
import uuid
from contextlib import ExitStack, suppress

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ..errors import UserError
from .connection import is_missing, unless_denied, unless_missing
from .processes import condition, this_process

SUFFIX = "__lock"
# Seconds without a heartbeat after which a holder counts as dead.
LEASE = 60.0
# Seconds to wait for one live holder.
PATIENCE = 600.0
_HOLDER, _HEARTBEAT = "holder", "heartbeat"
# Unity Catalog also uses the shorter code.
_TAKEN = ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS")


class Busy(UserError):
    """Another process holds the lock, and this one will wait no longer."""


class Lock:
    """The lock of the registered model `name`, held inside one `with` block."""

    def __init__(self, client: MlflowClient, name: str, wait: bool = True) -> None:
        self._client, self._name, self._wait = client, name + SUFFIX, wait
        self._me = this_process()
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        # Another user's dead lock, which this user may not edit, and the guard held in its place.
        self._stand_in: tuple[dict[str, str], Lock] | None = None

    def __enter__(self) -> "Lock":
        self._acquire()
        if not self._stand_in:
            self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._stand_in:
            self._stand_in[1].__exit__()
            return
        self._released.set()
        self._heart.join()
        # A lock that was lost is its new holder's to remove.
        if self._held():
            # A user who could edit a dead holder's lock may still not delete it.
            with unless_denied():
                self._client.delete_registered_model(self._name)

    def check(self) -> None:
        """Raise if the lock has passed to another process, as it may after a long stall."""
        if not self._held():
            raise UserError(
                f"This process stalled and lost the lock {self._name!r}. Run the command again."
            )

    def is_abandoned(self) -> bool:
        """Whether a process of this machine died holding the lock."""
        tags = self._read()
        return tags is not None and condition(tags[_HOLDER]) == "dead"

    def _acquire(self) -> None:
        while not self._create() and not self._inherit():
            pass

    def _create(self) -> bool:
        for _ in range(10):
            self._renewed = _clocks()
            try:
                self._client.create_registered_model(
                    self._name, {_HOLDER: self._me}, "A lock of ensembles, held for a moment."
                )
                return True
            except MlflowException as error:
                if error.error_code in _TAKEN:
                    return False
                # MLflow reports the winner as missing if it has already let go.
                if not is_missing(error):
                    raise
                cause = error.message
        raise UserError(f"Cannot create {self._name!r} ({cause}). Check --name.")

    def _inherit(self) -> bool:
        """Watch the lock until it is released (False) or has passed to this process (True)."""
        seen: dict[str, str] = {}
        pause = 0.1
        while (tags := self._read()) is not None:
            holder, now = tags[_HOLDER], time.monotonic()
            if holder == self._me:  # The request to create it was retried after a lost reply.
                return True
            if holder != seen.get(_HOLDER):
                held_since = now
            state = condition(holder)
            if tags != seen or state == "paused":
                seen, silent_since = tags, now
            if (state == "dead" or now - silent_since > LEASE) and self._take_over(tags):
                return True
            if not self._wait or now - held_since > PATIENCE:
                raise Busy(
                    f"The lock {self._name!r} is still held by {holder}. "
                    "Stop that process, or wait for it."
                )
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 1)
        return False

    def _take_over(self, dead: dict[str, str]) -> bool:
        # MLflow cannot compare and swap, so rival heirs queue on a lock on this lock.
        with ExitStack() as stack:
            guard = stack.enter_context(Lock(self._client, self._name, self._wait))
            if self._read() != dead:
                return False
            guard.check()
            self._renewed = _clocks()
            with unless_denied():
                self._client.set_registered_model_tag(self._name, _HOLDER, self._me)
                return True
            # While the dead lock stays, nobody gets past it without the guard.
            self._stand_in = dead, guard
            stack.pop_all()
            return True

    def _read(self) -> dict[str, str] | None:
        # A read that overlaps the release can find the model and miss its tags.
        for _ in range(4):
            if (model := unless_missing(self._client.get_registered_model, self._name)) is None:
                return None
            if _HOLDER in model.tags:
                return dict(model.tags)
        raise UserError(f"The registered model {self._name!r} has the name of a lock. Rename it.")

    def _held(self) -> bool:
        if self._stand_in:
            dead, guard = self._stand_in
            return guard._held() and self._read() == dead
        age = max(now - then for now, then in zip(_clocks(), self._renewed, strict=True))
        return age < LEASE / 2 or self._renew()

    def _renew(self) -> bool:
        started = _clocks()
        if not self._is_mine():
            return False
        self._client.set_registered_model_tag(self._name, _HEARTBEAT, uuid.uuid4().hex)
        if not self._is_mine():
            return False
        self._renewed = started
        return True

    def _is_mine(self) -> bool:
        return (self._read() or {}).get(_HOLDER) == self._me

    def _beat(self) -> None:
        while not self._released.wait(LEASE / 10):
            with suppress(MlflowException):  # `check` reports an outage that outlasts the lease.
                self._renew()


def _clocks() -> tuple[float, float]:
    # The first stops while a machine sleeps, and the second can be set back.
    return time.monotonic(), time.time()
