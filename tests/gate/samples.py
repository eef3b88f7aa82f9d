"""Models whose merit on each row is known, scored as the gate takes them."""

import numpy as np
from scipy.stats import zscore

from ensembles.gate.folds import judge_folds
from ensembles.gate.resampling import Merits, Resampling

# Five folds and the holdout, each of eight blocks.
NOISE = 0.03 * zscore(np.random.default_rng(3).normal(size=(6, 8)), axis=None)


def merits(gains=0.0):
    """A model that scores 0.7 plus `gains` on each block."""
    blocks = 0.7 + np.broadcast_to(gains, NOISE.shape)
    without = (blocks.sum(axis=1, keepdims=True) - blocks) / 7
    return Merits(blocks[:5].mean(axis=1), blocks[5].mean(), list(without))


def resampling(**changes):
    sizes = {"n_train": 400, "n_test": 100, "n_holdout": 100}
    return Resampling(**{"count": 5, "repeats": 1, "design": "shuffled"} | sizes | changes)


def judge(gains, champion=0.0, **options):
    field = {name: merits(gain) for name, gain in gains.items()}
    return judge_folds(field, merits(champion), resampling(), metric="r2", **options)
