"""Where the `challenge` command finds its challengers: a training run, or any logged model."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..data.locations import with_query
from ..errors import Incomparable, UserError
from ..evaluation.fingerprints import digest
from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..models.answers import Answers, Form
from ..models.intervals import Intervals
from ..models.table import Table
from ..promotion.fairness import recipe_of, why_no_refit
from ..promotion.safeguards import lost_parameters
from ..promotion.served import inputs_of, predict_rows, unseen_by
from ..studies.plan import Plan
from ..tracking.connection import connected
from ..tracking.enclosing import enclose
from ..tracking.loading import LoggedModel, pull
from ..tracking.model_run import latency_ms
from ..tracking.runs import Record, Tracker
from ..tracking.training_run import Training, latest_training, load_plan, load_training
from .adopt import log_provenance
from .options import Options, with_options
from .prepare import candidates_of
from .train import train_once
from .workspace import Workspace

CHALLENGER = "challenger"


def recorded_plans(given: list[Plan], options: Options) -> tuple[dict[str, str], list[Plan]]:
    """Each model's training run, and the plans that those runs recorded, under today's options."""
    with connected() as client:
        names = [plan.study.name for plan in given] or [options.name or ""]
        trackers = [Tracker(client, name) for name in names]
        if options.run and trackers[0].tags(options.run) is None:
            raise UserError(f"There is no run {options.run!r} in this store. Check --run.")
        runs = [options.run] if options.run else [latest_training(one) for one in trackers]
        plans = [load_plan(trackers[0], run) for run in runs]
    for place, plan in enumerate(given[: len(plans)] if options.study else []):
        # The study's own locations come with their credentials, which a run does not store.
        recorded = plans[place].study
        places = {key: getattr(plan.study.data, key) for key in ("file", "join")}
        data = recorded.data.model_copy(update=places)
        study = recorded.model_copy(update={"gate": plan.study.gate, "data": data})
        plans[place] = replace(plans[place], study=study)
    plans = [with_options(plan, options) for plan in plans]
    return {plan.study.name: run for plan, run in zip(plans, runs, strict=True)}, plans


def recorded_training(workspace: Workspace, plan: Plan, problem: Problem, run_id: str) -> Training:
    """The run's models. They are trained again if their files are lost, or for a dry run."""
    dry = workspace.options.dry_run
    stored = None if dry else load_training(workspace.tracker, run_id, problem)
    if stored is None:
        return train_once(workspace, problem, candidates_of(plan, problem), plan)
    return replace(stored, candidates=candidates_of(plan, problem) if plan.automatic else {})


def enter_logged_model(workspace: Workspace, plan: Plan, problem: Problem) -> Training:
    """Enter `--model` by its recipe where it can be refitted, or else as it is."""
    tracker, options, data = workspace.tracker, workspace.options, plan.study.data
    model = pull(tracker.client, str(options.model))
    try:
        sample = inputs_of(problem, model)
    except Incomparable as error:
        raise UserError(f"{model.uri} cannot challenge: {error}. Check --model.") from None
    if not (options.trained_on or why_no_refit(model)):
        return train_once(workspace, problem, {CHALLENGER: recipe_of(problem, model)})
    if options.trained_on:
        model.tags, _ = log_provenance(
            tracker,
            model,
            with_query(options.trained_on, options.trained_on_query),
            problem.origin.target,
            data.group,
            data.read,
        )
    row = sample.table.take(problem.folds.train[:1]).raw()
    timed = plan.study.gate.guardrails.max_latency_ms
    result = Result(
        role="challenger",
        recipe=digest(model.identity),
        fingerprint=digest(model.identity),
        run_id=model.run_id,
        model_id=model.model_id,
        size_bytes=model.size_bytes,
        latency_ms=latency_ms(model.serve, row) if timed else None,
    )
    with tracker.run(problem.name, problem) as run_id:
        tracker.log(run_id, Record({"model": model.uri}))
        if answers := _answers_owed(problem, model, workspace.champion()):
            with tempfile.TemporaryDirectory() as folder:
                enclose(Path(folder), model, answers)
                tracker.client.log_artifacts(run_id, folder, "model")
            model = LoggedModel(f"runs:/{run_id}/model", model.tags)
            enclosed = digest(result.fingerprint, answers.positive)
            result = replace(result, fingerprint=enclosed, run_id=run_id, model_id=None)
    return Training(run_id, {CHALLENGER: result}, as_logged=model)


def _answers_owed(
    problem: Problem, model: LoggedModel, champion: LoggedModel | None
) -> Answers | None:
    """What somebody else's model needs to take the champion's parameters, if it lacks some."""
    if champion is None or model.about or not lost_parameters(problem, model, champion):
        return None
    if problem.classify:
        able = hasattr(model.estimator, "predict_proba")
        return Answers(Form(), problem.metric.positive) if able else None
    rows = problem.usable_rows[unseen_by(problem, model)[problem.usable_rows]]
    with suppress(Incomparable):  # The verdict says so.
        if len(rows):
            # From the prediction alone, since only the model knows how to read its columns.
            values = predict_rows(problem, model, rows).point
            sample = replace(problem.sample.take(rows), table=Table(values[:, None]))
            return Answers(Form(), intervals=Intervals().fit(sample, values))
    return None
