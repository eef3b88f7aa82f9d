"""Simulated tables on which the champion and every challenger are equally good, by symmetry.

The target depends on three hidden causes. Each model measures them with noise of its own, drawn
from one distribution. The first model is the champion.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from ensembles.evaluation.folds import draw_holdout
from ensembles.models.splits import Layout

from .calibration_learners import erratic, knn, linear, tree
from .calibration_rules import trials_on

CAUSES = 3
NOISE = 0.5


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
    # A fifth of the rows is the holdout.
    rows: int = 250
    designs: tuple[str, ...] = ("5x3", "5x1", "3x1")
    groups: int = 0
    # The lag-one autocorrelation of time-ordered rows.
    memory: float = 0.0
    # How many time-ordered rows a model's good or bad spell lasts.
    spell: int = 30
    # Models see the causes exactly and differ only in useless columns.
    twins: bool = False
    # A factor on each model's noise.
    handicaps: tuple[float, ...] = (1.0,) * 21
    # How many models take a turn as champion. More turns measure a rate that is close to the level.
    turns: int = 1

    def draw(self, rng):
        """Features (models, rows, columns), the target and the layout."""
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

        causes, noise = normal(CAUSES), NOISE * normal(len(self.handicaps), CAUSES)
        effects = np.ones((CAUSES, 1))
        if self.memory:
            # The relation drifts, and each model has good and bad spells.
            effects = effects + rng.normal(0, 0.5, (CAUSES, 1)) * np.linspace(-1, 1, self.rows)
            noise *= np.exp(0.25 * normal(len(noise), 1, memory=1 - 1 / self.spell))
        y = (effects * causes).sum(axis=0) + normal()
        noise *= np.array(self.handicaps)[:, None, None]
        x = causes + noise
        if self.twins:
            x = np.concatenate([np.broadcast_to(causes, noise.shape), 2 * noise], axis=1)
        labels = None if self.metric is mse else (y > np.quantile(y, 0.9)).astype(int)
        layout = Layout(self.rows, labels, groups, np.arange(self.rows) if self.memory else None)
        return x.transpose(0, 2, 1).copy(), y if labels is None else 1.0 * labels, layout

    def trials(self, seed, number):
        """One table's trial for each design."""
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode()), number])
        x, y, layout = self.draw(rng)
        return trials_on(
            layout,
            draw_holdout(layout, 0.2),
            self.designs,
            lambda train, test: self.learner(x, y, train, test),
            lambda rows, predicted: self.metric(y[rows], predicted),
        )


FORWARD = {"rows": 500, "designs": ("4x1", "5x1", "8x1")}
LONG = {**FORWARD, "rows": 3750, "memory": 0.7}
ERRATIC = {"twins": True, "turns": 10}
NULL_WORLDS = [
    World("Linear", linear),
    World("Linear, near twins", linear, twins=True),
    World("Erratic fits", erratic, rows=2500, designs=("5x1",), **ERRATIC),
    World("Erratic fits, many rows", erratic, rows=7500, designs=("5x1", "3x1"), **ERRATIC),
    World("Tree", tree),
    World("KNN", knn, designs=("5x3", "5x1", "3x1", "5x10", "10x3")),
    World("10% positives, linear, F1", linear, f1),
    World("10% positives, KNN, log loss", knn, log_loss),
    World("40 groups, KNN", knn, groups=40),
    World("12 groups, linear", linear, groups=12, designs=("5x3",)),
    World("Time order, linear", linear, memory=0.7, **FORWARD),
    World("Time order, tree", tree, memory=0.7, **FORWARD),
    World("Time order, KNN", knn, memory=0.9, spell=100, **FORWARD),
    World("Time order, fold-long spells", linear, spell=350, turns=5, **LONG),
]
# Past what the gate claims: one model can stay ahead for most of the tested period.
BEYOND = World("Time order, long spells", linear, spell=1000, **LONG | {"designs": ("4x1",)})
# The champion, a better idea, and five poor ones.
IDEAS = World("Ideas", linear, rows=1500, designs=("5x1",), handicaps=(1.2, 1.0, *[1.45] * 5))
