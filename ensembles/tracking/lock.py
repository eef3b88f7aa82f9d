"""A lock shared by every process that uses one registry.

Creating a registered model is MLflow's one atomic claim, so the lock is a registered model that
exists only while it is held.
"""

import random
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

from mlflow.exceptions import MlflowException

from ..errors import UserError
from .processes import condition, this_process

SUFFIX = "__lock"
# Seconds without a heartbeat after which a holder counts as dead.
LEASE = 60.0
# Seconds to wait for one live holder.
PATIENCE = 600.0
_HOLDER, _HEARTBEAT = "holder", "heartbeat"
# Unity Catalog also uses the shorter codes.
_TAKEN = ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS")
MISSING = ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")


class Lock:
    """Held inside one `with` block. `store` is MLflow's registry client."""

    def __init__(self, store: Any, name: str) -> None:
        self._store = store
        self._name = name + SUFFIX
        self._me = this_process()
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> "Lock":
        self._acquire()
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._heart.join()
        # A lock that was lost is its new holder's to remove.
        if self._held():
            self._store.delete_registered_model(self._name)

    def check(self) -> None:
        """Call before each write: a holder that stalled past its lease may have been replaced."""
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
                self._store.create_registered_model(
                    self._name, {_HOLDER: self._me}, "A lock of ensembles, held for a moment."
                )
                return True
            except MlflowException as error:
                if error.error_code in _TAKEN:
                    return False
                # MLflow reports the winner as missing if it has already let go.
                if error.error_code not in MISSING:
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
            if now - held_since > PATIENCE:
                raise UserError(
                    f"The lock {self._name!r} is still held by {holder}. "
                    "Stop that process, or wait for it."
                )
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 1)
        return False

    def _take_over(self, dead: dict[str, str]) -> bool:
        # MLflow cannot compare and swap, so rival heirs queue on a lock on this lock.
        with Lock(self._store, self._name) as guard:
            if self._read() != dead:
                return False
            guard.check()
            self._renewed = _clocks()
            self._store.set_registered_model_tag(self._name, _HOLDER, self._me)
            return True

    def _read(self) -> dict[str, str] | None:
        try:
            tags = self._store.get_registered_model(self._name).tags
            # A read that overlaps the release can find the model and miss its tags.
            for _ in range(3):
                if _HOLDER in tags:
                    return tags
                tags = self._store.get_registered_model(self._name).tags
        except MlflowException as error:
            if error.error_code in MISSING:
                return None
            raise
        raise UserError(f"The registered model {self._name!r} has the name of a lock. Rename it.")

    def _held(self) -> bool:
        age = max(now - then for now, then in zip(_clocks(), self._renewed, strict=True))
        return age < LEASE / 2 or self._renew()

    def _renew(self) -> bool:
        started = _clocks()
        if not self._is_mine():
            return False
        self._store.set_registered_model_tag(self._name, _HEARTBEAT, uuid.uuid4().hex)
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
