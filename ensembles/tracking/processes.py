"""Naming a process, so that another on the same machine can tell whether it has died."""

import json
import os
import socket
import uuid
from pathlib import Path
from typing import Literal


def this_process() -> str:
    """Return a text that names this process to `condition`. No two calls give the same one."""
    pid, host = os.getpid(), _process_table()
    born = _status(pid)[1] if host else None
    return json.dumps({"id": uuid.uuid4().hex, "pid": pid, "born": born, "host": host})


def condition(process: str) -> Literal["dead", "paused"] | None:
    """Say whether a process is dead or paused. None if it runs, or this machine cannot tell."""
    named = json.loads(process)
    if named["host"] is None or named["host"] != _process_table():
        return None
    state, born = _status(named["pid"])
    if state in "ZX" or born != named["born"]:
        return "dead"
    return "paused" if state in "Tt" else None


def _process_table() -> str | None:
    """Return a text that is equal for two processes only if each can find the other in /proc."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        if Path("/proc/self").readlink().name != str(os.getpid()):
            return None
        namespace = Path("/proc/self/ns/pid").readlink()
    except OSError:
        return None
    return f"{socket.gethostname()} {boot} {namespace} {os.getuid()}"


def _status(pid: int) -> tuple[str, str]:
    """Return a process's state and start time, which tells it from a later one with its number."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return "X", ""
    return state.decode(), fields[18].decode()
