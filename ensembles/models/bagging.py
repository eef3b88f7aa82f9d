"""Bagging, pasting, random subspaces and random patches, of any learner."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from .base import Model
from .learner import Learner
from .sample import Sample
from .search import Search
from .splits import SEED
from .table import Table


class Bagging(Model):
    """A model that averages `bags` copies of a learner, each on a share of rows and columns.

    Groups enter a bag whole. `columns` is the feature set that the bags draw from.
    """

    def __init__(
        self,
        learner: Learner | Search,
        bags: int = 10,
        row_share: float = 1.0,
        replace_rows: bool = True,
        column_share: float = 1.0,
        replace_columns: bool = False,
        columns: list[str] | None = None,
    ) -> None:
        self.learner = learner
        self.bags = bags
        self.row_share = row_share
        self.replace_rows = replace_rows
        self.column_share = column_share
        self.replace_columns = replace_columns
        self.columns = columns

    def _wrapped(self) -> Any:
        return self.learner

    def _learn(self, sample: Sample) -> None:
        seeds = [key for key in self.learner.get_params() if key.endswith("random_state")]
        self.members_: list[tuple[Model, list[int]]] = []
        for number, (rows, places) in enumerate(self._draws(sample)):
            member = clone(self.learner).set_params(**dict.fromkeys(seeds, SEED + number))
            bag = sample.take(rows)
            self.members_.append((member.fit_sample(bag.on(bag.table.select(places))), places))

    def output(self, table: Table) -> np.ndarray:
        outputs = (member.output(table.select(places)) for member, places in self.members_)
        return np.asarray(sum(outputs)) / self.bags

    def out_of_bag(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The training rows that some bag left out, and those bags' mean output for them."""
        width = () if sample.classes is None else (len(sample.classes),)
        total, votes = np.zeros((len(sample), *width)), np.zeros(len(sample))
        for (member, places), (drawn, _) in zip(self.members_, self._draws(sample), strict=True):
            if len(left := np.setdiff1d(np.arange(len(sample)), drawn)):
                total[left] += member.output(sample.table.take(left).select(places))
                votes[left] += 1
        rows = np.flatnonzero(votes)
        return rows, (total[rows].T / votes[rows]).T

    def _draws(self, sample: Sample) -> Iterator[tuple[np.ndarray, list[int]]]:
        pool = sample.table.columns.places(self.columns)
        width = max(1, int(self.column_share * len(pool)))
        random = np.random.default_rng(SEED)
        for _ in range(self.bags):
            rows = sample.layout.draw(random, self.row_share, self.replace_rows)
            yield rows, sorted(random.choice(pool, width, replace=self.replace_columns).tolist())
