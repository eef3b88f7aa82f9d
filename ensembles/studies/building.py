"""Turning a study's learners and ensembles into unfitted estimators."""

from dataclasses import dataclass
from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor

from ..errors import UserError, suggest
from ..evaluation.choosing import other_metric
from ..models.bagging import Bagging
from ..models.base import Model
from ..models.combiners import Average, Combiner, HardVote, ScoreWeighted, Selection, Stacker
from ..models.decisions import RuledClassifier, Shifted, with_rule
from ..models.ensemble import Ensemble
from ..models.label_rules import LabelRule, Tilt, rule_for
from ..models.learner import Learner
from ..models.metrics import OF_ONE_CLASS, Metric
from ..models.sample import Sample
from ..models.search import Search
from .catalogue import check_parameters, default_encoding, make_estimator, make_step
from .objectives import objective_for
from .schema import EnsembleSpec, LearnerSpec, Portfolio

BLEND_SHARE = 0.2


def constant_for(metric: Metric) -> Any:
    """The predictor that ignores its inputs, set to do as well on the metric as one can."""
    if metric.needs != "values":
        rule = rule_for(metric, constant=True)
        return RuledClassifier(DummyClassifier(), rule) if rule else DummyClassifier()
    return DummyRegressor(**objective_for(LearnerSpec(model="constant"), metric))


@dataclass(frozen=True)
class Builder:
    """Builds a portfolio's models for one target and metric.

    `sample` is only used to check metrics. `folds` is how many inner folds a combiner learns from.
    """

    portfolio: Portfolio
    features: list[str]
    sample: Sample
    metric: Metric
    folds: int

    @property
    def classify(self) -> bool:
        return self.sample.classes is not None

    def models(self) -> dict[str, Model]:
        """Every learner and ensemble, each with the label rule that the metric calls for."""
        # Members have no rule of their own, so that their fits are shared.
        plain: dict[str, Model] = {
            name: self.learner(spec, f"learners.{name}")
            for name, spec in self.portfolio.learners.items()
        }
        rules = {name: self._learner_rule(spec) for name, spec in self.portfolio.learners.items()}
        for name, spec in self.portfolio.ensembles.items():
            plain[name] = self._ensemble(spec, plain, f"ensembles.{name}")
            rules[name] = self._ensemble_rule(spec, f"ensembles.{name}")
        return {name: with_rule(plain[name], rules[name], name, self.folds) for name in plain}

    def baseline(self, spec: LearnerSpec) -> Model:
        """The study's baseline, with the label rule that the metric calls for."""
        learner = self.learner(spec, "baseline")
        return with_rule(learner, self._learner_rule(spec), "baseline", self.folds)

    def learner(self, spec: LearnerSpec, place: str) -> Learner | Search:
        estimator = make_estimator(spec, self.classify, place)
        if objective := objective_for(spec, self.metric):
            estimator.set_params(**objective)
        learner = Learner(
            estimator,
            self._columns(spec.features),
            spec.encoding or default_encoding(spec.model),
            [make_step(step, f"{place}.preprocess") for step in spec.preprocess] or None,
            spec.bootstrap,
            spec.noise,
        )
        if spec.search is None:
            return learner
        check_parameters(learner.estimator, spec.search.grid, f"{place}.search.grid")
        metric = self._inner_metric(None, place)
        return Search(learner, spec.search.grid, metric, spec.search.trials, spec.search.folds)

    def _ensemble(self, spec: EnsembleSpec, built: dict[str, Model], place: str) -> Model:
        if spec.kind == "bagging":
            bagged = self.portfolio.learners[spec.learner]
            return Bagging(
                self.learner(bagged.model_copy(update={"features": None}), place),
                spec.bags,
                spec.rows,
                spec.replace_rows,
                spec.columns,
                spec.replace_columns,
                self._columns(bagged.features),
            )
        members = {name: built[name] for name in spec.members}
        blend = spec.validation or (BLEND_SHARE if spec.kind == "blending" else None)
        combiner, quantile = self._combiner(spec, place), self.metric.quantile
        if spec.kind == "selection" and not spec.metric and quantile and quantile != 0.5:
            combiner = Shifted(combiner, quantile)
        return Ensemble(members, combiner, self.folds, blend)

    def _combiner(self, spec: EnsembleSpec, place: str) -> Combiner:
        if spec.kind == "hard_vote":
            if not self.classify:
                raise UserError(f"{place}: a hard vote needs classes. Use `kind: average`.")
            return HardVote(spec.weights)
        if spec.kind in ("average", "soft_vote"):
            return Average(spec.weights)
        if spec.kind == "weighted_average":
            return ScoreWeighted(self._inner_metric(spec.metric, place))
        if spec.kind == "selection":
            metric = self._inner_metric(spec.metric, place, bool(spec.tilt_for))
            return Selection(metric, spec.steps, spec.min_weight, spec.min_gain, spec.calibrate)
        meta = spec.meta or LearnerSpec(model="logistic" if self.classify else "ridge_cv")
        if meta.features:
            raise UserError(f"{place}.meta: it sees the members' outputs. Remove `features`.")
        return Stacker(self.learner(meta, f"{place}.meta"), spec.passthrough)

    def _learner_rule(self, spec: LearnerSpec) -> LabelRule | None:
        return rule_for(self.metric, constant=spec.model == "constant")

    def _ensemble_rule(self, spec: EnsembleSpec, place: str) -> LabelRule | None:
        if spec.tilt_for:
            metric = other_metric(self.metric, spec.tilt_for, self.sample, f"{place}.tilt_for")
            if metric.needs != "labels":
                raise UserError(f"{place}.tilt_for needs classes and a metric of labels, like f1.")
            return Tilt(metric)
        # A hard vote goes to the majority by definition.
        return None if spec.kind == "hard_vote" and not self.metric.costs else rule_for(self.metric)

    def _inner_metric(self, name: str | None, place: str, tilted: bool = False) -> Metric | str:
        """The metric by which a combiner or a search compares outputs that have no rule yet."""
        metric = self.metric
        if name:
            metric = other_metric(metric, name, self.sample, f"{place}.metric")
        elif metric.needs == "labels" and rule_for(metric) and not tilted:
            # The rule will choose the labels, so it needs good probabilities to choose from.
            return "log_loss"
        # A plain name keeps the recipe the same when settings that it ignores change.
        plain = metric.path == metric.name and metric.name.isidentifier()
        return metric.name if plain and metric.name not in (*OF_ONE_CLASS, "cost") else metric

    def _columns(self, name: str | None) -> list[str] | None:
        chosen = self.portfolio.feature_sets.get(name or "")
        if chosen is None or not (chosen.columns or chosen.contains):
            return None
        folded = {feature.casefold() for feature in self.features}
        for column in chosen.columns:
            if column.casefold() not in folded:
                hint = suggest(column, self.features)
                raise UserError(f"feature_sets.{name}: {column!r} is not a feature. {hint}")
        listed = {column.casefold() for column in chosen.columns}
        columns = [
            feature
            for feature in self.features
            if feature.casefold() in listed
            or any(part.casefold() in feature.casefold() for part in chosen.contains)
        ]
        if not columns:
            raise UserError(f"feature_sets.{name} matches no feature. Check `contains`.")
        return columns
