"""`run`: the baseline if there is no champion, then `train`, then `challenge`."""

from ..evaluation.problem import Problem
from ..promotion.fairness import opponent
from ..studies.plan import Plan
from ..tracking.evidence import Decision
from .baseline import install_baseline
from .challenge import hold_challenge
from .options import Options
from .prepare import baseline_of, candidates_of
from .train import train_once
from .workspace import Workspace, for_each_study


def run(plans: list[Plan], options: Options) -> None:
    """Take each study from its table to a verdict."""
    for_each_study(plans, options, _run)


def _run(workspace: Workspace, plan: Plan, problem: Problem) -> Decision:
    candidates, baseline = candidates_of(plan, problem), baseline_of(plan, problem)
    if baseline and workspace.registry.needs_baseline():
        install_baseline(workspace, problem, baseline)
    elif workspace.deadlines:
        # Without the champion's scores there is no verdict, so they come first.
        workspace.evaluate_champion(problem, opponent(problem, workspace.champion()))
    training = train_once(workspace, problem, candidates, plan)
    return hold_challenge(workspace, problem, plan.study.gate, training)
