"""The rules that turn members' outputs into one."""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from .base import Model
from .metrics import Metric, Prediction, get_metric
from .pooling import best_powers, pool
from .sample import Sample
from .table import NUMBER, PROBABILITY, Columns, Table

Outputs = dict[str, np.ndarray]


class MetaLearnerFailed(ValueError):
    """A stack's meta-learner could not predict."""


class Combiner(BaseEstimator, ABC):
    """A rule that turns the outputs of an ensemble's members into one.

    After `fit`, `weights_` names the members in use, with their shares (NaN in a stack).
    """

    learns: bool = True
    # With this many out-of-fold rows, more inner fits would hardly change what it learns.
    enough_rows: float = np.inf
    # Whether it may go on without the members that failed, or that a time limit stopped.
    drops_members: bool = False
    weights_: dict[str, float]

    @abstractmethod
    def fit(self, outputs: Outputs, sample: Sample) -> Self:
        """Learn from outputs for rows that the members were not fitted on."""

    def combine(self, outputs: Outputs, table: Table) -> np.ndarray:
        return np.asarray(sum(weight * outputs[name] for name, weight in self.weights_.items()))

    def decide(self, output: np.ndarray) -> Prediction:
        """Turn a combined output into a prediction: by default, the likeliest class."""
        return Prediction.of(output)

    def _weigh(self, outputs: Outputs, weights: np.ndarray) -> Self:
        shares = zip(outputs, weights / weights.sum(), strict=True)
        self.weights_ = {name: float(share) for name, share in shares if share > 0}
        return self


class Average(Combiner):
    """The mean of values, or of probabilities (a soft vote), with fixed weights if any."""

    learns = False

    def __init__(self, weights: list[float] | None = None) -> None:
        self.weights = weights

    def fit(self, outputs: Outputs, sample: Sample) -> Self:
        return self._weigh(outputs, np.array(self.weights or [1] * len(outputs), dtype=float))


class HardVote(Average):
    """Each class's share of the members' votes. A tie goes to the first class in sorted order."""

    def combine(self, outputs: Outputs, table: Table) -> np.ndarray:
        votes = {name: np.eye(out.shape[1])[out.argmax(axis=1)] for name, out in outputs.items()}
        # Rounded, so that the order of the additions cannot break a tie.
        return super().combine(votes, table).round(12)


class ScoreWeighted(Combiner):
    """A mean weighted by each member's score, or by the inverse of its loss."""

    enough_rows = 500

    def __init__(self, metric: str | Metric) -> None:
        self.metric = metric

    def fit(self, outputs: Outputs, sample: Sample) -> Self:
        metric = get_metric(self.metric)
        scores = np.array([metric.score(sample, Prediction.of(out)) for out in outputs.values()])
        if not metric.higher_is_better:
            scores = 1 / np.maximum(scores, 1e-100)
        weights = np.where(scores > 0, scores, 0)
        return self._weigh(outputs, weights if weights.any() else np.ones(len(outputs)))


