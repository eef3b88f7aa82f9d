"""A lock shared by every process that uses one registry.

Creating a registered model is MLflow's one atomic claim, so the lock is a registered model that
exists only while it is held.
"""

import json
import os
import random
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from ..errors import UserError

SUFFIX = "__lock"
# Seconds without a heartbeat after which a holder that cannot be inspected counts as dead.
LEASE = 60.0
# Seconds to wait for one live holder.
PATIENCE = 600.0
_HOLDER, _HEARTBEAT = "holder", "heartbeat"
_TAKEN, _MISSING = "RESOURCE_ALREADY_EXISTS", "RESOURCE_DOES_NOT_EXIST"


class Lock:
    """Held inside one `with` block. `store` is MLflow's registry client."""

    def __init__(self, store: Any, name: str) -> None:
        self._store = store
        self._name = name + SUFFIX
        pid = os.getpid()
        self._me = json.dumps(
            {"id": uuid.uuid4().hex, "pid": pid, "born": _birth(pid), "host": _process_table()}
        )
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

    def _acquire(self) -> None:
        seen, since, pause = None, time.monotonic(), 0.02
        while not self._create():
            # Watching is a read, which does not compete with the holder's writes.
            while (tags := self._read()) is not None:
                if tags[_HOLDER] == self._me:  # The request was retried after a lost reply.
                    if self._renew():
                        return
                    continue
                if seen is None or tags[_HOLDER] != seen[_HOLDER]:
                    held_since = time.monotonic()
                if tags != seen:
                    seen, since = tags, time.monotonic()
                alive = _is_alive(json.loads(tags[_HOLDER]))
                if alive is None:
                    alive = time.monotonic() - since < LEASE
                if not alive and self._take_over(tags):
                    return
                if time.monotonic() - held_since > PATIENCE:
                    raise UserError(
                        f"The lock {self._name!r} is still held by {tags[_HOLDER]}. "
                        "Stop that process, or wait for it."
                    )
                time.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, 0.5)

    def _create(self) -> bool:
        self._renewed = _clocks()
        try:
            self._store.create_registered_model(
                self._name, {_HOLDER: self._me}, "A lock of ensembles, held for a moment."
            )
        except MlflowException as error:
            # MLflow reports the winner as missing if it has already let go.
            if error.error_code in (_TAKEN, _MISSING):
                return False
            raise
        return True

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
            if error.error_code == _MISSING:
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


def _process_table() -> str | None:
    """Equal for two processes only if each can look the other up in /proc."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        if Path("/proc/self").readlink().name != str(os.getpid()):
            return None
        namespace = Path("/proc/self/ns/pid").readlink()
    except OSError:
        return None
    return f"{socket.gethostname()} {boot} {namespace} {os.getuid()}"


def _birth(pid: int) -> str | None:
    """When a running process started, which tells it from a later one with the same number."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if state == b"Z" else fields[18].decode()


def _is_alive(holder: dict[str, Any]) -> bool | None:
    """None where this machine cannot tell."""
    if holder["host"] is None or holder["host"] != _process_table():
        return None
    return _birth(holder["pid"]) == holder["born"]
