"""A study together with the place of its data."""

from dataclasses import dataclass

from .schema import Study


@dataclass(frozen=True)
class Plan:
    """One study with its data. `folder` is what the study's own paths are relative to."""

    study: Study
    data: str | None
    folder: str
    synthetic: bool = False
