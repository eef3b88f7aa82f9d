"""Registering a logged model as a version, with the tags that later challenges read."""

import math

from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..report.markdown import escape_markdown
from .connection import redact
from .contract import Contract
from .layout import CONTRACT_TAG, MODEL_TAG, PROMISE_TAG, PROVENANCE_TAG, RECIPE_TAG, SYNTHETIC_TAG
from .loading import LoggedModel
from .registry import Registry, Version


def register(
    registry: Registry,
    problem: Problem,
    contract: Contract,
    name: str,
    result: Result,
    promise: float,
    as_logged: LoggedModel | None = None,
) -> Version:
    """The version of the result's model. `as_logged` is that model, if it was not trained here."""
    tags = {MODEL_TAG: name[:250], RECIPE_TAG: result.recipe, CONTRACT_TAG: contract.to_json()}
    if math.isfinite(promise):
        tags[PROMISE_TAG] = repr(promise)
    if problem.origin.synthetic:
        tags[SYNTHETIC_TAG] = "true"
    if as_logged and PROVENANCE_TAG in as_logged.tags:
        tags[PROVENANCE_TAG] = as_logged.tags[PROVENANCE_TAG]
    about = f"Logged as {as_logged.uri}" if as_logged else f"Trained on {problem.origin.source}"
    return registry.register(
        as_logged.uri if as_logged else result.uri,
        run_id=result.run_id,
        model_id=result.model_id,
        fingerprint=result.fingerprint,
        tags=tags,
        description=escape_markdown(redact(f"{name}. {about}.")),
    )
