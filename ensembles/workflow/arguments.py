"""Preparing a problem and its candidates from the arguments of the Python functions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from ..auto import AutoEnsemble
from ..data.origin import Origin
from ..data.provenance import GROUPS
from ..errors import UserError
from ..evaluation.candidate import Candidate
from ..evaluation.choosing import Scoring, checked_metric
from ..evaluation.folds import draw_holdout, folds_from_cv
from ..evaluation.jobs import standardised
from ..evaluation.problem import Problem
from ..evaluation.refitting import why_not_refittable
from ..gate.verdict import Verdict
from ..models.sample import Sample
from ..studies.schema import CHAMPION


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


def problem_from_arrays(
    name: str,
    X: Any,
    y: Any,
    classify: bool,
    *,
    holdout: float,
    scoring: Scoring,
    cv: Any,
    groups: Any,
    time: Any,
    sample_weight: Any,
) -> Problem:
    """A problem from scikit-learn's arguments."""
    if isinstance(X, list):
        X = np.asarray(X)
    try:
        sample = Sample.of(X, y, classify, sample_weight, groups, time)
    except (TypeError, ValueError) as error:
        raise UserError(f"X and y cannot be used: {error}") from None
    metric = checked_metric(scoring, sample, place="scoring")
    keys = {} if groups is None else {GROUPS: pd.Series(np.asarray(groups))}
    layout = sample.layout
    if isinstance(cv, TimeSeriesSplit) and time is None:
        layout = replace(layout, time=np.arange(len(sample)))
    # Splits that are given as lists of rows leave none over.
    outer = draw_holdout(layout, 0 if isinstance(cv, PredefinedSplit | Iterable) else holdout)
    return Problem(name, sample, folds_from_cv(cv, sample, outer), metric, Origin(X, keys))


def as_candidates(models: dict[str, Any], problem: Problem) -> dict[str, Candidate]:
    training = problem.sample.take(problem.folds.train)
    return {
        name: Candidate(
            model.recipe(training) if isinstance(model, AutoEnsemble) else standardised(model),
            problem.sample,
        )
        for name, model in models.items()
    }


def refuse_unrefittable(models: dict[str, Any]) -> Verdict | None:
    """The verdict `blocked`, if fitting a copy of some model would not train it afresh."""
    for name, model in models.items():
        if why := why_not_refittable(model):
            return Verdict.blocked(f"Nothing was tested, as {name} {why}.").adding(
                "Log the fitted model, and compare it on unseen rows with "
                "`ensembles challenge --model URI --trained-on TABLE`."
            )
    return None
