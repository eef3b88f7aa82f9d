"""Challenges on samples of large real tables, where the remaining rows tell which model is better.

Six quick models meet in all thirty ordered pairs. Several are nearly equal, which is the hard case.
A sample larger than its table is drawn with replacement, and the whole table tells the truth.
"""

from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

from ensembles.evaluation.folds import draw_holdout
from ensembles.models.splits import Layout

from .calibration_rules import trials_on

TARGETS = {
    "pool/california_housing.parquet": "MedHouseVal",
    "pool/cran_check_times.parquet": "check_time",
    "tables/diamonds.csv": "price",
    "pool/card_default.parquet": "default",
    "pool/crash_deaths.parquet": "dead",
    "pool/nebraska_rain.parquet": "rain",
}
MOST_ROWS = 25_000
BOOSTING = {"learning_rate": 0.2, "feature_fraction": 0.6, "max_bin": 31, "verbose": -1}
PAIRS = [(ours, theirs) for ours in range(6) for theirs in range(6) if ours != theirs]


@dataclass(frozen=True)
class RealTable:
    """Features as centred ranks. Two classes are scored by log loss, and numbers by RMSE."""

    x: np.ndarray
    y: np.ndarray
    binary: bool

    @classmethod
    def read(cls, path, target):
        frame = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
        y = frame.pop(target)
        codes = frame.apply(lambda column: pd.factorize(column, sort=True)[0])
        x = 3.5 * (codes.rank(pct=True).to_numpy() - 0.5)
        binary = y.nunique() == 2
        return cls(x, pd.factorize(y, sort=True)[0] if binary else y.to_numpy(float), binary)

    def losses(self, train, test):
        """Each model's loss on each test row."""
        # Rows that were drawn many times are fitted and predicted once, with a weight.
        counts = np.bincount(train)
        distinct = np.flatnonzero(counts)
        x, y, weight = self.x[distinct], self.y[distinct], counts[distinct]
        test, repeated = np.unique(test, return_inverse=True)
        new = self.x[test]
        settings = BOOSTING | {"objective": "binary" if self.binary else "l2", "num_threads": 1}
        rows = lightgbm.Dataset(x, y, weight=weight, params=settings)
        predicted = [
            lightgbm.train(settings | {"num_leaves": leaves, "seed": seed}, rows, 20).predict(new)
            for seed, leaves in enumerate((6, 6, 16))
        ]
        for penalty in (1, len(train) / 30):
            if self.binary:
                model = LogisticRegression(C=1 / penalty, solver="newton-cholesky")
                predicted.append(model.fit(x, y, weight).predict_proba(new)[:, 1])
            else:
                predicted.append(Ridge(penalty).fit(x, y, weight).predict(new))
        tree = DecisionTreeRegressor(max_depth=5, min_samples_leaf=10, random_state=0)
        predicted = np.array([*predicted, tree.fit(x, y, weight).predict(new)])
        if self.binary:
            losses = -np.log(np.where(self.y[test], predicted, 1 - predicted).clip(0.005))
        else:
            losses = (predicted - self.y[test]) ** 2
        return losses[:, repeated]

    def merits(self, losses):
        return -(losses.mean(axis=1) ** (1 if self.binary else 0.5))

    def trials(self, rng, rows, designs):
        """One sample's trial for each design, and each pair's gain on the remaining rows."""
        if rows < len(self.y):
            sample, rest = np.split(rng.permutation(len(self.y)), [rows])
        else:
            sample, rest = rng.integers(len(self.y), size=rows), np.arange(len(self.y))
        layout = Layout(rows, self.y[sample] if self.binary else None)
        train, holdout = outer = draw_holdout(layout, 0.2)
        final = self.losses(sample[train], np.r_[sample[holdout], rest])

        def losses(past, test):
            if test is holdout:
                return final[:, : len(holdout)]
            return self.losses(sample[past], sample[test])

        trials = trials_on(layout, outer, designs, losses, lambda _, some: self.merits(some))
        truth = self.merits(final[:, len(holdout) :])
        return trials, [truth[ours] - truth[theirs] for ours, theirs in PAIRS]
