"""`AutoEnsemble*` against AutoGluon `best` on all the squat rows, over five shuffled folds."""

import numpy as np
from sklearn.metrics import f1_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold

from ensembles.data.dataset import load
from ensembles.studies.files import BUILT_IN, read_study

from . import peers

TASKS = {
    "aimo-score": ("regression", "r2", KFold, r2_score),
    "weakest-link": (
        "multiclass",
        "f1_weighted",
        StratifiedKFold,
        lambda actual, predicted: f1_score(actual, predicted, average="weighted"),
    ),
}


def measure(settings):
    for name, (task, metric, splitter, score) in TASKS.items():
        dataset = load(read_study(BUILT_IN[name]).data, settings.data / "aimo")
        frame, target = dataset.frame[[*dataset.features, dataset.target]], dataset.target
        splits = list(splitter(5, shuffle=True, random_state=7).split(frame, frame[target]))
        row = {"study": name, "metric": metric}
        for side, fit in peers.sides(settings, peers.PRESETS["best"]).items():
            scores, seconds = [], []
            for train, test in splits[: settings.peer_folds if side == "autogluon" else None]:
                train, test = frame.iloc[train], frame.iloc[test]
                output, times = fit(train, test, target, task, metric, labels=True)
                scores.append(score(test[target], output))
                seconds.append(times["fit_s"])
            row[side] = {"score": np.mean(scores), "folds": scores, "fit_s": np.mean(seconds)}
        yield row
