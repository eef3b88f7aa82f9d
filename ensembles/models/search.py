"""A parameter search that sees only the rows it is fitted on."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler

from .base import Model, out_of_fold, tested_rows
from .learner import Learner
from .metrics import Metric, Prediction, get_metric
from .sample import Sample
from .splits import SEED
from .table import Table


class Search(Model):
    """A learner that tries `grid`, or `trials` draws of it, on inner folds and refits the best."""

    def __init__(
        self,
        learner: Learner,
        grid: dict[str, list[Any]],
        metric: str | Metric,
        trials: int | None = None,
        folds: int = 3,
    ) -> None:
        self.learner = learner
        self.grid = grid
        self.metric = metric
        self.trials = trials
        self.folds = folds

    def _wrapped(self) -> Any:
        return self.learner

    def _learn(self, sample: Sample) -> None:
        settings = ParameterGrid(self.grid)
        if self.trials and self.trials < len(settings):
            settings = ParameterSampler(self.grid, self.trials, random_state=SEED)
        splits = sample.layout.inner_folds(self.folds)
        tested, metric = sample.take(tested_rows(splits)), get_metric(self.metric)

        def merit(setting: dict[str, Any]) -> float:
            output = out_of_fold(self._with(setting), sample, splits)
            return float(np.nan_to_num(metric.merit(tested, Prediction.of(output)), nan=-np.inf))

        self.best_params_ = max(settings, key=merit)
        self.best_ = self._with(self.best_params_).fit_sample(sample)

    def output(self, table: Table) -> np.ndarray:
        return self.best_.output(table)

    def _with(self, setting: dict[str, Any]) -> Learner:
        learner = clone(self.learner)
        learner.estimator.set_params(**setting)
        return learner
