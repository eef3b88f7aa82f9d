"""One evaluated model as one MLflow run, with the same metric keys as every other."""

import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..evaluation.engine import Candidate, Result
from ..evaluation.fingerprints import digest
from ..evaluation.scoring import Scores, safe_score
from ..models.bagging import Bagging
from ..models.ensemble import Ensemble
from ..models.metrics import Prediction
from ..models.search import Search
from ..report.markdown import escape_markdown
from ..report.records import Role
from ..tracking.packaging import Origin
from ..tracking.runs import DESCRIPTION, Record, Tracker, link
from .contenders import Contender
from .describing import run_parameters
from .problem import Problem

RECIPE_TAG = "ensembles.recipe"


def synthetic_tag(problem: Problem) -> dict[str, str]:
    return {"ensembles.synthetic": "true"} if problem.synthetic else {}


def record_model(
    tracker: Tracker,
    problem: Problem,
    name: str,
    role: Role,
    candidate: Candidate | None,
    result: Result,
    parent: str | None,
    member_runs: dict[str, str] | None = None,
) -> Contender:
    """`candidate` is None for a model that was scored as it is, without being fitted."""
    contender = Contender(name, role, result)
    params: dict[str, object] = {"name": name, "role": role}
    metrics, series = score_metrics(problem, result)
    tags = synthetic_tag(problem) | _member_tags(member_runs or {})
    if result.error:
        tags[DESCRIPTION] = escape_markdown(result.error)
    if candidate:
        params = run_parameters(candidate.estimator) | params
        # A time limit can leave an ensemble with fewer members than its recipe has.
        members = list(result.model.members) if isinstance(result.model, Ensemble) else None
        fingerprint = digest(candidate.key, problem.folds.train, members)
        contender = replace(contender, recipe=candidate.recipe.digest, fingerprint=fingerprint)
    with tracker.run(name, problem.data, parent, failed=bool(result.error)) as run_id:
        if candidate and result.model is not None:
            first = candidate.sample.take(problem.folds.train[:1]).table.raw()
            origin = _origin(problem, candidate, first)
            model_id, size = tracker.log_model(run_id, result.model, candidate.recipe, origin)
            latency = latency_ms(result.model.predict, first)
            contender = replace(contender, model_id=model_id, size_bytes=size, latency_ms=latency)
            contender = replace(contender, weights=_weights(result.model))
            metrics |= {"fit_seconds": result.seconds, "size_mb": size / 1e6, "latency_ms": latency}
            metrics |= _out_of_bag(problem, candidate, result.model)
            if isinstance(result.model, Search):
                params["setting.search_chose"] = result.model.best_params_
        tracker.log(run_id, Record(params, metrics, series, tags), contender.model_id)
    return replace(contender, run_id=run_id)


def score_metrics(
    problem: Problem, result: Result
) -> tuple[dict[str, float], dict[str, list[float]]]:
    """A metric shows its last step, so the folds' series has a key of its own."""
    scores = Scores.of(result, problem.sample, problem.folds, problem.metrics)
    # The UI plots the first metric logged, which is the tested one's mean.
    metrics = {}
    for name, values in scores.folds.items():
        metrics[f"cv_mean_{name}"] = float(np.mean(values))
        metrics[f"cv_std_{name}"] = float(np.std(values, ddof=1))
    metrics |= {f"holdout_{name}": value for name, value in scores.holdout.items()}
    tested = problem.metric.name
    return metrics, {f"fold_{tested}": scores.folds.get(tested, [])}


def latency_ms(predict: Any, row: Any) -> float:
    """The quickest of three calls, since noise only ever adds."""
    times = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(3):
            start = time.perf_counter()
            predict(row)
            times.append(time.perf_counter() - start)
    return 1000 * min(times)


def _origin(problem: Problem, candidate: Candidate, first_row: Any) -> Origin:
    labels = problem.sample.take(problem.folds.train[:1]).labels()
    provenance = problem.provenance_of(candidate.sample)
    return Origin(
        first_row,
        labels,
        provenance,
        problem.spelling,
        problem.read,
        problem.target,
        problem.synthetic,
    )


def _member_tags(runs: dict[str, str]) -> dict[str, str]:
    if not runs:
        return {}
    links = [f"- [{escape_markdown(name)}]({link(run)})" for name, run in runs.items()]
    return {
        "ensembles.member_runs": ", ".join(list(runs.values())[:100]),
        DESCRIPTION: "\n".join(["Members:", "", *links[:40]]),
    }


def _weights(model: Any) -> dict[str, float]:
    weights = model.combiner_.weights_ if isinstance(model, Ensemble) else {}
    return {name: weight for name, weight in weights.items() if np.isfinite(weight)}


def _out_of_bag(problem: Problem, candidate: Candidate, model: Any) -> dict[str, float]:
    if not isinstance(model, Bagging):
        return {}
    training = candidate.sample.take(problem.folds.train)
    rows, output = model.out_of_bag(training)
    if not len(rows):
        return {}
    score = safe_score(problem.metric, training.take(rows), Prediction.of(output))
    return {f"oob_{problem.metric.name}": score}
