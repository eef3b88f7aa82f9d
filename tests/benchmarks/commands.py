"""Timing the installed command in a store and a cache of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def cold_start():
    """Yields `timed(*words)`, which runs a module and returns its seconds and its JSON lines."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")}
        environment |= {
            "ENSEMBLES_CACHE_DIR": f"{folder}/cache",
            "MLFLOW_DISABLE_TELEMETRY": "true",
        }
        environment["PATH"] = os.pathsep.join(
            [str(Path(sys.executable).parent), environment["PATH"]]
        )

        def timed(*words, fails=False):
            start = time.perf_counter()
            command = [sys.executable, "-m", *map(str, words)]
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True
            )
            seconds = time.perf_counter() - start
            if bool(done.returncode) != fails:
                raise RuntimeError(done.stderr)
            lines = done.stdout.splitlines() if {"--json", "json=true"} & set(command) else []
            return seconds, [json.loads(line) for line in lines]

        timed.folder, timed.environment = Path(folder), environment
        yield timed
