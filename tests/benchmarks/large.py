"""A million rows of 50 columns, from file to verdict, against AutoGluon given the same time."""

import os
import threading
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
from pyarrow import Table, csv

from ensembles.evaluation.folds import draw_holdout
from ensembles.models.splits import Layout

from . import peers
from .commands import cold_start


def table(rows):
    """Steps, waves, interactions, categories and noise; about half of the columns are useless."""
    random = np.random.default_rng(0)
    effects, slopes = random.normal(size=(5, 12)), random.normal(size=10)
    X, kinds = random.normal(size=(rows, 45)).round(4), random.integers(0, 12, (rows, 5))
    y = (
        X[:, :10] @ slopes / 2
        + 2 * np.sin(2 * X[:, 10]) * X[:, 11]
        + 3 * (X[:, 12:15] > 0.3).all(axis=1)
    )
    y += (
        np.abs(X[:, 15:19]).max(axis=1)
        + effects[0, kinds[:, 0]] * X[:, 19]
        + effects[1, kinds[:, 1]]
    )
    frame = pd.DataFrame(X).add_prefix("x")
    for number in range(5):
        frame[f"kind{number}"] = pd.Series(list("abcdefghijkl")).take(kinds[:, number]).array
    return frame.assign(y=(y + random.normal(size=rows)).round(4))


class PeakMemory(threading.Thread):
    """The peak of all child processes together, counting shared pages once (Linux)."""

    def __init__(self):
        super().__init__(daemon=True)
        self.bytes, self.done = 0, threading.Event()

    def run(self):
        while not self.done.wait(1):
            with suppress(psutil.Error):
                children = psutil.Process(os.getpid()).children(recursive=True)
                self.bytes = max(
                    self.bytes, sum(child.memory_full_info().pss for child in children)
                )


def measure(settings):
    for rows in (100_000, 1_000_000):
        frame, memory = table(rows), PeakMemory()
        with cold_start() as timed:
            csv.write_csv(Table.from_pandas(frame), timed.folder / "large.csv")
            memory.start()
            seconds, (result,) = timed(
                "ensembles", "run", "--data", "large.csv", "--target", "y", "--json"
            )
            memory.done.set()
        errors = {entry["name"]: entry["holdout"]["rmse"] for entry in result["leaderboard"]}
        row = {
            "rows": rows,
            "seconds": seconds,
            "gigabytes": memory.bytes / 1e9,
            "fits": result["fits"],
        }
        row |= {
            "outcome": result["verdict"]["outcome"],
            "error": errors[result["verdict"]["challenger"]],
            "errors": errors,
        }
        if settings.autogluon and rows == 1_000_000:
            train, test = (frame.iloc[part] for part in draw_holdout(Layout(rows), 0.2))
            fit = peers.sides(settings, {"presets": "medium", "time_limit": seconds})["autogluon"]
            output, times = fit(train, test, "y", "regression", "rmse", labels=True)
            row["autogluon"] = {"error": peers.error(output, train, test, "y"), **times}
        yield row
