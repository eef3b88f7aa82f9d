"""Times every verb and feature, on a small and a large input. Takes about four minutes.

Verbs run a study of quick learners, so that what is timed is everything but the fitting.
"""

import signal
import sqlite3
import sys
from contextlib import closing, contextmanager

import numpy as np
import requests
import yaml

from tests.servers import answers, free_port, service
from tests.support import mixed

from .commands import cold_start
from .stopwatch import median_seconds
from .verdicts import run_over_fit

SIZES = 1000, 50_000
QUICK = {
    "learners": {
        "stump": {"model": "decision_tree", "params": {"max_depth": 1}},
        "linear": {"model": "ridge", "challenger": True},
    },
    "baseline": "stump",
}
COSTS = {"metric": "cost", "costs": {"yes": {"no": 10}, "no": {"yes": 1}}}
WORDS = np.array(["late", "broken", "refund", "quick", "lovely", "box", "the", "was", "order"])
# In order, on one store: the model `v` predicts a value, and `c` a class.
COMMANDS = {
    "init": "init --data old.csv.gz --target value",
    "run": "run --study v.yaml --data old.csv.gz",
    "run_dry": "run --study v.yaml --data all.jsonl --dry-run",
    "evaluate": "evaluate --name v --data new.csv",
    "run_held_refresh": "run --study v.yaml --data parts --no-promote",
    "promote": "promote --name v",
    "rollback": "rollback --name v",
    "history": "history --name v",
    "predict_interval": "predict --name v --data new.csv --interval 0.9",
    "train_own_metric": "train --study v.yaml --data old.csv.gz --metric own.closeness",
    "challenge": "challenge --name v --allow-new-inputs",
    "run_query_text_costs": "run --study c.yaml --data sqlite:///t.db --positive yes",
    "predict_threshold": "predict --name c --data reviews.csv --threshold 0.3 --out c.csv",
}


def measure(settings):
    with cold_start() as timed:
        yield {
            "help_s": median_seconds(lambda: timed("ensembles", "--help"), 3),
            "option_error_s": median_seconds(
                lambda: timed("ensembles", "run", "--folds", "x", fails=True), 3
            ),
        }
    for rows in SIZES:
        with cold_start() as timed:
            frame = _write_inputs(timed.folder, rows)
            seconds = {
                f"{name}_s": timed("ensembles", *words.split())[0]
                for name, words in COMMANDS.items()
            }
            automatic = "ensembles", "run", "--data=old.csv.gz", "--target=value", "--name=a"
            seconds["run_effort_fast_s"] = timed(*automatic, "--effort", "fast")[0]
            yield {"rows": rows, **seconds}
            if rows == max(SIZES):
                yield {"time_limit_s": 10, "took_s": timed(*automatic, "--time-limit", 10)[0]}
                with _served(timed, "a") as seconds_for:
                    yield {
                        "served_row_ms": 1000 * seconds_for(frame[:1]),
                        f"served_{rows}_rows_s": seconds_for(frame),
                    }
    for layout in (None, "time", "group"):
        yield {"by": layout, **run_over_fit(_table(4000), "value", "regression", layout)}


def _table(rows):
    frame = mixed(rows)
    steps = frame.pop("label").map({"01": 0, "=2+2": 1, "None": 2})
    return frame.assign(value=steps + np.random.default_rng(1).normal(0, 0.5, rows))


def _write_inputs(folder, rows):
    """Writes the tables, studies and metric that COMMANDS name, and returns the features."""
    frame, old = _table(rows), rows * 3 // 4
    frame[:old].to_csv(folder / "old.csv.gz", index=False)
    frame[old:].to_csv(folder / "new.csv", index=False)
    frame.to_json(folder / "all.jsonl", orient="records", lines=True, date_format="iso")
    (folder / "parts").mkdir()
    for number, part in enumerate([frame[:old], frame[old:]]):
        part.to_parquet(folder / "parts" / f"{number}.parquet", index=False)
    features = frame.drop(columns="value")
    reviews = features.assign(
        review=[" ".join(words) for words in np.random.default_rng(2).choice(WORDS, (rows, 15))],
        fraud=np.where(frame["value"] > 2, "yes", "no"),
    )
    reviews.to_csv(folder / "reviews.csv", index=False)
    with closing(sqlite3.connect(folder / "t.db")) as database:
        reviews.to_sql("orders", database, index=False)
    (folder / "own.py").write_text("def closeness(a, b):\n    return -abs(a - b).mean()\n")
    query = {"target": "fraud", "query": "select * from orders"}
    logistic = {"learners": {"linear": {"model": "logistic", "challenger": True}}}
    for study in (
        {"name": "v", "data": {"target": "value"}, **QUICK},
        {"name": "c", "data": query, **logistic, **COSTS},
    ):
        (folder / f"{study['name']}.yaml").write_text(yaml.safe_dump(study))
    return features


@contextmanager
def _served(timed, name):
    """Serves a champion on loopback, and yields a function that times a request for some rows."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    serve = f"-m mlflow models serve -m models:/{name}@champion -p {port} --env-manager local"

    def seconds_for(rows):
        body, headers = rows.to_csv(index=False).encode(), {"Content-Type": "text/csv"}
        return median_seconds(
            lambda: requests.post(f"{url}/invocations", body, headers=headers).raise_for_status(), 5
        )

    command, log = [sys.executable, *serve.split()], timed.folder / "log"
    options = {"cwd": timed.folder, "env": timed.environment}
    with service(command, log, answers(f"{url}/ping"), signal.SIGKILL, **options):
        yield seconds_for
