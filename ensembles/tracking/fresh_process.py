"""Calling a logged model in a new process, where no setting or import of this one can help it."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

_PROGRAM = """
import pathlib, pickle, sys, mlflow.pyfunc
rows = pathlib.Path("rows.pkl")
model = mlflow.pyfunc.load_model(sys.argv[1], suppress_warnings=True)
rows.write_bytes(pickle.dumps(model.predict(pickle.loads(rows.read_bytes()))))
"""
PATIENCE_SECONDS = 600


def answer_afresh(folder: Path, rows: Any) -> Any:
    """What the model in `folder` answers. Raises RuntimeError with the cause if it fails."""
    with tempfile.TemporaryDirectory(prefix="ensembles-") as scratch:
        file = Path(scratch, "rows.pkl")
        file.write_bytes(pickle.dumps(rows))
        done = subprocess.run(
            [sys.executable, "-W", "ignore", "-c", _PROGRAM, str(folder.resolve())],
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
        )
        if done.returncode:
            # A traceback's lines are indented, and the error's own come after them.
            last = done.stderr.rpartition("\n  ")[2].partition("\n")[2]
            raise RuntimeError(last.strip() or f"exit status {done.returncode}")
        return pickle.loads(file.read_bytes())
