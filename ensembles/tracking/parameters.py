"""A model's settings as a few readable run parameters."""

import inspect
from typing import Any

from sklearn.pipeline import Pipeline

from ..evaluation.problem import Problem
from ..models.bagging import Bagging
from ..models.ensemble import Ensemble
from ..models.learner import Learner
from ..models.search import Search

# How a model runs, not what it is.
_NOISE = {"n_jobs", "verbose", "force_row_wise", "objective", "enable_categorical", "missing"}


def run_parameters(model: Any) -> dict[str, object]:
    """The UI plots the first three parameters by name, so those that all runs share sort first."""
    settings = describe(model)
    return {"model": settings.pop("model")} | {f"setting.{k}": v for k, v in settings.items()}


def study_parameters(problem: Problem) -> dict[str, object]:
    """A parent run's parameters. The first three match its models', for comparing them all."""
    return {
        "model": "(best of the study)",
        "name": problem.name,
        "role": "study",
        "study.data": problem.origin.source,
        "study.rows": len(problem.sample),
        "study.holdout_rows": len(problem.folds.holdout),
        "study.folds": problem.folds.describe(),
        "study.metric": problem.metric.name,
    }


def describe(model: Any) -> dict[str, object]:
    """`model` names the method; the rest are the settings that differ from its defaults."""
    if isinstance(model, Ensemble) and len(model.members) == 1:
        return describe(next(iter(model.members.values())))
    if isinstance(model, Ensemble):
        settings = {"model": type(model.combiner).__name__, **_changed(model.combiner)}
        if meta := settings.pop("meta", None):
            settings["meta"] = _one_line(meta.estimator if isinstance(meta, Learner) else meta)
        blend = {"validation": model.blend} if model.blend else {}
        return {**settings, **blend, "members": ", ".join(model.members)}
    if isinstance(model, Bagging):
        inner = describe(model.learner)
        return {**inner, **_changed(model, "learner"), "model": f"Bagging of {inner['model']}"}
    if isinstance(model, Search):
        return {**describe(model.learner), "search": model.grid}
    if isinstance(model, Learner):
        settings = _changed(model, "estimator", "encoding", "steps")
        if "bootstrap" in settings:
            settings["bootstrap_seed"] = settings.pop("bootstrap")
        return {**describe(model.estimator), **settings, **_steps(model.steps or [])}
    if isinstance(model, Pipeline):
        return {**describe(model[-1]), **_steps([step for _, step in model.steps[:-1]])}
    return {**_changed(model), "model": type(model).__name__}


def _steps(steps: list[Any]) -> dict[str, object]:
    return {"preprocess": ", ".join(map(_one_line, steps))} if steps else {}


def _one_line(value: object) -> str:
    return " ".join(str(value).split())


def _changed(estimator: Any, *skipped: str) -> dict[str, Any]:
    declared = inspect.signature(type(estimator)).parameters
    defaults = {name: parameter.default for name, parameter in declared.items()}
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in _NOISE and name not in skipped and repr(value) != repr(defaults.get(name))
    }
