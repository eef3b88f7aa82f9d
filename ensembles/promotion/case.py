"""Everything that one decision rests on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..evaluation.problem import Problem
from ..evaluation.result import Result
from ..gate.verdict import Rule
from ..studies.schema import GateSpec
from ..tracking.contract import Contract
from ..tracking.loading import LoggedModel


@dataclass(frozen=True)
class Case:
    """The challengers, their opponent, and the terms on which they meet."""

    problem: Problem
    gate: GateSpec
    challengers: dict[str, Result]
    # None while nothing is in Production.
    champion: LoggedModel | None
    # The champion's recipe on the folds, or else the constant predictor. Empty if not refitted.
    refit: Result
    # Says what stands against serving the named challenger, or the retrained `champion`.
    objection: Callable[[str], str | None]
    # Fits the champion's recipe on some rows, and predicts others as the holdout.
    retrain: Callable[[np.ndarray, np.ndarray], Result]
    # This run's contract, and the champion's if it has one.
    contract: Contract
    inherited: Contract | None = None
    attempt: int = 1
    # The one challenger, where it is a logged model that is tested as it is.
    as_logged: LoggedModel | None = None
    # Who was refitted where there is no champion.
    stand_in: str = "the constant predictor"

    @property
    def rule(self) -> Rule:
        return rule_of(self.gate)

    @property
    def opponent(self) -> str:
        """How a verdict names the opponent."""
        if self.champion is None:
            return self.stand_in
        return f"the champion (version {self.champion.number})"


def rule_of(gate: GateSpec) -> Rule:
    """The statistical part of a study's `gate`."""
    return Rule(gate.alpha, gate.margin, gate.equivalence, gate.correction)
