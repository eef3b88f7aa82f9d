"""A model before it is fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..models.ensemble import Ensemble
from ..models.sample import Sample
from .fingerprints import digest, sample_digest
from .recipes import Recipe


@dataclass(frozen=True)
class Candidate:
    """An unfitted estimator and the rows offered to it.

    Candidates of one evaluation share their rows and target, and may differ in their columns.
    """

    estimator: Any
    sample: Sample
    # For a model of the automatic study, whose estimator changes with the table's size: a digest
    # of the rule that made it.
    automatic: str | None = None

    @property
    def identity(self) -> str:
        """Equal for two candidates with the same recipe, whatever their rows."""
        return self.automatic or self.recipe.digest

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.of(self.estimator)

    @property
    def data(self) -> str:
        """The fingerprint of its rows and columns."""
        return sample_digest(self.sample)

    @cached_property
    def key(self) -> str:
        """Equal for two candidates exactly when fitting them gives the same model."""
        return digest(self.recipe.exact, self.data)

    @cached_property
    def members(self) -> dict[str, "Candidate"]:
        members = self.estimator.members if isinstance(self.estimator, Ensemble) else {}
        return {name: Candidate(member, self.sample) for name, member in members.items()}