class Selection(Combiner):
    """Greedy forward selection with replacement, keeping the best of `steps` steps.

    With `calibrate`, probabilities are instead pooled for the least log loss (see `pooling`).
    Members that get less than `min_weight` are left out. So are members from the last to the
    first, while that adds less than the share `min_gain` to a loss.
    """

    enough_rows = 1000
    drops_members = True
    # A handful of weights is settled long before this many rows, or this many probabilities.
    MAX_ROWS, MAX_CELLS = 50_000, 400_000

    def __init__(
        self,
        metric: str | Metric,
        steps: int = 25,
        min_weight: float = 0.0,
        min_gain: float = 0.0,
        calibrate: bool = False,
    ) -> None:
        self.metric = metric
        self.steps = steps
        self.min_weight = min_weight
        self.min_gain = min_gain
        self.calibrate = calibrate

    def fit(self, outputs: Outputs, sample: Sample) -> Self:
        cells = next(iter(outputs.values())).size
        stride = math.ceil(max(len(sample) / self.MAX_ROWS, cells / self.MAX_CELLS))
        rows = np.arange(0, len(sample), stride)
        sample, outputs = sample.take(rows), {name: out[rows] for name, out in outputs.items()}
        self.pools_ = self.calibrate and sample.classes is not None
        metric = get_metric("log_loss" if self.pools_ else self.metric)
        outputs = self._choose(outputs, sample)
        if self.min_gain and not metric.higher_is_better:

            def loss() -> float:
                return metric.score(sample, Prediction.of(self.combine(outputs, sample.table)))

            allowed = loss() * (1 + self.min_gain)
            for last in reversed(list(outputs)):
                if rest := {name: out for name, out in outputs.items() if name != last}:
                    fewer = self._choose(rest, sample)
                    outputs = fewer if loss() <= allowed else outputs
            self._choose(outputs, sample)
        return self

    def combine(self, outputs: Outputs, table: Table) -> np.ndarray:
        if not self.pools_:
            return super().combine(outputs, table)
        powers = self.sharpness_ * np.array(list(self.weights_.values()))
        return pool([outputs[name] for name in self.weights_], powers)

    def _choose(self, outputs: Outputs, sample: Sample) -> Outputs:
        """Weigh these members, and return those that keep at least `min_weight`."""
        while True:
            members = list(outputs.values())
            if self.pools_:
                amounts = best_powers(members, sample.y, sample.weights)
                self.sharpness_ = amounts.sum()
            else:
                amounts = self._counts(members, sample)
            weights = self._weigh(outputs, amounts).weights_
            lightest = min(weights, key=weights.__getitem__)
            outputs = {name: outputs[name] for name in weights}
            if weights[lightest] >= self.min_weight:
                return outputs
            del outputs[lightest]

    def _counts(self, members: list[np.ndarray], sample: Sample) -> np.ndarray:
        metric = get_metric(self.metric)
        total, counts = np.zeros_like(members[0]), np.zeros(len(members))
        best_merit, best_counts = -np.inf, np.ones(len(members))
        for step in range(1, self.steps + 1):
            trials = (Prediction.of((total + member) / step) for member in members)
            merits = np.nan_to_num([metric.merit(sample, trial) for trial in trials], nan=-np.inf)
            chosen = int(merits.argmax())
            total += members[chosen]
            counts[chosen] += 1
            if merits[chosen] > best_merit:
                best_merit, best_counts = merits[chosen], counts.copy()
        return best_counts


class Stacker(Combiner):
    """A meta-learner on the members' outputs and, with `passthrough`, on the features too."""

    def __init__(self, meta: Model, passthrough: bool = False) -> None:
        self.meta = meta
        self.passthrough = passthrough

    def fit(self, outputs: Outputs, sample: Sample) -> Self:
        self.weights_ = dict.fromkeys(outputs, np.nan)
        self.meta_ = clone(self.meta).fit_sample(sample.on(self._inputs(outputs, sample.table)))
        return self

    def combine(self, outputs: Outputs, table: Table) -> np.ndarray:
        inputs = self._inputs(outputs, table)
        try:
            return self.meta_.output(inputs)
        except Exception as error:  # The meta-learner may be anybody's code.
            raise MetaLearnerFailed(f"The meta-learner cannot predict: {error}") from error

    def _inputs(self, outputs: Outputs, table: Table) -> Table:
        members = [outputs[name] for name in self.weights_]
        kind = NUMBER if members[0].ndim == 1 else PROBABILITY
        if members[0].shape[1:] == (2,):
            # Two probabilities sum to one, so the first says nothing.
            members = [proba[:, 1] for proba in members]
        values = np.column_stack(members)
        names, kinds = (
            tuple(f"output {n}" for n in range(values.shape[1])),
            (kind,) * values.shape[1],
        )
        if self.passthrough:
            values = np.hstack([values, table.values()])
            names, kinds = names + table.columns.names, kinds + table.columns.kinds
        return Table.of_values(values, Columns(names, kinds))
