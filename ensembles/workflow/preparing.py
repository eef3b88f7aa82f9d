"""From a plan to everything that fitting needs. Whatever is wrong with the input fails here."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..data.dataset import Dataset, load
from ..data.provenance import GROUPS
from ..evaluation.engine import Candidate
from ..evaluation.folds import draw_folds, draw_holdout
from ..evaluation.scoring import checked_metric, try_metric
from ..models.sample import Sample
from ..studies.building import Builder
from ..studies.portfolio import automatic_portfolio
from ..studies.squat_demo import synthetic_squats
from .guardrails import check_guardrails
from .options import Plan
from .problem import Problem


@dataclass(frozen=True)
class Prepared:
    """`plan` has its models spelt out, automatic ones too."""

    plan: Plan
    dataset: Dataset
    problem: Problem

    @cached_property
    def candidates(self) -> dict[str, Candidate]:
        models = self._builder.models()
        return {name: Candidate(model, self.problem.sample) for name, model in models.items()}

    @cached_property
    def baseline(self) -> Candidate | None:
        spec = self.plan.study.baseline
        if spec is None:
            return None
        if spec.model_fields_set == {"model"} and spec.model in self.candidates:
            return self.candidates[spec.model]
        return Candidate(self._builder.learner(spec, "baseline"), self.problem.sample)

    @property
    def _builder(self) -> Builder:
        problem = self.problem
        folds = len(problem.folds.repeats[0])
        features = self.dataset.features
        return Builder(self.plan.study, features, problem.classify, problem.metric.name, folds)


def prepare(plan: Plan) -> Prepared:
    study = plan.study
    source = synthetic_squats(bool(study.data.join)) if plan.synthetic else plan.data
    dataset = load(study.data, source, Path(plan.folder))
    frame, classify = dataset.frame, dataset.task == "classification"
    X, y = frame[dataset.features], frame[dataset.target]
    sample = Sample.of(X, y, classify, dataset.weights, dataset.groups, dataset.times)
    metric = checked_metric(study.metric, classify)
    try_metric(metric, sample)
    if dataset.test_size:
        train, test = np.split(np.arange(len(sample)), [-dataset.test_size])
    else:
        train, test = draw_holdout(sample.layout, study.holdout.share, study.holdout.keep_groups)
    folds = draw_folds(sample.layout, (train, test), study.folds, study.repeats)
    if not study.learners:
        portfolio = automatic_portfolio(sample.take(folds.train), metric.name)
        models = {"learners": portfolio.learners, "ensembles": portfolio.ensembles}
        plan = replace(plan, study=study.model_copy(update=models))
    keys = {name: frame[name] for name in dataset.ids}
    if dataset.group:
        keys |= dict.fromkeys([dataset.group, GROUPS], frame[dataset.group])
    findings = [] if plan.synthetic else [reading.describe() for reading in dataset.readings]
    problem = Problem(
        study.name,
        sample,
        folds,
        metric,
        study.gate,
        frame,
        default_metric=study.metric is None,
        keys=keys,
        source="synthetic squats" if plan.synthetic else dataset.readings[0].name,
        findings=findings + [finding.message for finding in dataset.findings],
        spelling=dataset.spelling,
        read=study.data.read,
        target=dataset.target,
        synthetic=plan.synthetic,
    )
    check_guardrails(problem)
    return Prepared(plan, dataset, problem)
