"""How often the checks of new rows hold spoilt and clean batches, without a store."""

from collections import defaultdict

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor

from ensembles.models.prediction import Prediction
from ensembles.models.sample import Sample
from ensembles.models.table import Table
from ensembles.promotion.checks import check_rows
from ensembles.promotion.checks_gaps import FEWEST_ROWS
from ensembles.promotion.checks_profile import Profile

from . import lifetime_streams as streams

PERIODS, FIRST, MOST_SHUFFLED_ROWS = 24, 2, 9000
# How many clean batches come before the one in question, and how many after.
PLACES = {"alone": (0, 0), "followed": (0, 2), "last": (2, 0), "between": (1, 1)}


def measure(settings):
    for name in streams.COLUMNS:
        most_rows = None if name in streams.IN_TIME else MOST_SHUFFLED_ROWS
        stream = streams.load(settings.data, name, most_rows)
        held = defaultdict(list)
        for period, champion in champions(stream):
            for kind, _, findings in trials(stream, period, champion):
                held[kind].append(bool(findings))
        yield {"table": name} | {kind: f"{sum(one)}/{len(one)}" for kind, one in held.items()}


def sample_of(stream, frame):
    time = frame[stream.time] if stream.time else None
    return Sample.of(frame[stream.features], frame[stream.target], stream.classify, time=time)


class Champion:
    """A quick model of some rows, with its profile."""

    def __init__(self, sample):
        tests, predictions = [], []
        for train, test in sample.layout.folds(3):
            self._fit(sample.take(train))
            tests.append(test)
            predictions.append(self.predict(sample.table.take(test).raw()))
        self._fit(sample)
        out_of_fold = np.concatenate(tests), Prediction.joined(predictions)
        self.profile = Profile.of(sample, self.predict, out_of_fold)

    def _fit(self, sample):
        kind = LGBMRegressor if sample.classes is None else LGBMClassifier
        self.columns = sample.table.columns
        self.model = kind(n_estimators=40, learning_rate=0.15, num_leaves=15, n_jobs=1, verbose=-1)
        self.model.fit(sample.table.values(), sample.y)

    def predict(self, X):
        output = self.model.booster_.predict(Table(X, self.columns).values(), num_threads=1)
        binary = isinstance(self.model, LGBMClassifier) and output.ndim == 1
        return Prediction.of(np.column_stack([1 - output, output]) if binary else output)


def champions(stream):
    edges, whole = stream.periods(PERIODS), sample_of(stream, stream.frame)
    for period in range(FIRST, PERIODS - 2):
        yield period, Champion(whole.take(np.arange(edges[period])))


def trials(stream, period, champion):
    """Clean batches, and each fault in the place whose turn it is."""
    edges = stream.periods(PERIODS)
    cases = [("clean", None, "alone"), ("clean, three", None, "followed")]
    cases.append(("clean, after a break", None, "last"))
    for turn, (kind, fault) in enumerate(streams.faults(stream).items(), period):
        cases.append((kind, fault, list(PLACES)[turn % len(PLACES)]))
    for kind, fault, place in cases:
        before, after = PLACES[place]
        batch = period + before
        frame = stream.frame.iloc[: edges[batch + 1 + after]]
        if fault:
            frame = streams.spoilt(frame, edges[batch], edges[batch + 1], *fault)
        # The seen rows are the same every time, so only a clean table has all of them checked.
        frame = frame.iloc[edges[period] - FEWEST_ROWS if fault else 0 :]
        if place == "last" and not fault:
            frame = frame.loc[edges[batch] :]
        seen = frame.index.to_numpy() < edges[period]
        times = frame[stream.time] if stream.time else None
        sample = sample_of(stream, frame)
        findings = check_rows(
            champion.profile, sample, champion.predict, seen, target=stream.target, times=times
        )
        yield kind, place, [one for one in findings if not fault or one.columns == [fault[0]]]
