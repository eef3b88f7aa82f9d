"""Whom the challengers must beat."""

from functools import cached_property

from sklearn.dummy import DummyClassifier, DummyRegressor

from ..errors import UserError
from ..evaluation.engine import Candidate, Result
from ..studies.schema import CHAMPION, CONSTANT
from ..tracking.loading import Pulled
from ..tracking.registry import Version
from .context import Context
from .fitted import Fitted
from .problem import Problem


class Defender:
    """The registered champion, or the constant predictor where there is none."""

    def __init__(self, context: Context, problem: Problem, version: Version | None) -> None:
        self.version, self.name = version, CHAMPION if version else CONSTANT
        self.fitted = Fitted(Pulled(version.uri, version.tags), problem) if version else None
        self._context, self._problem = context, problem

    @cached_property
    def obstacle(self) -> str | None:
        """Why it cannot meet these rows at all."""
        try:
            _ = self.fitted and self.fitted.view
        except UserError as error:
            return str(error).rstrip(".")
        return None

    @cached_property
    def candidate(self) -> Candidate | None:
        """None where it must not be refitted."""
        if self.fitted is None:
            problem = self._problem
            median = problem.metric.name in ("mae", "median_absolute_error")
            dummy = DummyRegressor(strategy="median" if median else "mean")
            return Candidate(DummyClassifier() if problem.classify else dummy, problem.sample)
        return None if self.obstacle or self.fitted.why_no_fair_refit else self.fitted.candidate

    @cached_property
    def refit(self) -> Result:
        if self.candidate is None:
            return Result()
        return self._context.evaluate_whole(self._problem, self.candidate)
