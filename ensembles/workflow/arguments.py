"""Preparing a problem and its candidates from the arguments of the Python functions."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from ..auto import AutoEnsemble
from ..data.findings import Finding
from ..data.identifiers import group_copies
from ..data.origin import Origin
from ..data.provenance import GROUPS, as_values
from ..errors import UserError
from ..evaluation.candidate import Candidate
from ..evaluation.choosing import Scoring, checked_metric
from ..evaluation.folds import draw_holdout, folds_from_cv
from ..evaluation.jobs import standardised
from ..evaluation.problem import Problem
from ..evaluation.recipes import Recipe
from ..evaluation.refitting import why_not_refittable
from ..evaluation.runner import Runner
from ..gate.verdict import Verdict
from ..models.decisions import with_costs
from ..models.sample import Sample
from ..models.table import as_frame
from ..studies.schema import CHAMPION
from ..tracking.contract import UNNAMED, contract_of, scorer_of
from ..tracking.loading import LoggedModel
from ..tracking.runs import Tracker


def named_estimators(given: Any) -> dict[str, Any]:
    """One estimator or a dict of them, as a dict."""
    named = given if isinstance(given, Mapping) else {"challenger": given}
    if not named or CHAMPION in named:
        raise UserError(f"Give at least one challenger, under any name but {CHAMPION!r}.")
    return {str(name): estimator for name, estimator in named.items()}


def are_classifiers(models: dict[str, Any]) -> bool:
    """Whether the models classify, after checking that they are estimators of one kind."""
    for name, model in models.items():
        if isinstance(model, type) or not hasattr(model, "__sklearn_tags__"):
            raise UserError(f"{name} is {model!r:.60}. Pass a scikit-learn estimator.")
    if len(kinds := {is_classifier(model) for model in models.values()}) > 1:
        raise UserError("Classifiers and regressors cannot be compared. Pass models of one kind.")
    return bool(kinds.pop())


def default_scoring(challengers: dict[str, Any], champion: Any) -> str | None:
    """Accuracy where the champion or every challenger lacks probabilities; else the usual."""
    offers = [hasattr(model, "predict_proba") for model in challengers.values()]
    fair = any(offers) and (champion is None or hasattr(champion, "predict_proba"))
    return None if fair or not are_classifiers(challengers) else "accuracy"


def inherit(
    tracker: Tracker,
    champion: LoggedModel | None,
    given: dict[str, Any],
    challengers: dict[str, Any],
    X: Any,
    y: Any,
) -> dict[str, Any]:
    """The `given` terms, filled in from the champion's contract and then with the defaults.

    A term that these rows cannot take is left out, and the verdict says so.
    """
    stated = {term for term, value in given.items() if value is not None}
    terms = {term: None if value is False else value for term, value in given.items()}
    if champion and (contract := contract_of(tracker, champion)):
        inherited, frame = contract.inherited(stated, given["metric"]), as_frame(X)
        if contract.scoring is None and not stated & {"metric", "costs"}:
            inherited["metric"] = scorer_of(champion)
        for term in {"group", "time", "weight"} & inherited.keys():
            inherited[term] = frame.get(inherited[term]) if hasattr(frame, "columns") else None
        terms |= inherited
        try:
            sample = Sample.of(X, y, are_classifiers(challengers))
            checked_metric(terms["metric"], sample, terms["positive"], terms["costs"])
        except ValueError:
            terms |= {term: given[term] for term in ("metric", "positive", "costs")}
    if terms["metric"] is None and not terms["costs"]:
        terms["metric"] = default_scoring(challengers, champion and champion.predictor)
    return terms


def problem_from_arrays(
    name: str,
    X: Any,
    y: Any,
    classify: bool,
    holdout: float,
    cv: Any,
    accepted: list[str],
    *,
    metric: Scoring,
    positive: Any,
    costs: Any,
    group: Any,
    time: Any,
    weight: Any,
) -> Problem:
    """A problem from scikit-learn's arguments."""
    if isinstance(X, list):
        ragged = len({len(row) for row in X if isinstance(row, list)}) > 1
        X = np.fromiter(X, dtype=object) if ragged else np.asarray(X)
    try:
        sample = Sample.of(X, y, classify, weight, group, time)
    except (TypeError, ValueError) as error:
        raise UserError(f"X and y cannot be used: {error}") from None
    settled = checked_metric(metric, sample, positive, costs, "scoring")
    layout = sample.layout
    copies: list[Finding] = []
    if group is None and time is None and (cv is None or isinstance(cv, int)):
        groups, copies = _copies(X, sample.y)
        sample = replace(sample, layout=(layout := replace(layout, groups=groups)))
    if isinstance(cv, TimeSeriesSplit) and time is None:
        layout = replace(layout, time=np.arange(len(sample)))
    # Splits that are given as lists of rows leave none over.
    outer = draw_holdout(layout, 0 if isinstance(cv, PredefinedSplit | Iterable) else holdout)
    origin = Origin(
        X,
        {} if group is None else {GROUPS: pd.Series(np.asarray(group))},
        findings=[one.message for one in copies] + ([settled.note] if settled.note else []),
        group=_column_name(group),
        time=_column_name(time),
        weight=_column_name(weight),
        times=None if time is None else pd.Series(np.asarray(time)),
        accepted=[accepted] if isinstance(accepted, str) else list(accepted),
    )
    return Problem(name, sample, folds_from_cv(cv, sample, outer), settled, origin)


