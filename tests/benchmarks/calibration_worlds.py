"""Simulated tables on which the champion and every challenger are equally good, by symmetry.

The target depends on three hidden causes. Each model measures them with noise of its own, drawn
from one distribution. Handicapped champions get more noise, which gives challengers a real gain.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from ensembles.models.splits import Layout

from .calibration_learners import knn, linear, tree

CAUSES = 3
NOISE = 0.5
HANDICAPS = (1.0, 1.15, 1.3, 1.45, 1.6, 1.8, 2.1, 2.8)


def shape_of(design):
    """The folds and repeats in a name such as "5x3"."""
    return tuple(map(int, design.split("x")))


def mse(y, predicted):
    return -((predicted - y) ** 2).mean(axis=1)


def log_loss(y, predicted):
    chance = predicted.clip(0.01, 0.99)
    return np.log(np.where(y == 1, chance, 1 - chance)).mean(axis=1)


def f1(y, predicted):
    called = predicted > 0.25
    return 2 * (called @ y) / (called.sum(axis=1) + y.sum()).clip(1)


@dataclass(frozen=True)
class World:
    name: str
    learner: Callable
    metric: Callable = mse
    rows: int = 200
    designs: tuple[str, ...] = ("5x3", "5x1", "3x1")
    groups: int = 0
    # The lag-one autocorrelation of time-ordered rows.
    memory: float = 0.0
    # How many time-ordered rows a model's good or bad spell lasts.
    spell: int = 30
    # Models see the causes exactly and differ only in useless columns.
    twins: bool = False
    # The share of their noise that challengers have in common.
    shared: float = 0.0
    challengers: int = 20
    handicaps: tuple[float, ...] = HANDICAPS[:1]
    nested: bool = False

    @property
    def design(self):
        return "ordered" if self.memory else "grouped" if self.groups else "shuffled"

    def draw(self, rng):
        """Features (champions, then challengers; rows; columns), the target and the layout."""
        groups = None
        if self.groups:
            sizes = rng.lognormal(0, 0.5, self.groups)
            groups = rng.choice(self.groups, self.rows, p=sizes / sizes.sum())

        def normal(*shape, memory=self.memory):
            values = rng.standard_normal((*shape, self.rows))
            if self.groups:
                effects = rng.standard_normal((*shape, self.groups))
                return (values + effects[..., groups]) / np.sqrt(2)
            if memory:
                values[..., 1:] *= np.sqrt(1 - memory**2)
                return lfilter([1], [1, -memory], values)
            return values

        causes, noise = normal(CAUSES), NOISE * normal(1 + self.challengers, CAUSES)
        effects = np.ones((CAUSES, 1))
        if self.memory:
            # The relation drifts, and each model has good and bad spells.
            effects = effects + rng.normal(0, 0.5, (CAUSES, 1)) * np.linspace(-1, 1, self.rows)
            noise *= np.exp(0.25 * normal(len(noise), 1, memory=1 - 1 / self.spell))
        y = (effects * causes).sum(axis=0) + normal()
        common = np.sqrt(self.shared) * NOISE * normal(CAUSES)
        champions = noise[0] * np.array(self.handicaps)[:, None, None]
        noise = np.concatenate([champions, common + np.sqrt(1 - self.shared) * noise[1:]])
        x = causes + noise
        if self.twins:
            x = np.concatenate([np.broadcast_to(causes, noise.shape), 2 * noise], axis=1)
        labels = None if self.metric is mse else (y > np.quantile(y, 0.9)).astype(int)
        layout = Layout(self.rows, labels, groups, np.arange(self.rows) if self.memory else None)
        return x.transpose(0, 2, 1).copy(), y if labels is None else 1.0 * labels, layout

    def simulate(self, seed, number):
        """One table's (models, folds) scores and mean fold sizes, for each design."""
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode()), number])
        x, y, layout = self.draw(rng)
        result, done = {}, {}
        for design in self.designs:
            count, repeats = shape_of(design)
            splits, scores = [], []
            for repeat in range(repeats):
                folds = layout.folds(count, repeat)
                if (count, repeat) not in done:
                    done[count, repeat] = [
                        self.metric(y[test], self.learner(x, y, train, test))
                        for train, test in folds
                    ]
                splits += folds
                scores += done[count, repeat]
            result[design] = np.transpose(scores)
            result[f"{design} sizes"] = np.mean([list(map(len, s)) for s in splits], axis=0)
        if self.nested:
            folds = [layout.folds(5, repeat) for repeat in range(3)]
            result["inner"] = np.concatenate([self._inner_scores(x, y, f) for f in folds]).T
        return result

    def _inner_scores(self, x, y, folds):
        """For each fold, each challenger's cross-validated score within its training rows."""
        x = x[len(self.handicaps) :]
        inner = np.zeros((len(folds), len(x)))
        for i, (train, first) in enumerate(folds):
            for j, (_, second) in enumerate(folds[:i]):
                predicted = self.learner(x, y, np.setdiff1d(train, second), np.r_[first, second])
                inner[j] += self.metric(y[first], predicted[:, : len(first)])
                inner[i] += self.metric(y[second], predicted[:, len(first) :])
        return inner / (len(folds) - 1)


FORWARD = {"rows": 400, "designs": ("5x1", "8x1")}
LONG = {**FORWARD, "rows": 3000, "memory": 0.7}
SHUFFLED = World("Linear", linear, handicaps=HANDICAPS)
ORDERED = World("Time order, linear", linear, memory=0.7, handicaps=HANDICAPS, **FORWARD)
NULL_WORLDS = [
    SHUFFLED,
    World("Linear, near twins", linear, twins=True),
    World("Tree", tree),
    World("KNN", knn, designs=("5x3", "5x1", "3x1", "5x10", "10x3")),
    World("10% positives, linear, F1", linear, f1),
    World("10% positives, KNN, log loss", knn, log_loss),
    World("40 groups, KNN", knn, groups=40),
    World("10 groups, linear", linear, groups=10, designs=("5x3",)),
    ORDERED,
    World("Time order, tree", tree, memory=0.7, **FORWARD),
    World("Time order, KNN", knn, memory=0.9, spell=100, **FORWARD),
    World("Time order, fold-long spells", linear, spell=350, **LONG),
]
# Past what the gate claims: one model can stay ahead for most of the tested period.
BEYOND = World("Time order, spells of a third of the table", linear, spell=1000, **LONG)
CORRELATED_WORLDS = [
    World(
        name,
        learner,
        designs=("5x3",),
        shared=0.9,
        challengers=10,
        handicaps=HANDICAPS,
        nested=True,
    )
    for name, learner in (("Ten linear", linear), ("Ten KNN", knn), ("Ten trees", tree))
]


def scores_of(world, seed, count, folder):
    """`count` simulations, stacked. They are kept in `folder`, so rules are cheap to compare."""
    path = folder / f"{world.name} {seed} {count}.npz"
    if not path.exists():
        runs = [world.simulate(seed, number) for number in range(count)]
        np.savez(path, **{key: [run[key] for run in runs] for key in runs[0]})
    return dict(np.load(path))
