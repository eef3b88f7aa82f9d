"""Models that fit their decisions to the metric: labels by a rule, or values at a quantile."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier

from .adapting import fitted_clone
from .base import Model, tested_rows
from .combiners import Average, Combiner, Outputs, Selection, Stacker
from .ensemble import Ensemble
from .label_rules import LabelRule, at_threshold, rule_for
from .labels import class_place
from .metrics import Metric
from .prediction import Prediction
from .sample import Sample
from .table import Table

INNER_FOLDS = 3


class Deciding(Combiner):
    """A combiner followed by a label rule, which learns from the same out-of-fold outputs."""

    def __init__(self, combiner: Combiner, rule: LabelRule) -> None:
        self.combiner = combiner
        self.rule = rule

    @property
    def learns(self) -> bool:  # type: ignore[override]
        return self.combiner.learns or self.rule.learns

    @property
    def enough_rows(self) -> float:  # type: ignore[override]
        # As many as a selection, so that the two share their inner fits.
        return self.combiner.enough_rows if self.combiner.learns else Selection.enough_rows

    @property
    def drops_members(self) -> bool:  # type: ignore[override]
        return self.combiner.drops_members

    def fit(self, outputs: Outputs, sample: Sample) -> Self:
        self.combiner_ = clone(self.combiner).fit(outputs, sample)
        self.weights_ = self.combiner_.weights_
        proba = np.empty(0)
        if self.rule.learns and isinstance(self.combiner, Stacker):
            proba, sample = self._cross_fitted(outputs, sample)
        elif self.rule.learns:
            proba = self.combine(outputs, sample.table)
        self.rule_ = clone(self.rule).fit(proba, sample)
        return self

    def combine(self, outputs: Outputs, table: Table) -> np.ndarray:
        return self.combiner_.combine(outputs, table)

    def decide(self, output: np.ndarray) -> Prediction:
        return Prediction(self.rule_.choose(output), output)

    def _cross_fitted(self, outputs: Outputs, sample: Sample) -> tuple[np.ndarray, Sample]:
        """Out-of-fold outputs of the combiner, since a meta-learner can learn rows by heart."""
        splits, parts = sample.layout.inner_folds(INNER_FOLDS), []
        for train, test in splits:
            seen, unseen = ({n: out[rows] for n, out in outputs.items()} for rows in (train, test))
            fitted = clone(self.combiner).fit(seen, sample.take(train))
            parts.append(fitted.combine(unseen, sample.table.take(test)))
        return np.concatenate(parts), sample.take(tested_rows(splits))


class Shifted(Combiner):
    """A selection among members that are each moved to predict a quantile of the target.

    Most learners aim at the mean, and would otherwise be of no use under a pinball loss.
    """

    enough_rows, drops_members = Selection.enough_rows, Selection.drops_members

    def __init__(self, selection: Combiner, quantile: float) -> None:
        self.selection = selection
        self.quantile = quantile

    def fit(self, outputs: Outputs, sample: Sample) -> Self:
        options: dict[str, Any] = {"weights": sample.weights, "method": "inverted_cdf"}
        self.shifts_ = {
            name: float(np.quantile(sample.y - output, self.quantile, **options))
            for name, output in outputs.items()
        }
        self.selection_ = clone(self.selection).fit(self._moved(outputs), sample)
        self.weights_ = self.selection_.weights_
        return self

    def combine(self, outputs: Outputs, table: Table) -> np.ndarray:
        return self.selection_.combine(self._moved(outputs), table)

    def _moved(self, outputs: Outputs) -> Outputs:
        return {name: output + self.shifts_[name] for name, output in outputs.items()}


class RuledClassifier(ClassifierMixin, BaseEstimator):
    """Any classifier with probabilities, made to choose its labels by a rule."""

    def __init__(self, estimator: Any, rule: LabelRule) -> None:
        self.estimator = estimator
        self.rule = rule

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        sample = Sample.of(X, y, True, sample_weight, groups, time)
        assert sample.classes is not None
        self.estimator_, self.classes_ = fitted_clone(self.estimator, sample), sample.classes
        proba, rule = np.empty(0), clone(self.rule)
        if rule.learns:
            splits, parts = sample.layout.inner_folds(INNER_FOLDS), []
            for train, test in splits:
                fitted = fitted_clone(self.estimator, sample.take(train))
                parts.append(self._proba(fitted, sample.table.take(test).raw()))
            proba, sample = np.concatenate(parts), sample.take(tested_rows(splits))
        self.rule_ = rule.fit(proba, sample)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.rule_.choose(self.predict_proba(X))]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._proba(self.estimator_, X)

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    @property
    def n_features_in_(self) -> Any:
        return self.estimator_.n_features_in_

    def _proba(self, model: Any, X: Any) -> np.ndarray:
        given = model.predict_proba(X)
        proba = np.zeros((len(given), len(self.classes_)))
        proba[:, [class_place(label, self.classes_) for label in model.classes_]] = given
        return proba


def with_rule(model: Model, rule: LabelRule | None, name: str, folds: int) -> Model:
    """The model, choosing labels by the rule. A lone learner becomes an ensemble of one."""
    if rule is None:
        return model
    if not isinstance(model, Ensemble):
        model = Ensemble({name: model}, Average(), folds)
    combiner = model.combiner.combiner if isinstance(model.combiner, Deciding) else model.combiner
    return clone(model).set_params(combiner=Deciding(combiner, rule))


def with_costs(estimator: Any, metric: Metric) -> Any:
    """The classifier, made to predict the least costly label if there are costs and it can."""
    rule = rule_for(metric) if metric.costs else None
    if rule is None or not (is_classifier(estimator) and hasattr(estimator, "predict_proba")):
        return estimator
    if isinstance(estimator, Model):
        return with_rule(estimator, rule, "model", INNER_FOLDS)
    inner = estimator.estimator if isinstance(estimator, RuledClassifier) else estimator
    return RuledClassifier(inner, rule)


def threshold_of(model: Any) -> float | None:
    """The threshold that a fitted model has chosen, or None if it has none."""
    rule = getattr(getattr(model, "combiner_", model), "rule_", None)
    return getattr(rule, "threshold_", None)


def threshold_curve(
    metric: Metric, sample: Sample, proba: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Thresholds from 0 to 1 for the positive class, and a metric of labels' score at each."""
    place = class_place(metric.positive, sample.classes)
    thresholds = np.linspace(0, 1, 101)
    choices = (Prediction(at_threshold(proba, place, one), proba) for one in thresholds)
    return thresholds, metric.sign * np.array([metric.merit(sample, one) for one in choices])
