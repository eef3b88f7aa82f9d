"""What `run`, `baseline`, `train` and `challenge` each do with one study."""

from dataclasses import dataclass

from ..tracking.loading import Pulled
from .adopting import log_provenance
from .challenging import hold_challenge
from .contenders import make_board
from .context import Context
from .defender import Defender
from .evidence import OUTCOME_TAG, Decision, log_board
from .fitted import Fitted
from .gating import challenge_logged
from .options import Options
from .preparing import Prepared
from .screen import Screen
from .stored import Training, load_training
from .training import earlier_training, install_baseline, train


@dataclass(frozen=True)
class Steps:
    """One study, ready to go."""

    context: Context
    prepared: Prepared
    options: Options
    screen: Screen
    training_run: str | None = None

    def run(self) -> Decision:
        context, problem = self.context, self.prepared.problem
        champion = context.registry.champion()
        if champion is None and self.prepared.baseline:
            self.baseline()
        elif context.deadlines:
            # Without the champion's scores there is no verdict, so they come first.
            _ = Defender(context, problem, champion).refit
        return hold_challenge(context, problem, self._trained())

    def baseline(self) -> Decision | None:
        context, problem, baseline = self.context, self.prepared.problem, self.prepared.baseline
        assert baseline is not None
        if champion := context.registry.champion():
            self.screen.say(
                f"{problem.name} already has a champion, version {champion.number}; it stays."
            )
            return None
        contender, news = install_baseline(context, problem, baseline)
        self.screen.say(news)
        return Decision(str(contender.run_id), make_board(problem, [contender]))

    def train(self) -> Decision:
        tracker, training = self.context.tracker, self._trained()
        board = make_board(self.prepared.problem, training.contenders)
        if OUTCOME_TAG not in tracker.tags(training.run_id):
            log_board(tracker, training.run_id, board)
        return Decision(training.run_id, board)

    def challenge(self) -> Decision:
        context, problem, options = self.context, self.prepared.problem, self.options
        if not options.model:
            training = load_training(context.tracker, str(self.training_run), problem)
            return hold_challenge(context, problem, training)
        pulled = Pulled(options.model, context.tracker.version_tags(options.model))
        if options.trained_on:
            dataset = self.prepared.dataset
            tags, _ = log_provenance(
                context.tracker,
                pulled,
                options.trained_on,
                dataset.target,
                dataset.group,
                problem.read,
            )
            pulled.tags = tags
        return challenge_logged(context, problem, Fitted(pulled, problem), bool(options.trained_on))

    def _trained(self) -> Training:
        prepared, plan = self.prepared, self.prepared.plan
        models = prepared.candidates, plan.study.challengers
        arguments = self.context, prepared.problem, *models, plan
        if training := earlier_training(*arguments):
            self.screen.note(
                f"These models were already trained on this data, in run {training.run_id}."
            )
        return training or train(*arguments)
