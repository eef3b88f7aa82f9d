"""`run`: the baseline if there is no champion, then `train`, then `challenge`."""

from dataclasses import replace

from ..evaluation.problem import Problem
from ..promotion.fairness import opponent
from ..studies.plan import Plan
from ..tracking.evidence import Decision
from .baseline import install_baseline
from .challenge import hold_challenge
from .options import Options
from .prepare import baseline_of, candidates_of, contract_for
from .train import train_once
from .workspace import Workspace, for_each_study


def run(plans: list[Plan], options: Options) -> None:
    """Take each study from its table to a verdict."""
    for_each_study(plans, options, _run, judges=True)


def _run(workspace: Workspace, plan: Plan, problem: Problem) -> Decision:
    candidates, baseline = candidates_of(plan, problem), baseline_of(plan, problem)
    first = baseline if workspace.registry.needs_baseline() else None
    if first and not workspace.options.dry_run:
        install_baseline(workspace, plan, problem, first)
    elif workspace.deadlines:
        # Without the champion's scores there is no verdict, so they come first.
        recipe = first or opponent(problem, workspace.champion(), candidates.values())
        workspace.evaluate_champion(problem, recipe)
    training = train_once(workspace, problem, candidates, plan)
    if workspace.options.dry_run:
        training = replace(training, baseline=first)
    contract = contract_for(plan, problem)
    return hold_challenge(workspace, problem, plan.study.gate, contract, training)
