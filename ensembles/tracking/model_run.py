"""One evaluated model as one MLflow run, with the same metric keys as every other."""

import time
import warnings
from collections.abc import Mapping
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
    peers: Mapping[str, Result] | None = None,
    bagged: str | None = None,
) -> Result:
    """Log the result as a run, and return it with its run, model, size and latency filled in.

    `candidate` is None for a model that was scored as it is, without being fitted. `peers` are
    the results that were logged before it, its members or the `bagged` learner among them.
    """
    params: dict[str, object] = {"name": name, "role": result.role}
    metrics, series = _scores(problem, result)
    peers, shares = peers or {}, _shares(result.model, bagged)
    tags = _member_tags(shares, peers)
    if result.error:
        tags[DESCRIPTION] = escape_markdown(result.error)
    if candidate:
        params = run_parameters(candidate.estimator) | params
        # A time limit can leave an ensemble with fewer members than its recipe has.
        members = list(result.model.members) if isinstance(result.model, Ensemble) else None
        fingerprint = digest(candidate.key, problem.folds.train, members)
        whole = members is None or len(members) == len(candidate.members)
        recipe = candidate.identity if whole else digest(candidate.identity, members)
        result = replace(result, recipe=recipe, fingerprint=fingerprint)
    with tracker.run(name, problem, parent, failed=bool(result.error)) as run_id:
        if candidate and (model := result.model) is not None:
            rows = problem.folds.train
            model_id, size = tracker.log_model(run_id, name, model, candidate, problem, rows)
            # One measurement serves models that are the same, so that noise cannot part them.
            latency = next((one.latency_ms for one in peers.values() if one.equals(result)), None)
            row = candidate.sample.table.take(rows[:1]).raw()
            latency = latency or latency_ms(model.predict, row)
            result = replace(
                result,
                model_id=model_id,
                size_bytes=size,
                latency_ms=latency,
                weights={member: w for member, w in shares.items() if np.isfinite(w)},
            )
            metrics |= {"fit_seconds": result.seconds, "size_mb": size / 1e6, "latency_ms": latency}
            metrics |= _out_of_bag(problem, candidate, _alone(model))
            if isinstance(model, Ensemble) and shares:
                params["setting.members"] = ", ".join(_worded(shares).values())
            if isinstance(alone := _alone(model), Search):
                params["setting.search_chose"] = alone.best_params_
        tracker.log(run_id, Record(params, metrics, series, tags), result.model_id)
    return replace(result, run_id=run_id)


def latency_ms(predict: Any, row: Any) -> float:
    """The time to predict one row: the quickest of a few calls, since noise only ever adds."""
    times: list[float] = []
    with warnings.catch_warnings(action="ignore"):
        while len(times) < 3 or (len(times) < 15 and sum(times) < 0.05):
            start = time.perf_counter()
            predict(row)
            times.append(time.perf_counter() - start)
    return 1000 * min(times)


def _scores(problem: Problem, result: Result) -> tuple[dict[str, float], dict[str, list[float]]]:
    """The run's metrics and series. A metric shows its last step, so a series has its own key."""
    # Even a failed model has this key, or comparing it with others would leave none to plot.
    metrics, series = {f"cv_mean_{problem.metric.name}": np.nan}, {}
    for metric in problem.metrics if result.folds else ():
        scores = fold_scores(metric, problem.sample, problem.folds, result)
        metrics[f"cv_mean_{metric.name}"] = float(np.mean(scores))
        metrics[f"cv_std_{metric.name}"] = float(np.std(scores, ddof=1))
        if metric is problem.metric:
            series[f"fold_{metric.name}"] = scores
    held_out = problem.holdout_scores(result)
    return metrics | {f"holdout_{name}": score for name, score in held_out.items()}, series


def _shares(model: Any, bagged: str | None) -> dict[str, float]:
    """The members that a fitted model uses, heaviest first. A weight that has no meaning is NaN."""
    if isinstance(model, Ensemble) and len(model.members) > 1:
        return dict(sorted(model.combiner_.weights_.items(), key=lambda item: -item[1]))
    return {bagged: np.nan} if bagged else {}


def _worded(shares: dict[str, float]) -> dict[str, str]:
    return {name: name if np.isnan(w) else f"{name} {w:.0%}" for name, w in shares.items()}


def _member_tags(shares: dict[str, float], peers: Mapping[str, Result]) -> dict[str, str]:
    runs = {text: peers[name].run_id for name, text in _worded(shares).items() if name in peers}
    if not runs:
        return {}
    links = [f"- [{escape_markdown(text)}]({link(str(run))})" for text, run in runs.items()]
    return {
        MEMBERS_TAG: ", ".join(map(str, list(runs.values())[:100])),
        DESCRIPTION: "\n".join(["Members in use:", "", *links[:40]]),
    }


def _alone(model: Any) -> Any:
    """The model, or the one learner that it wraps in order to choose a threshold."""
    wraps = isinstance(model, Ensemble) and len(model.members) == 1
    return next(iter(model.members_.values())) if wraps else model


def _out_of_bag(problem: Problem, candidate: Candidate, model: Any) -> dict[str, float]:
    if not isinstance(model, Bagging):
        return {}
    training = candidate.sample.take(problem.folds.train)
    rows, output = model.out_of_bag(training)
    if not len(rows):
        return {}
    score = safe_score(problem.metric, training.take(rows), Prediction.of(output))
    return {f"oob_{problem.metric.name}": score}
