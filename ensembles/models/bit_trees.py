"""Predicts many rows with LightGBM's trees, several times faster than LightGBM does.

LightGBM walks each row down each tree, and the processor guesses wrongly at most branches. Here a
set of rows is a string of bits, so a split is a few logical operations on all the rows at once.
"""

import re
from itertools import chain

import numpy as np

# Trees are taken this many at a time, so that their sets of rows stay in the processor's cache.
GROUP = 64
# In LightGBM's `decision_type`: gaps were seen in training, and they go left.
_KNOWS_GAPS, _GAPS_GO_LEFT = 8, 2


class BitTrees:
    """The trees in a LightGBM model's text. They must split on numbers only.

    Split number n of a tree moves the rows that fail its test from some leaf to leaf n + 1.
    """

    def __init__(self, text: str) -> None:
        self.outputs = int(_field(text, "num_tree_per_iteration").item())
        self.values = _field(text, "leaf_value")
        left = _field(text, "left_child").astype(int)
        kinds, limits = _field(text, "decision_type").astype(int), _field(text, "threshold")
        self.splits = _field(text, "num_leaves").astype(int).ravel() - 1
        # Where training saw no gap, LightGBM takes one for zero.
        gaps_go_left = np.where(kinds & _KNOWS_GAPS, kinds & _GAPS_GO_LEFT > 0, limits >= 0)
        # Many splits share a test: the same limit on the same side, a feature with a way for gaps.
        sides = 2 * _field(text, "split_feature").astype(int) + gaps_go_left
        distinct, ranks = np.unique(limits.ravel(), return_inverse=True)
        tests, places = np.unique(sides.ravel() * len(distinct) + ranks, return_inverse=True)
        self.tests = places.reshape(limits.shape)
        self.sides, starts = np.unique(tests // len(distinct), return_index=True)
        self.limits = np.split(distinct[tests % len(distinct)], starts[1:])
        # The leaf that a split divides is the one that its left branches end in.
        for split in reversed(range(left.shape[1])):
            trees = np.flatnonzero(left[:, split] > 0)
            left[trees, split] = left[trees, left[trees, split]]
        self.divided = np.maximum(~left, 0)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """LightGBM's raw scores: a row for each row of X, and a column for each output."""
        failed = self._failed(X)
        total = np.zeros((self.outputs, len(X)))
        for start in range(0, len(self.values), GROUP):
            trees = np.arange(start, min(start + GROUP, len(self.values)))
            for tree, leaves in zip(trees, self._leaves(trees, failed, len(X)), strict=True):
                total[tree % self.outputs] += self.values[tree].take(leaves)
        return total.T

    def _failed(self, X: np.ndarray) -> np.ndarray:
        """For each test, the set of rows that go right."""
        sets = []
        for side, limits in zip(self.sides, self.limits, strict=True):
            column = np.ascontiguousarray(X[:, side // 2])
            fails = column > limits[:, None] if side % 2 else ~(column <= limits[:, None])
            sets.append(np.packbits(fails, axis=1))
        return np.concatenate(sets)

    def _leaves(self, trees: np.ndarray, failed: np.ndarray, rows: int) -> np.ndarray:
        """For each of these trees, the number of the leaf that each row ends in."""
        count = self.splits[trees].max() + 1
        sets = np.zeros((count, len(trees), failed.shape[1]), np.uint8)
        sets[0] = 255
        for split in range(count - 1):
            some = np.flatnonzero(self.splits[trees] > split)
            divided = self.divided[trees[some], split]
            before = sets[divided, some]
            sets[split + 1, some] = moved = before & failed[self.tests[trees[some], split]]
            sets[divided, some] = before ^ moved
        leaves = np.zeros((len(trees), rows), np.min_scalar_type(count))
        for bit in reversed(range(int(count - 1).bit_length())):
            with_bit = np.bitwise_or.reduce(sets[np.arange(count) >> bit & 1 > 0])
            leaves += leaves
            leaves += np.unpackbits(with_bit, axis=1, count=rows)
        return leaves


def _field(text: str, name: str) -> np.ndarray:
    """One field of every tree: a row for each tree, padded with zeros."""
    lines = [line.split() for line in re.findall(f"\n{name}=(.*)", text)]
    lengths = np.array([len(line) for line in lines])
    field = np.zeros((len(lines), max(1, lengths.max())))
    field[np.arange(field.shape[1]) < lengths[:, None]] = list(map(float, chain(*lines)))
    return field
