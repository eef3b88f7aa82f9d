"""Preparing a problem, from a study or from arrays. Whatever is wrong with the input fails here."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.dataset import load
from ..data.origin import Origin
from ..data.provenance import GROUPS
from ..evaluation.candidate import Candidate
from ..evaluation.choosing import checked_metric
from ..evaluation.folds import draw_folds, draw_holdout
from ..evaluation.problem import Problem
from ..models.sample import Sample
from ..promotion.guardrails import check_guardrails
from ..studies.building import Builder
from ..studies.plan import Plan
from ..studies.portfolio import automatic_portfolio
from ..studies.squat_demo import synthetic_squats


def prepare(plan: Plan) -> tuple[Plan, Problem]:
    """Read and audit a study's table. The plan comes back with automatic models spelt out."""
    study = plan.study
    source = synthetic_squats(bool(study.data.join)) if plan.synthetic else plan.data
    dataset = load(study.data, source, Path(plan.folder))
    frame, classify = dataset.frame, dataset.task == "classification"
    X, y = frame[dataset.features], frame[dataset.target]
    sample = Sample.of(X, y, classify, dataset.weights, dataset.groups, dataset.times)
    metric = checked_metric(study.metric, sample, study.data.positive, study.costs)
    if dataset.test_size:
        train, test = np.split(np.arange(len(sample)), [-dataset.test_size])
    else:
        train, test = draw_holdout(sample.layout, study.holdout.share, study.holdout.keep_groups)
    folds = draw_folds(sample.layout, (train, test), study.folds, study.repeats)
    if not study.learners:
        portfolio = automatic_portfolio(sample.take(folds.train), metric)
        models = {"learners": portfolio.learners, "ensembles": portfolio.ensembles}
        plan = replace(plan, study=study.model_copy(update=models))
    keys = {name: frame[name] for name in dataset.ids}
    if dataset.group:
        keys |= dict.fromkeys([dataset.group, GROUPS], frame[dataset.group])
    readings = [] if plan.synthetic else [reading.describe() for reading in dataset.readings]
    origin = Origin(
        frame,
        keys,
        source="synthetic squats" if plan.synthetic else dataset.readings[0].name,
        findings=readings + [finding.message for finding in dataset.findings],
        spelling=dataset.spelling,
        encoding=dataset.readings[0].encoding,
        read=study.data.read,
        target=dataset.target,
        synthetic=plan.synthetic,
        test_size=dataset.test_size,
    )
    problem = Problem(study.name, sample, folds, metric, origin)
    check_guardrails(problem, study.gate.guardrails)
    return plan, problem


def candidates_of(plan: Plan, problem: Problem) -> dict[str, Candidate]:
    """The study's learners and ensembles, unfitted."""
    models = _builder(plan, problem).models()
    return {name: Candidate(model, problem.sample) for name, model in models.items()}


def baseline_of(plan: Plan, problem: Problem) -> Candidate | None:
    """The study's baseline, unfitted, if it declares one."""
    spec, builder = plan.study.baseline, _builder(plan, problem)
    if spec is None:
        return None
    named = builder.models().get(spec.model) if spec.model_fields_set == {"model"} else None
    return Candidate(named or builder.baseline(spec), problem.sample)


def _builder(plan: Plan, problem: Problem) -> Builder:
    features, folds = list(problem.sample.table.raw()), len(problem.folds.repeats[0])
    return Builder(plan.study, features, problem.sample, problem.metric, folds)
