"""Where a problem's rows came from, and how they were spelt."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..models.spelling import Spelling
from .spec import ReadOptions


@dataclass(frozen=True, eq=False)
class Origin:
    """The table behind a problem, and what reading and auditing it found."""

    # Every column, since a champion may use some that the challengers do not.
    frame: Any
    # The ID and group columns, by name.
    keys: dict[str, pd.Series] = field(default_factory=dict)
    source: str = "data in memory"
    findings: list[str] = field(default_factory=list)
    spelling: dict[str, Spelling] = field(default_factory=dict)
    # The encoding of the main file, if it is a text file.
    encoding: str | None = None
    read: ReadOptions = field(default_factory=ReadOptions)
    target: str | None = None
    # The columns that play these roles, and each row's time as the user wrote it.
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    times: pd.Series | None = None
    # Columns whose findings the user has accepted.
    accepted: list[str] = field(default_factory=list)
    synthetic: bool = False
    # How many rows at the end come from a --test table, on which nothing is ever fitted.
    test_size: int = 0
