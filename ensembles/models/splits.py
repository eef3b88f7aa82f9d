"""Splits rows so that classes stay balanced, groups stay whole and time runs forward."""

from dataclasses import dataclass

import numpy as np

Split = tuple[np.ndarray, np.ndarray]

# Fixed, so that folds follow from the data and nobody can shop for lucky ones.
SEED = 42
# The share of time-ordered rows that only ever trains.
WARM_UP = 0.4


class TooFewRows(ValueError):
    """There are too few rows, groups or times to split."""


@dataclass(frozen=True)
class Layout:
    """The class, group and time of each row, from which splits are drawn."""

    size: int
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    time: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Layout":
        parts = (self.labels, self.groups, self.time)
        return Layout(len(rows), *(None if part is None else part[rows] for part in parts))

    def shuffled(self) -> "Layout":
        """Drop the groups and times, for splits that must cover every row."""
        return Layout(self.size, self.labels)

    def units(self) -> np.ndarray:
        """Number the units that no split may cut: each row's group, or else the row itself."""
        if self.groups is None:
            return np.arange(self.size)
        # Numbered by first appearance, so that the groups' spelling cannot change a split.
        _, first, codes = np.unique(self.groups, return_index=True, return_inverse=True)
        return first.argsort().argsort()[codes]

    def folds(self, count: int, repeat: int = 0) -> list[Split]:
        """Draw up to `count` (train, test) pairs; fewer where rows, groups or times run out."""
        if self.time is not None:
            return self._forward(self.time, np.linspace(WARM_UP, 1, count + 1)[:-1])
        fold = self._shuffled_ranks(repeat) % count
        return _usable([_masked(fold == number) for number in range(count)])

    def inner_folds(self, count: int) -> list[Split]:
        """Draw folds for a model's own use, and raise TooFewRows if there are none."""
        if splits := self.folds(count):
            return splits
        raise TooFewRows(f"Too few rows, groups or times to split (n_samples={self.size}).")

    def hold_out(self, share: float) -> list[Split]:
        """Draw one (train, test) pair with about `share` held out, or none if it cannot be done."""
        if self.time is not None:
            return self._forward(self.time, np.array([1 - share]))
        ranks = self._shuffled_ranks(0)
        return _usable([_masked(np.floor((ranks + 1) * share) > np.floor(ranks * share))])

    def draw(self, random: np.random.Generator, share: float, replace: bool) -> np.ndarray:
        """Draw a random `share` of the units, and return their rows, once for each draw."""
        units = self.units()
        count = units.max() + 1
        drawn = random.choice(count, max(1, round(share * count)), replace=replace)
        return np.repeat(np.arange(self.size), np.bincount(drawn, minlength=count)[units])

    def _shuffled_ranks(self, repeat: int) -> np.ndarray:
        """Rank each row's unit in a shuffled order that keeps each class together."""
        units = self.units()
        order = np.random.default_rng([SEED, repeat]).permutation(units.max() + 1)
        if self.labels is not None:
            # A group counts as its rarest class, which spreads that class over the folds.
            rarity = np.bincount(self.labels).argsort(kind="stable").argsort()
            rarest = np.full(len(order), len(rarity))
            np.minimum.at(rarest, units, rarity[self.labels])
            order = order[np.argsort(rarest[order], kind="stable")]
        return order.argsort()[units]

    def _forward(self, time: np.ndarray, shares: np.ndarray) -> list[Split]:
        starts = np.unique(np.sort(time)[(shares * self.size).astype(int)])
        block = np.searchsorted(starts, time, side="right")
        splits = []
        for number in range(1, len(starts) + 1):
            train, test = block < number, block == number
            if self.groups is not None:
                train &= ~np.isin(self.groups, self.groups[test])
            splits.append((np.flatnonzero(train), np.flatnonzero(test)))
        return _usable(splits)


def _masked(test: np.ndarray) -> Split:
    return np.flatnonzero(~test), np.flatnonzero(test)


def _usable(splits: list[Split]) -> list[Split]:
    return [(train, test) for train, test in splits if len(train) and len(test)]
