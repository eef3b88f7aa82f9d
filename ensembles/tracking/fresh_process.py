"""Calling a logged model in a new process, where no setting or import of this one can help it."""

import json
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

# It imports first, and then waits to be told where the model and the rows are.
_PROGRAM = """
import gc, json, pathlib, pickle, sys
gc.disable()
import mlflow.pyfunc, mlflow.sklearn, pandas, sklearn.base
gc.freeze(), gc.enable()
folder, rows = map(pathlib.Path, json.loads(sys.stdin.readline()))
model = mlflow.pyfunc.load_model(str(folder), suppress_warnings=True)
rows.write_bytes(pickle.dumps(model.predict(pickle.loads(rows.read_bytes()))))
"""
PATIENCE_SECONDS = 600
_waiting: ContextVar[subprocess.Popen[str] | None] = ContextVar("waiting", default=None)


@contextmanager
def fresh_process() -> Iterator[subprocess.Popen[str]]:
    """Start the process for one `answer_afresh`, so that it imports while the block works.

    One that an enclosing block has started serves, if it is still unused.
    """
    if (unused := _waiting.get()) and unused.poll() is None:
        yield unused
        return
    with tempfile.TemporaryDirectory(prefix="ensembles-") as empty:
        process = subprocess.Popen(
            [sys.executable, "-W", "ignore", "-c", _PROGRAM],
            cwd=empty,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        token = _waiting.set(process)
        with process:
            try:
                yield process
            finally:
                _waiting.reset(token)
                process.kill()


def answer_afresh(folder: Path, rows: Any) -> Any:
    """What the model in `folder` answers. Raises RuntimeError with the cause if it fails."""
    with ExitStack() as stack:
        process = stack.enter_context(fresh_process())
        file = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ensembles-")), "rows")
        file.write_bytes(pickle.dumps(rows))
        request = json.dumps([str(folder.resolve()), str(file)])
        _, errors = process.communicate(f"{request}\n", PATIENCE_SECONDS)
        if process.returncode:
            # A traceback's lines are indented, and the error's own come after them.
            last = errors.rpartition("\n  ")[2].partition("\n")[2]
            raise RuntimeError(last.strip() or f"exit status {process.returncode}")
        return pickle.loads(file.read_bytes())
