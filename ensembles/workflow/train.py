"""`train`: evaluate a study's learners and ensembles, and log each of them."""

from dataclasses import replace
from typing import Any

from ..evaluation.candidate import Candidate
from ..evaluation.fingerprints import digest
from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..report.gathering import gather_board
from ..studies.plan import Plan
from ..tracking.evidence import Decision, log_board
from ..tracking.model_run import log_result
from ..tracking.training_run import Training, find_training, save_training
from .options import Options
from .prepare import candidates_of
from .workspace import Workspace, for_each_study


def train(plans: list[Plan], options: Options) -> None:
    """Log each study's models and its leaderboard."""
    for_each_study(plans, options, _train)


def _train(workspace: Workspace, plan: Plan, problem: Problem) -> Decision:
    training = train_once(workspace, problem, candidates_of(plan, problem), plan)
    board = gather_board(problem, training.results)
    log_board(workspace.tracker, training.run_id, board)
    return Decision(training.run_id, board)


def train_once(
    workspace: Workspace,
    problem: Problem,
    candidates: dict[str, Candidate],
    plan: Plan | None = None,
) -> Training:
    """Reuse the run that trained these very models on these folds, or else train them.

    A new training is a parent run with a nested run for each model. With no `plan`, every
    candidate is a challenger.
    """
    plan = plan and plan.storable()
    tracker, key = workspace.tracker, _input_key(problem, candidates, plan)
    tracker.end_killed_runs()
    if earlier := find_training(tracker, key, problem):
        workspace.screen.note(f"These models were already trained, in run {earlier.run_id}.")
        return replace(earlier, candidates=candidates)
    challengers = plan.study.challengers if plan else candidates
    logged: dict[str, Result] = {}
    with tracker.run(problem.name, problem) as parent:
        for name, result in workspace.evaluate(problem, candidates).items():
            result = replace(result, role="challenger" if name in challengers else "learner")
            logged[name] = log_result(
                tracker,
                problem,
                name,
                candidates[name],
                result,
                parent,
                logged,
                _bagged(plan, name),
            )
        training = Training(parent, logged, candidates)
        save_training(tracker, training, problem, None if workspace.options.dry_run else plan, key)
    return training


def _bagged(plan: Plan | None, name: str) -> str | None:
    spec = plan.study.ensembles.get(name) if plan else None
    return spec.learner if spec else None


def _input_key(problem: Problem, candidates: dict[str, Candidate], plan: Plan | None) -> str:
    origin = problem.origin
    models = [(name, one.key, one.identity) for name, one in candidates.items()]
    keys = {name: column.tolist() for name, column in origin.keys.items()}
    # The problem's key covers the metric, whether the study states it or inherits it.
    terms: dict[str, Any] = {"metric": True, "costs": True, "data": {"positive"}}
    study = plan and (plan.data, plan.folder, plan.study.model_dump(exclude=terms))
    return digest(models, problem.key, problem.name, origin.spelling, origin.findings, study, keys)
