"""Members plus a combiner, as one estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from .base import Model, out_of_fold, tested_rows
from .combiners import Combiner, Outputs
from .metrics import Prediction
from .sample import Sample
from .splits import Layout, Split
from .table import Table


class Ensemble(Model):
    """Several models, and a combiner that turns their outputs into one.

    A combiner that learns does so from `folds` inner folds; members are then fitted on all rows.
    With `blend`, it learns from one validation split of that share instead, and the members stay
    as fitted on the rest. The evaluation engine goes through the same steps with shared fits.
    """

    def __init__(
        self,
        members: dict[str, Model],
        combiner: Combiner,
        folds: int = 5,
        blend: float | None = None,
    ) -> None:
        self.members = members
        self.combiner = combiner
        self.folds = folds
        self.blend = blend

    def _wrapped(self) -> Any:
        return next(iter(self.members.values()))

    def inner_splits(self, layout: Layout) -> list[Split]:
        if not self.combiner.learns:
            return []
        if self.blend is None:
            return layout.inner_folds(self.folds)
        return layout.hold_out(self.blend) or layout.inner_folds(2)[:1]

    def fit_combiner(self, outputs: Outputs, tested: Sample) -> Combiner:
        return clone(self.combiner).fit(outputs, tested)

    def assemble(self, sample: Sample, combiner: Combiner, members: dict[str, Model]) -> Self:
        """Become fitted, from parts that were fitted on this sample."""
        self.combiner_ = combiner
        self.members_ = {name: members[name] for name in combiner.weights_}
        return self._remember(sample)

    def _learn(self, sample: Sample) -> None:
        splits = self.inner_splits(sample.layout)
        fitted: dict[str, Model] = {}
        outputs = dict.fromkeys(self.members, np.empty(0))
        tested = sample.take(tested_rows(splits)) if splits else sample
        if splits and self.blend is not None:
            rest = sample.take(splits[0][0])
            fitted = {name: clone(one).fit_sample(rest) for name, one in self.members.items()}
            outputs = {name: member.output(tested.table) for name, member in fitted.items()}
        elif splits:
            outputs = {name: out_of_fold(one, sample, splits) for name, one in self.members.items()}
        combiner = self.fit_combiner(outputs, tested)
        for name in combiner.weights_.keys() - fitted.keys():
            fitted[name] = clone(self.members[name]).fit_sample(sample)
        self.assemble(sample, combiner, fitted)

    def output(self, table: Table) -> np.ndarray:
        outputs = {name: member.output(table) for name, member in self.members_.items()}
        return self.combiner_.combine(outputs, table)

    def decide(self, output: np.ndarray) -> Prediction:
        return self.combiner_.decide(output)
