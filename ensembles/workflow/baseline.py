"""`baseline`: train a study's baseline, and make it the first champion."""

from ..errors import UserError
from ..evaluation.candidate import Candidate
from ..evaluation.problem import Problem
from ..promotion.attempts import describe_data
from ..report.gathering import gather_board
from ..studies.plan import Plan
from ..tracking.evidence import Decision
from ..tracking.history import Event
from ..tracking.model_run import log_result
from ..tracking.training_run import Training
from .finalists import Finalists
from .options import Options
from .prepare import baseline_of, contract_for
from .workspace import Workspace, for_each_study


def baseline(plans: list[Plan], options: Options) -> None:
    """Install each study's baseline, unless its model has a champion."""
    for_each_study(plans, options, _baseline)


def _baseline(workspace: Workspace, plan: Plan, problem: Problem) -> Decision | None:
    candidate = baseline_of(plan, problem)
    if candidate is None:
        raise UserError(f"{problem.name} declares no baseline. Add one, or use `ensembles run`.")
    if champion := workspace.registry.champion():
        news = f"{problem.name} already has a champion, version {champion.number}; it stays."
        workspace.screen.say(news)
        return None
    return install_baseline(workspace, plan, problem, candidate)


def install_baseline(
    workspace: Workspace, plan: Plan, problem: Problem, candidate: Candidate
) -> Decision:
    """Train it, and make it the champion unless there is one by then."""
    name, result = f"{problem.name} baseline", workspace.evaluate_champion(problem, candidate)
    result = log_result(workspace.tracker, problem, name, candidate, result, None)
    contract, nobody = contract_for(plan, problem), Training(str(result.run_id), {})
    finalists = Finalists(workspace, problem, contract, None, nobody, candidate, result)
    if (version := finalists.register("baseline")) is None:
        cause = result.error or "it fails on all the rows"
        raise UserError(f"The baseline cannot be trained: {cause}. Check the study and options.")
    event = Event("baseline", run_id=result.run_id, data=describe_data(problem))
    workspace.screen.say(
        f"The baseline is version {version.number} of {problem.name}, in Production."
        if workspace.registry.install_baseline(version, event)
        else f"{problem.name} has had a champion, so the baseline is not installed."
    )
    return Decision(str(result.run_id), gather_board(problem, {name: result}))
