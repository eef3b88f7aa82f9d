"""A model's life under `ensembles run` on a growing table, against refitting it every period.

The commands run in this process, through the command line's own entry point.
"""

import io
import json
import os
import tempfile
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from unittest import mock

import mlflow
import numpy as np
import pandas as pd
import yaml
from sklearn.base import clone
from sklearn.metrics import log_loss, root_mean_squared_error

from ensembles import AutoEnsembleRegressor
from ensembles.cli import main

from . import lifetime_streams as streams

PERIODS, FIRST, MOST_ROWS = 12, 2, 9000
QUICK = {"model": "lightgbm", "params": {"n_estimators": 60, "num_leaves": 15}, "challenger": True}


def measure(settings):
    with store():
        for name in streams.IN_TIME:
            yield year(streams.load(settings.data, name, MOST_ROWS))
        yield year(replace(streams.load(settings.data, "hour", 3476), name="auto"), automatic=True)
        yield without_drift(streams.load(settings.data, "california_housing"))


@contextmanager
def store():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        places = {
            "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
            "ENSEMBLES_CACHE_DIR": f"{folder}/cache",
            "MLFLOW_DISABLE_TELEMETRY": "true",
        }
        with mock.patch.dict(os.environ, places):
            yield


def command(*words):
    out, errors = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(out), redirect_stderr(errors):
            main([*map(str, words), "--json"])
    except SystemExit as stop:
        if stop.code:
            raise RuntimeError(errors.getvalue()) from None
    return json.loads(out.getvalue())


def run(stream, frame, automatic=False, *options):
    """The verdict of `ensembles run` on these rows."""
    frame.to_csv("table.csv", index=False)
    data = {"file": "table.csv", "target": stream.target, "time": stream.time}
    study = {"name": stream.name, "data": data} | ({} if automatic else {"learners": {"q": QUICK}})
    Path("study.yaml").write_text(yaml.safe_dump(study))
    effort = ["--effort", "fast"] if automatic else []
    return command("run", "--study", "study.yaml", "--jobs", 1, *effort, *options)["verdict"]


def champion(stream):
    return mlflow.pyfunc.load_model(f"models:/{stream.name}@champion").get_raw_model()


def error(stream, model, frame, columns):
    X, y = frame[columns], frame[stream.target]
    if stream.classify:
        return log_loss(y, model.predict_proba(X), labels=model.classes_)
    return root_mean_squared_error(y, model.predict(X))


def refitted(stream, served, frame, automatic):
    """What always refitting gives, and its columns: the same recipe, or today's automatic one."""
    if automatic:
        model = AutoEnsembleRegressor(effort="fast", n_jobs=1)
        columns = [name for name in frame if name != stream.target and frame[name].nunique() > 1]
    else:
        model = clone(served.model)
        columns = [name for name in frame if name in (*served.inputs.columns, *stream.features)]
    time = frame[stream.time] if stream.time else None
    return model.fit(frame[columns], frame[stream.target], time=time), columns


def year(stream, automatic=False):
    """Each period: run, score the champion on the next period, and try that period spoilt."""
    edges, frame = stream.periods(PERIODS), stream.frame
    faults = [] if automatic else list(streams.faults(stream).items())
    ours, theirs, verdicts, advice, missed = [], [], [], [], []
    for period in range(FIRST, PERIODS):
        past, coming = frame[: edges[period]], frame[edges[period] : edges[period + 1]]
        verdict = run(stream, past, automatic)
        verdicts.append(verdict["headline"])
        if period == FIRST and not verdict["promoted_version"]:
            command("promote", "--name", stream.name, "--force", "--reason", "the first model")
        served = champion(stream)
        ours.append(error(stream, served, coming, list(served.inputs.columns)))
        model, columns = refitted(stream, served, past, automatic)
        theirs.append(error(stream, model, coming, columns))

        coming.to_csv("later.csv", index=False)
        advice.append(command("evaluate", "--name", stream.name, "--data", "later.csv")["action"])
        for kind, fault in faults[period - FIRST :: PERIODS - FIRST]:
            grown = frame[: edges[period + 1]]
            spoilt = streams.spoilt(grown, edges[period], len(grown), *fault)
            # A dry run, so that a fault which slips through does not alter the clean history.
            missed += [kind] * ("--accept" not in run(stream, spoilt, False, "--dry-run")["reason"])
    return {
        "table": stream.name,
        "error_over_refitting": np.mean(ours) / np.mean(theirs),
        "worst_period": np.max(np.divide(ours, theirs)),
        "verdicts": pd.Series(verdicts).value_counts().to_dict(),
        "advice": pd.Series(advice).value_counts().to_dict(),
        "spoilt_batches": len(faults),
        "not_held": missed,
    }


def without_drift(stream, refreshes=24, first=1000, step=100):
    """Refreshes on shuffled rows, with each champion scored on the rows that none will see."""
    rest, errors, promoted = stream.frame[first + refreshes * step :], [], 0
    for number in range(refreshes + 1):
        verdict = run(stream, stream.frame[: first + number * step])
        promoted += bool(number and verdict["promoted_version"])
        errors.append(error(stream, champion(stream), rest, stream.features))
    return {
        "table": f"{stream.name}, shuffled",
        "refreshes": f"{promoted}/{refreshes}",
        "last_over_first": errors[-1] / errors[0],
        "worst_over_first": max(errors) / errors[0],
    }
