"""From a study's words to unfitted estimators."""

from dataclasses import dataclass

from ..errors import UserError, suggest
from ..evaluation.metric_names import judges_labels
from ..evaluation.scoring import checked_metric
from ..models.bagging import Bagging
from ..models.base import Model
from ..models.combiners import Average, Combiner, HardVote, ScoreWeighted, Selection, Stacker
from ..models.ensemble import Ensemble
from ..models.learner import Learner
from ..models.search import Search
from .catalogue import check_parameters, default_encoding, make_estimator, make_step
from .schema import EnsembleSpec, LearnerSpec, Portfolio

BLEND_SHARE = 0.2


@dataclass(frozen=True)
class Builder:
    """`folds` is how many inner folds a combiner learns from."""

    portfolio: Portfolio
    features: list[str]
    classify: bool
    metric: str
    folds: int

    def models(self) -> dict[str, Model]:
        built: dict[str, Model] = {
            name: self.learner(spec, f"learners.{name}")
            for name, spec in self.portfolio.learners.items()
        }
        for name, spec in self.portfolio.ensembles.items():
            built[name] = self._ensemble(spec, built, f"ensembles.{name}")
        return built

    def learner(self, spec: LearnerSpec, place: str) -> Learner | Search:
        learner = Learner(
            make_estimator(spec, self.classify, place),
            self._columns(spec.features),
            spec.encoding or default_encoding(spec.model),
            [make_step(step, f"{place}.preprocess") for step in spec.preprocess] or None,
            spec.bootstrap,
            spec.noise,
        )
        if spec.search is None:
            return learner
        check_parameters(learner.estimator, spec.search.grid, f"{place}.search.grid")
        return Search(learner, spec.search.grid, self.metric, spec.search.trials, spec.search.folds)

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
        return Ensemble(members, self._combiner(spec, place), self.folds, blend)

    def _combiner(self, spec: EnsembleSpec, place: str) -> Combiner:
        if spec.metric:
            checked_metric(spec.metric, self.classify, f"{place}.metric")
        if spec.kind == "hard_vote":
            if not self.classify:
                raise UserError(f"{place}: a hard vote needs classes. Use `kind: average`.")
            return HardVote(spec.weights)
        if spec.kind in ("average", "soft_vote"):
            return Average(spec.weights)
        if spec.kind == "weighted_average":
            return ScoreWeighted(spec.metric or self.metric)
        if spec.kind == "selection":
            if spec.tilt_for and not (self.classify and judges_labels(spec.tilt_for)):
                raise UserError(
                    f"{place}.tilt_for needs classes and a metric of labels, such as f1."
                )
            return Selection(spec.metric or self.metric, spec.steps, spec.min_weight, spec.tilt_for)
        meta = spec.meta or LearnerSpec(model="logistic" if self.classify else "ridge_cv")
        if meta.features:
            raise UserError(f"{place}.meta: it sees the members' outputs. Remove `features`.")
        return Stacker(self.learner(meta, f"{place}.meta"), spec.passthrough)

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
