"""One evaluated model as one MLflow run, with the same metric keys as every other."""

import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..evaluation.candidate import Candidate
from ..evaluation.fingerprints import digest
from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..evaluation.scoring import fold_scores, safe_score
from ..models.bagging import Bagging
from ..models.ensemble import Ensemble
from ..models.metrics import Prediction
from ..models.search import Search
from ..report.markdown import escape_markdown
from .layout import DESCRIPTION, MEMBERS_TAG
from .parameters import run_parameters
from .runs import Record, Tracker, link


def log_result(
    tracker: Tracker,
    problem: Problem,
    name: str,
    candidate: Candidate | None,
    result: Result,
    parent: str | None,
    member_runs: dict[str, str] | None = None,
) -> Result:
    """Log the result as a run, and return it with its run, model, size and latency filled in.

    `candidate` is None for a model that was scored as it is, without being fitted.
    """
    params: dict[str, object] = {"name": name, "role": result.role}
    metrics, series = _scores(problem, result)
    tags = _member_tags(member_runs or {})
    if result.error:
        tags[DESCRIPTION] = escape_markdown(result.error)
    if candidate:
        params = run_parameters(candidate.estimator) | params
        # A time limit can leave an ensemble with fewer members than its recipe has.
        members = list(result.model.members) if isinstance(result.model, Ensemble) else None
        fingerprint = digest(candidate.key, problem.folds.train, members)
        result = replace(result, recipe=candidate.identity, fingerprint=fingerprint)
    with tracker.run(name, problem, parent, failed=bool(result.error)) as run_id:
        if candidate and (model := result.model) is not None:
            rows = problem.folds.train
            model_id, size = tracker.log_model(run_id, name, model, candidate, problem, rows)
            latency = latency_ms(model.predict, candidate.sample.table.take(rows[:1]).raw())
            result = replace(
                result,
                model_id=model_id,
                size_bytes=size,
                latency_ms=latency,
                weights=_weights(model),
            )
            metrics |= {"fit_seconds": result.seconds, "size_mb": size / 1e6, "latency_ms": latency}
            metrics |= _out_of_bag(problem, candidate, model)
            if isinstance(model, Search):
                params["setting.search_chose"] = model.best_params_
        tracker.log(run_id, Record(params, metrics, series, tags), result.model_id)
    return replace(result, run_id=run_id)


def latency_ms(predict: Any, row: Any) -> float:
    """The time to predict one row: the quickest of three calls, since noise only ever adds."""
    times = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(3):
            start = time.perf_counter()
            predict(row)
            times.append(time.perf_counter() - start)
    return 1000 * min(times)


def _scores(problem: Problem, result: Result) -> tuple[dict[str, float], dict[str, list[float]]]:
    """The run's metrics and series. A metric shows its last step, so a series has its own key."""
    metrics, series = {}, {}
    for metric in problem.metrics if result.folds else ():
        scores = fold_scores(metric, problem.sample, problem.folds, result)
        metrics[f"cv_mean_{metric.name}"] = float(np.mean(scores))
        metrics[f"cv_std_{metric.name}"] = float(np.std(scores, ddof=1))
        if metric is problem.metric:
            series[f"fold_{metric.name}"] = scores
    held_out = problem.holdout_scores(result)
    return metrics | {f"holdout_{name}": score for name, score in held_out.items()}, series


def _member_tags(runs: dict[str, str]) -> dict[str, str]:
    if not runs:
        return {}
    links = [f"- [{escape_markdown(name)}]({link(run)})" for name, run in runs.items()]
    return {
        MEMBERS_TAG: ", ".join(list(runs.values())[:100]),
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
