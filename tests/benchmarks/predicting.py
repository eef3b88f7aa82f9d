"""`predict`: its peak memory as a file grows longer, and its time as a file grows wider."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
from pyarrow import Table, csv

from tests.support import write_study

from .commands import cold_start

BLOCK = 100_000


def table(rows, numbers, seed=0):
    """Floats, then a date and two columns of categories, then the target."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, numbers)).round(4)).add_prefix("x")
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, rows), "D")
    others = {
        "day": days.date,
        "colour": random.choice(["red", "green", "blue"], rows),
        "zip": random.choice(["00501", "10001", "02134"], rows),
        "y": frame["x0"] + frame["x1"] ** 2 + random.normal(size=rows),
    }
    return pd.concat([frame, pd.DataFrame(others)], axis=1)


def train(timed, frame, model):
    study = write_study(timed.folder, frame, baseline=model, folds=2, repeats=1)
    timed("ensembles", "baseline", "--study", study, "--jobs", 1)


def predict(timed, file):
    """The command's processor seconds and peak memory (Linux)."""
    command = [sys.executable, "-m", "ensembles", "predict", "--name", "toy", "--data", file]
    child = subprocess.Popen(
        command, cwd=timed.folder, env=timed.environment, stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return {"cpu_s": used.ru_utime + used.ru_stime, "gigabytes": used.ru_maxrss * 1024 / 1e9}


def longer(lengths):
    with cold_start() as timed:
        train(timed, table(2000, 10), {"model": "lightgbm", "params": {"n_estimators": 30}})
        for rows in lengths:
            blocks = (Table.from_pandas(table(BLOCK, 10, n)) for n in range(rows // BLOCK))
            schema = Table.from_pandas(table(1, 10)).schema
            with csv.CSVWriter(timed.folder / "rows.csv", schema) as file:
                for block in blocks:
                    file.write(block)
            yield {"rows": rows, "columns": 14, **predict(timed, "rows.csv")}


def wider(widths):
    for columns in widths:
        with cold_start() as timed:
            train(timed, table(100, columns - 4), "ridge")
            yield {"rows": 100, "columns": columns, **predict(timed, "toy.csv")}


def measure(settings):
    yield from longer([1_000_000, 10_000_000])
    yield from wider([10, 500, 5000])
