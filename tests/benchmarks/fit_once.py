"""The squat studies, cold and repeated, against the same models and folds in plain scikit-learn."""

import time
import warnings

import numpy as np
from joblib import cpu_count
from sklearn.model_selection import cross_val_score

from ensembles.workflow.options import Options, make_plans
from ensembles.workflow.prepare import prepare
from tests.support import ROOT

from . import plain_studies
from .commands import cold_start

STUDIES = {
    "weakest-link": (plain_studies.weakest_link, "f1_weighted"),
    "aimo-score": (plain_studies.aimo_score, "neg_mean_squared_error"),
}


def measure(settings):
    with cold_start() as timed:
        seconds, results = timed("mlflow", "run", ROOT, "--env-manager", "local", "-P", "json=true")
        yield {"demo_s": seconds, "outcomes": [result["verdict"]["outcome"] for result in results]}
    data = settings.data / "aimo"
    for name, (models, scoring) in STUDIES.items():
        with cold_start() as timed:
            command = "ensembles", "run", "--study", name, "--data", data, "--json"
            cold, (result,) = timed(*command)
            again, _ = timed(*command)
        _, problem = prepare(make_plans(Options(study=name, data=str(data)))[0])
        X, y, folds = problem.sample.table.values(), problem.sample.y, problem.folds
        splits = [(folds.train, folds.holdout), *folds.splits]
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            scores = {
                model: cross_val_score(
                    estimator, X, y, cv=splits, scoring=scoring, n_jobs=-1, error_score="raise"
                )
                for model, estimator in models().items()
            }
        plain = time.perf_counter() - start
        ours = {entry["name"]: entry for entry in result["leaderboard"]}
        yield {
            "study": name,
            "plain_s": plain,
            "cold_s": cold,
            "again_s": again,
            "speedup": plain / cold,
            "speedup_again": plain / again,
            "overhead": cold / (result["fits"]["seconds"] / cpu_count()),
            "fits": result["fits"],
            "cv_means": {
                m: [np.mean(ours[m]["fold_scores"]), abs(s[1:].mean())] for m, s in scores.items()
            },
            "holdouts": {model: entry["holdout"] for model, entry in ours.items()},
            "verdict": result["verdict"],
        }
