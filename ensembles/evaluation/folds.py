"""The holdout and the folds of one evaluation, drawn once and fingerprinted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit, check_cv, train_test_split

from ..errors import UserError
from ..gate.resampling import Design, Resampling
from ..models.sample import Sample
from ..models.splits import SEED, Layout, Split
from .fingerprints import digest

NO_ROWS = np.arange(0)
# (most training rows, folds, repeats): on more rows, fewer fits measure a gain as well.
DESIGNS_BY_SIZE = ((1_000, 5, 3), (200_000, 5, 1), (np.inf, 3, 1))
ORDERED_FOLDS = 4
# The folds of one repeat are cut into about this many blocks, or stretches of time.
BLOCKS, STRETCHES = 40, 8


@dataclass(frozen=True)
class Folds:
    """The training rows, the holdout, and the splits of the training rows for each repeat.

    All rows are positions in the sample. With `holdout_is_tested`, the gate counts the holdout
    as one more fold. That changes no fit, so it is no part of `digest`.
    """

    train: np.ndarray
    holdout: np.ndarray
    repeats: list[list[Split]]
    design: Design
    holdout_is_tested: bool = False

    @cached_property
    def splits(self) -> list[Split]:
        return [split for repeat in self.repeats for split in repeat]

    @property
    def checked(self) -> np.ndarray:
        """What a final fit predicts: the holdout, or else a few rows to check its package by."""
        return self.holdout if len(self.holdout) else self.train[:100]

    @property
    def n_train(self) -> float:
        return float(np.mean([len(train) for train, _ in self.splits]))

    @property
    def n_test(self) -> float:
        return float(np.mean([len(test) for _, test in self.splits]))

    @property
    def resampling(self) -> Resampling:
        """What the gate must know of these folds."""
        count, repeats = len(self.repeats[0]), len(self.repeats)
        n_holdout = len(self.holdout) if self.holdout_is_tested else 0
        return Resampling(count, repeats, self.n_train, self.n_test, n_holdout, self.design)

    @cached_property
    def digest(self) -> str:
        return digest(self.train, self.holdout, *(rows for split in self.splits for rows in split))

    def describe(self) -> str:
        """The folds in words, such as "5 grouped folds × 3 repeats"."""
        kind = {"shuffled": "", "grouped": "grouped ", "ordered": "time-ordered "}[self.design]
        repeats = f" × {len(self.repeats)} repeats" if len(self.repeats) > 1 else ""
        return f"{len(self.repeats[0])} {kind}folds{repeats}"

    def blocks(self, layout: Layout, rows: np.ndarray) -> np.ndarray:
        """A block number for each of a fold's or the holdout's `rows`, for measuring their noise.

        Blocks are stretches in time order. Otherwise they balance classes and keep groups whole.
        """
        layout, count = layout.take(rows), len(self.repeats[0])
        if self.design == "ordered":
            stretches = max(1, STRETCHES // count) * len(rows) / self.n_test
            order = np.arange(len(rows)) if layout.time is None else layout.time
            ranks = order.argsort(kind="stable").argsort()
            return ranks * int(np.clip(round(stretches), 1, min(STRETCHES, len(rows)))) // len(rows)
        blocks = np.zeros(len(rows), dtype=int)
        for number, (_, block) in enumerate(layout.folds(max(1, BLOCKS // count))):
            blocks[block] = number
        return blocks

    def inner(self, number: int, enough_rows: float) -> list[Split]:
        """The other splits of this split's repeat, cut down to its training rows.

        The fit that leaves out folds i and j then serves both. In time order, only earlier folds
        are left, and their fits are the outer ones. Otherwise the two neighbouring folds do
        if they have `enough_rows`, which halves the fits, and one does if it has twice that.
        """
        repeat, place = [(one, at) for one in self.repeats for at in range(len(one))][number]
        if self.design != "ordered" and len(repeat) > 2 and 2 * self.n_test >= enough_rows:
            neighbours = [repeat[(place + 1) % len(repeat)], repeat[place - 1]]
            repeat = [neighbours[place % 2]] if self.n_test >= 2 * enough_rows else neighbours[::-1]
        inside = np.zeros(self.train.max() + 1, dtype=bool)
        inside[self.splits[number][0]] = True
        cut = [(train[inside[train]], test[inside[test]]) for train, test in repeat]
        return [(train, test) for train, test in cut if len(train) and len(test)]


def draw_holdout(layout: Layout, share: float, keep_groups: bool = True) -> Split:
    """Split off the holdout: with `train_test_split` wherever that will do."""
    rows, labels = np.arange(layout.size), layout.labels
    plain = layout.time is None and (layout.groups is None or not keep_groups)
    if plain and labels is not None:
        counts = np.bincount(labels)
        plain = counts.min() > 1 and len(counts) < min(share, 1 - share) * len(rows)
    if plain and share:
        train, test = train_test_split(rows, test_size=share, random_state=SEED, stratify=labels)
        return train, np.sort(test)
    return next(iter(layout.hold_out(share) if share else []), (rows, NO_ROWS))


def draw_folds(
    layout: Layout, outer: Split, count: int | None = None, repeats: int | None = None
) -> Folds:
    """Draw `count` folds of the training rows `repeats` times; the defaults suit their number.

    `outer` is the training rows and the holdout.
    """
    train, holdout = outer
    training, design = layout.take(train), _design(layout)
    _, usual_count, usual_repeats = next(row for row in DESIGNS_BY_SIZE if len(train) <= row[0])
    if design == "ordered":
        if repeats not in (None, 1):
            raise UserError("Time-ordered folds cannot be repeated. Leave out --repeats.")
        usual_count, usual_repeats = ORDERED_FOLDS, 1
    # Few distinct times or groups make fewer folds, unless a number was asked for.
    count = count or max(3, len(training.folds(usual_count)))
    drawn = [training.folds(count, n) for n in range(repeats or usual_repeats)]
    if len(drawn[0]) < count:
        what = {"shuffled": "rows", "grouped": "groups", "ordered": "distinct times"}[design]
        if design == "ordered" and layout.groups is not None:
            what = "times with groups that do not return later"
        raise UserError(f"Too few {what} for {count} folds. Use more data or fewer --folds.")
    return Folds(train, holdout, [within(train, splits) for splits in drawn], design)


def folds_from_cv(cv: Any, sample: Sample, outer: Split) -> Folds:
    """Folds from scikit-learn's `cv`: None, a count, a splitter or a list of splits."""
    if cv is None or isinstance(cv, int):
        if cv is not None and cv < 2:
            raise UserError(f"cv is {cv}. Give at least 2 folds.")
        return draw_folds(sample.layout, outer, cv, None if cv is None else 1)
    train, holdout = np.sort(outer[0]), outer[1]
    training = sample.take(train)
    groups, time = training.layout.groups, training.layout.time
    pairs = check_cv(cv).split(training.table.raw(), training.labels(), groups)
    places = np.arange(len(train))
    splits = [(places[past], places[test]) for past, test in pairs]
    if len(splits) < 2:
        raise UserError("`cv` gives fewer than two splits, and the test needs at least two.")
    units = training.layout.units()
    if any(np.isin(units[test], units[past]).any() for past, test in splits):
        raise UserError("`cv` puts a row or group on both sides of a split. Leave `cv` out.")
    if time is not None and any(time[past].max() >= time[test].min() for past, test in splits):
        raise UserError("`cv` trains on rows that are not earlier than it tests. Leave `cv` out.")
    forward = isinstance(cv, TimeSeriesSplit) or all(a.max() < b.min() for a, b in splits)
    size = len(splits) // getattr(cv, "n_repeats", 1)
    repeats = [within(train, splits[at : at + size]) for at in range(0, len(splits), size)]
    return Folds(train, holdout, repeats, "ordered" if forward else _design(sample.layout))


def within(rows: np.ndarray, splits: list[Split]) -> list[Split]:
    """Splits of `rows`, as positions in the whole sample."""
    return [(rows[train], rows[test]) for train, test in splits]


def _design(layout: Layout) -> Design:
    if layout.time is not None:
        return "ordered"
    # A few repeated IDs leave the rows as good as independent.
    grouped = layout.groups is not None and len(np.unique(layout.groups)) < 0.9 * layout.size
    return "grouped" if grouped else "shuffled"
