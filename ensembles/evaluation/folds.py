"""The holdout and the folds of one evaluation, drawn once and fingerprinted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import TimeSeriesSplit, check_cv, train_test_split

from ..errors import UserError
from ..models.sample import Sample
from ..models.splits import SEED, Layout, Split
from .fingerprints import digest

Design = Literal["shuffled", "grouped", "ordered"]
NO_ROWS = np.arange(0)
# (most training rows, folds, repeats): on more rows, fewer fits measure a gain as well.
DESIGNS_BY_SIZE = ((5_000, 5, 3), (200_000, 5, 1), (np.inf, 3, 1))
ORDERED_FOLDS = 8


@dataclass(frozen=True)
class Folds:
    """`repeats` holds lists of splits of the `train` rows. All rows are positions in the sample."""

    train: np.ndarray
    holdout: np.ndarray
    repeats: list[list[Split]]
    design: Design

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

    @cached_property
    def digest(self) -> str:
        return digest(self.train, self.holdout, *(rows for split in self.splits for rows in split))

    def describe(self) -> str:
        kind = {"shuffled": "", "grouped": "grouped ", "ordered": "time-ordered "}[self.design]
        repeats = f" × {len(self.repeats)} repeats" if len(self.repeats) > 1 else ""
        return f"{len(self.repeats[0])} {kind}folds{repeats}"

    @cached_property
    def inner(self) -> list[list[Split]]:
        """For each split, the other splits of its repeat, cut down to its training rows.

        The fit that leaves out folds i and j then serves both. In time order, only earlier folds
        are left.
        """
        inner = []
        for repeat in self.repeats:
            for train, _ in repeat:
                inside = np.zeros(self.train.max() + 1, dtype=bool)
                inside[train] = True
                cut = [(past[inside[past]], test[inside[test]]) for past, test in repeat]
                inner.append([(past, test) for past, test in cut if len(past) and len(test)])
        return inner


def draw_holdout(layout: Layout, share: float, keep_groups: bool = True) -> np.ndarray:
    if not share:
        return NO_ROWS
    if layout.time is not None or (layout.groups is not None and keep_groups):
        splits = layout.hold_out(share)
        return splits[0][1] if splits else NO_ROWS
    rows, labels = np.arange(layout.size), layout.labels
    if labels is not None:
        # A class with one row cannot be on both sides, so it stays in training.
        rows = rows[np.bincount(labels)[labels] > 1]
        labels = labels[rows]
        if len(np.unique(labels)) >= min(share, 1 - share) * len(rows):
            return np.concatenate([NO_ROWS, *(test for _, test in layout.hold_out(share))])
    return np.sort(train_test_split(rows, test_size=share, random_state=SEED, stratify=labels)[1])


def draw_folds(
    layout: Layout, holdout: np.ndarray, count: int | None = None, repeats: int | None = None
) -> Folds:
    train = np.setdiff1d(np.arange(layout.size), holdout, assume_unique=True)
    if layout.time is not None and layout.groups is not None:
        train = train[~np.isin(layout.groups[train], layout.groups[holdout])]
    training, design = layout.take(train), _design(layout)
    _, usual_count, usual_repeats = next(row for row in DESIGNS_BY_SIZE if len(train) <= row[0])
    if design == "ordered":
        if repeats not in (None, 1):
            raise UserError("Time-ordered folds cannot be repeated. Leave out --repeats.")
        usual_count, usual_repeats = ORDERED_FOLDS, 1
    count = count or usual_count
    drawn = [training.folds(count, n) for n in range(repeats or usual_repeats) if len(train)]
    if not drawn or len(drawn[0]) < count:
        what = {"shuffled": "rows", "grouped": "groups", "ordered": "distinct times"}[design]
        if design == "ordered" and layout.groups is not None:
            what = "times with groups that do not return later"
        raise UserError(f"Too few {what} for {count} folds. Use more data or fewer --folds.")
    return Folds(train, holdout, [within(train, splits) for splits in drawn], design)


def folds_from_cv(cv: Any, sample: Sample, holdout: np.ndarray) -> Folds:
    """Folds from scikit-learn's `cv`: None, a count, a splitter or a list of splits."""
    if cv is None or isinstance(cv, int):
        if cv is not None and cv < 2:
            raise UserError(f"cv is {cv}. Give at least 2 folds.")
        return draw_folds(sample.layout, holdout, cv, None if cv is None else 1)
    train = np.setdiff1d(np.arange(len(sample)), holdout, assume_unique=True)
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
