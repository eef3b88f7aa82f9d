"""Small tables and studies, and ways to drive the product, for all the tests."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

from ensembles.evaluation.choosing import checked_metric
from ensembles.evaluation.engine import Candidate, evaluate
from ensembles.evaluation.folds import draw_folds, draw_holdout
from ensembles.evaluation.pools import Compute
from ensembles.evaluation.runner import Runner
from ensembles.models.sample import Sample
from ensembles.studies.building import Builder
from ensembles.studies.schema import Portfolio

ROOT = Path(__file__).parent.parent
# A stump is the baseline, and linear learners beat it by far.
EASY_WIN = {
    "baseline": {"model": "decision_tree", "params": {"max_depth": 1}},
    "learners": {"ridge": "ridge", "knn": "knn"},
    "ensembles": {"mean": {"kind": "average", "members": ["ridge", "knn"], "weights": [4, 1]}},
}


def numbers(rows=300, seed=0, classes=0):
    """Five features with a linear signal, as a value or cut into named classes."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    y = X @ [2, -1.5, 1, 0.5, 0] + random.normal(size=rows)
    if classes:
        y = pd.qcut(y, classes, labels=["low", "mid", "top", "upper"][:classes]).astype(str)
    return X, y.rename("y")


def mixed(rows=300, seed=0):
    """A table as users have them: text, dates, booleans, gaps and awkward names."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size, (cm)": random.normal(10, 2, rows).round(2),
            "count[n]": random.integers(0, 9, rows),
            "цвет": random.choice(["red", "green", "blue"], rows),
            "zip": random.choice(["00501", "10001"], rows),
            "when": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 300, rows), "D"),
            "member": random.random(rows) < 0.5,
        }
    )
    signal = frame["size, (cm)"] + 4 * (frame["цвет"] == "red") + 3 * (frame["zip"] == "00501")
    frame["label"] = pd.qcut(signal + random.normal(size=rows), 3, ["01", "=2+2", "None"]).astype(
        str
    )
    frame.loc[::17, "size, (cm)"] = np.nan
    frame.loc[::19, "цвет"] = None
    return frame


def write_study(folder, frame=None, name="toy", **sections):
    """Writes a study and its table, and returns the study's path."""
    if frame is None:
        frame = pd.concat(numbers(), axis=1)
    frame.to_csv(folder / f"{name}.csv", index=False)
    data = {"file": f"{name}.csv", "target": frame.columns[-1], **sections.pop("data", {})}
    path = folder / f"{name}.yaml"
    path.write_text(
        yaml.safe_dump({"name": name, "data": data, **EASY_WIN, **sections}, sort_keys=False)
    )
    return path


def build(X, y, learners, ensembles=None, metric=None, **layout):
    """A sample and the study's candidates on it."""
    classify = y.dtype.kind != "f"
    sample = Sample.of(X, y, classify, **layout)
    portfolio = Portfolio.model_validate(
        {
            "learners": learners,
            "ensembles": ensembles or {"all": {"kind": "average", "members": [*learners]}},
        }
    )
    view = sample
    models = Builder(portfolio, list(X), sample, checked_metric(metric, sample), 5).models()
    return sample, {name: Candidate(model, view) for name, model in models.items()}


def evaluated(sample, candidates, runner=None, repeats=1, **options):
    folds = draw_folds(sample.layout, draw_holdout(sample.layout, 0.2), 5, repeats)
    return folds, evaluate(candidates, folds, runner or Runner(Compute(1)), **options)


def in_subprocess(*arguments, module="ensembles", check=True, **options):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def stages(client, name):
    versions = client.search_model_versions(f"name = '{name}'")
    return {int(version.version): version.current_stage for version in versions}


def aliases(client, name):
    return {
        alias: int(number) for alias, number in client.get_registered_model(name).aliases.items()
    }


class Spy(RegressorMixin, BaseEstimator):
    """A ridge that writes down each fit: the values of its first feature, and its weights."""

    def __init__(self, log="", pause=0.0):
        self.log = log
        self.pause = pause

    def fit(self, X, y, sample_weight=None):
        import time

        time.sleep(self.pause)
        weights = None if sample_weight is None else list(sample_weight)
        with Path(self.log).open("a") as file:
            file.write(
                json.dumps({"rows": np.asarray(X)[:, 0].tolist(), "weights": weights}) + "\n"
            )
        self.ridge_ = Ridge().fit(X, y, sample_weight)
        return self

    def predict(self, X):
        return self.ridge_.predict(X)


def spy(log, **params):
    return {"model": "tests.support.Spy", "params": {"log": str(log), **params}}


def spied(log):
    return json_lines(log.read_text()) if log.exists() else []
