"""Preparing a problem, from a study. Whatever is wrong with the input fails here."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.dataset import load
from ..data.origin import Origin
from ..data.provenance import GROUPS
from ..errors import UserError
from ..evaluation.candidate import Candidate
from ..evaluation.choosing import checked_metric
from ..evaluation.fingerprints import digest
from ..evaluation.folds import draw_folds, draw_holdout
from ..evaluation.problem import Problem
from ..models.metrics import Metric
from ..models.sample import Sample
from ..promotion.guardrails import check_guardrails
from ..promotion.served import respelt
from ..studies.building import Builder
from ..studies.files import validated
from ..studies.plan import Plan
from ..studies.portfolio import automatic_portfolio
from ..studies.schema import Study
from ..studies.squat_demo import synthetic_squats
from ..tracking.contract import Contract
from ..tracking.loading import LoggedModel, Unloadable

# Where in a study each term of a contract is written.
_SECTIONS = {"metric": "", "costs": "", "guardrails": "gate"}
_SECTIONS |= dict.fromkeys(("positive", "group", "time", "weight"), "data")


def prepare_successor(
    plan: Plan, champion: LoggedModel | None, contract: Contract | None, time_limit: float | None
) -> tuple[Plan, Problem]:
    """As `prepare`, with the champion's labels, and its contract wherever the study is silent.

    If the table suits the study but not those terms, they are left out and the verdict says so.
    """
    study = plan.study
    if contract and (terms := contract.inherited(_stated(study), study.metric)):
        document = study.model_dump(exclude_unset=True)
        for term, value in terms.items():
            section = _SECTIONS[term]
            (document.setdefault(section, {}) if section else document)[term] = value
        with suppress(UserError):
            heir = validated(Study, document, "The champion's contract")
            return prepare(replace(plan, study=heir), time_limit, champion)
    return prepare(plan, time_limit, champion)


def contract_for(plan: Plan, problem: Problem) -> Contract:
    """The contract that a model promoted by this study would leave to its successors."""
    return Contract.of(problem, plan.study.gate, _stated(plan.study))


def _stated(study: Study) -> set[str]:
    sections = {term: getattr(study, key) if key else study for term, key in _SECTIONS.items()}
    return {term for term, section in sections.items() if term in section.model_fields_set}


def prepare(
    plan: Plan, time_limit: float | None = None, champion: LoggedModel | None = None
) -> tuple[Plan, Problem]:
    """Read and audit a study's table. The plan comes back with automatic models spelt out."""
    study = plan.study
    source = synthetic_squats(bool(study.data.join)) if plan.synthetic else plan.data
    dataset = load(study.data, source, Path(plan.folder), study.holdout.keep_groups)
    frame, classify = dataset.frame, dataset.task == "classification"
    X, y = frame[dataset.features], frame[dataset.target]
    with suppress(Unloadable):  # Only a challenge needs the champion, and it reports this.
        y = respelt(y, champion) if classify else y
    sample = Sample.of(X, y, classify, dataset.weights, dataset.groups, dataset.times)
    metric = checked_metric(study.metric, sample, study.data.positive, study.costs)
    if dataset.test_size:
        train, test = np.split(np.arange(len(sample)), [-dataset.test_size])
    else:
        train, test = draw_holdout(sample.layout, study.holdout.share, study.holdout.keep_groups)
    folds = draw_folds(sample.layout, (train, test), study.folds, study.repeats)
    if not study.learners:
        portfolio = automatic_portfolio(sample.take(folds.train), metric, study.effort, time_limit)
        models = {"learners": portfolio.learners, "ensembles": portfolio.ensembles}
        rule = automatic_rule(metric, study.effort, time_limit)
        plan = replace(plan, study=study.model_copy(update=models), automatic=rule)
    keys = {name: frame[name] for name in dataset.ids}
    if dataset.group:
        keys |= dict.fromkeys([dataset.group, GROUPS], frame[dataset.group])
    readings = [] if plan.synthetic else [reading.describe() for reading in dataset.readings]
    notes = [metric.note] if metric.note else []
    origin = Origin(
        frame,
        keys,
        source="synthetic squats" if plan.synthetic else dataset.readings[0].name,
        findings=readings + [finding.message for finding in dataset.findings] + notes,
        spelling=dataset.spelling,
        encoding=dataset.readings[0].encoding,
        read=study.data.read,
        target=dataset.target,
        group=dataset.group,
        time=dataset.time,
        weight=dataset.weight,
        times=frame[dataset.time] if dataset.time else None,
        accepted=study.data.accept,
        synthetic=plan.synthetic,
        test_size=dataset.test_size,
    )
    problem = Problem(study.name, sample, folds, metric, origin)
    check_guardrails(problem, study.gate.guardrails)
    return plan, problem


def automatic_rule(metric: Metric, effort: str, time_limit: float | None) -> str:
    """A digest of what, besides the table, decides the automatic study's models."""
    return digest(metric.name, metric.settings, effort, time_limit if effort == "best" else None)


def candidates_of(plan: Plan, problem: Problem) -> dict[str, Candidate]:
    """The study's learners and ensembles, unfitted."""
    models = _builder(plan, problem).models()
    return {
        name: Candidate(model, problem.sample, plan.automatic and digest(plan.automatic, name))
        for name, model in models.items()
    }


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
