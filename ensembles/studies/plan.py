"""A study together with the place of its data."""

from dataclasses import dataclass, replace

from ..data.locations import storable
from .schema import Study


@dataclass(frozen=True)
class Plan:
    """One study with its data. `folder` is what the study's own paths are relative to."""

    study: Study
    data: str | None
    folder: str
    synthetic: bool = False
    # Where the study names no models, a digest of the settings from which they follow.
    automatic: str | None = None

    def storable(self) -> "Plan":
        """A copy without credentials, which is safe to log."""
        study = self.study.model_copy(update={"data": self.study.data.with_locations(storable)})
        return replace(self, study=study, data=self.data and storable(self.data))
