"""Fitting any scikit-learn-compatible estimator with whatever extras it takes."""

from collections.abc import Iterator
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def fit_parameters(estimator: Any, **offered: Any) -> dict[str, Any]:
    """Those of the offered arguments that the estimator's `fit` takes, under the names it wants."""
    offered = {name: value for name, value in offered.items() if value is not None}
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        taken = fit_parameters(last, **offered)
        return {f"{step}__{name}": value for name, value in taken.items()}
    taken = {name: value for name, value in offered.items() if has_fit_parameter(estimator, name)}
    if taken or not _passes_arguments_on(estimator):
        return taken
    inner = getattr(estimator, "estimator", None) or getattr(estimator, "regressor", None)
    members, weights = getattr(estimator, "estimators", None), offered.get("sample_weight")
    if inner is not None:
        taken = fit_parameters(inner, sample_weight=weights)
    elif members and all("sample_weight" in fit_parameters(one, **offered) for _, one in members):
        # Voting and stacking hand one `sample_weight` to every member.
        taken = {"sample_weight": weights}
    if "groups" in offered and hasattr(estimator, "refit") and hasattr(estimator, "cv"):
        taken["groups"] = offered["groups"]
    return taken


def _passes_arguments_on(estimator: Any) -> bool:
    return any(has_fit_parameter(estimator, name) for name in ("params", "fit_params", "kwargs"))


def parts(thing: Any) -> Iterator[Any]:
    """Yield an estimator and every estimator among its parameters, at any depth."""
    if isinstance(thing, dict):
        thing = list(thing.values())
    if isinstance(thing, list | tuple):
        for item in thing:
            yield from parts(item)
    elif hasattr(thing, "get_params") and not isinstance(thing, type):
        yield thing
        yield from parts(thing.get_params(deep=False))