def _copies(X: Any, y: np.ndarray) -> tuple[np.ndarray | None, list[Finding]]:
    try:
        values = as_values(X)[1]
    except ValueError:  # Images, say, which an estimator may take though they are no table.
        return None, []
    return group_copies(pd.DataFrame(values).assign(y=y), "y")


def _column_name(values: Any) -> str | None:
    name = getattr(values, "name", None)
    return None if values is None else name if isinstance(name, str) and name else UNNAMED


def as_candidates(models: dict[str, Any], problem: Problem) -> dict[str, Candidate]:
    """The models as the engine fits them. Challengers predict the label of least cost, if any."""
    metric, sample, candidates = problem.metric, problem.sample, {}
    for name, model in models.items():
        if isinstance(model, AutoEnsemble):
            if problem.classify:
                labels = {"positive": metric.positive, "costs": metric.costs}
                unset = {key: labels[key] for key in labels if model.get_params()[key] is None}
                model = clone(model).set_params(**unset)
            rule = Recipe.of(clone(model).set_params(n_jobs=None)).digest
            candidates[name] = Candidate(
                model.recipe(sample.take(problem.folds.train)), sample, rule
            )
        else:
            model = standardised(model)
            estimator = model if name == CHAMPION else with_costs(model, metric)
            candidates[name] = Candidate(estimator, sample)
    return candidates


def call_as_text(function: Callable[..., Any], given: dict[str, Any]) -> str:
    """The call that was made. Arrays and other objects go by their arguments' names."""
    words = []
    for name, parameter in inspect.signature(function).parameters.items():
        value = given[name]
        if parameter.kind is not parameter.KEYWORD_ONLY:
            words.append(name)
        elif not isinstance(value, str | float | int | dict | None):
            words.append(f"{name}={name}")
        elif value != parameter.default:
            words.append(f"{name}={value!r}")
    return f"ensembles.{function.__name__}({', '.join(words)})"


def pass_on_warnings(runner: Runner) -> None:
    """Raise each distinct warning of the fits once, at the caller's line."""
    for text in runner.warnings:
        warnings.warn(text, stacklevel=4)


def refuse_unrefittable(models: dict[str, Any]) -> Verdict | None:
    """The verdict `blocked`, if fitting a copy of some model would not train it afresh."""
    for name, model in models.items():
        if why := why_not_refittable(model):
            return Verdict.blocked(f"Nothing was tested, as {name} {why}.").adding(
                "Log the fitted model, and compare it on unseen rows with "
                "`ensembles challenge --model URI --trained-on TABLE`."
            )
    return None
