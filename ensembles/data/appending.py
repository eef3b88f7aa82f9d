"""Adding a supplied test table below the training rows."""

from dataclasses import replace

import pandas as pd

from ..errors import UserError
from .assembly import SourceTable
from .names import listed, match
from .roles import Roles


def conform(
    test: SourceTable, train: SourceTable, roles: Roles, features: list[str]
) -> SourceTable:
    """The test table with the training table's column names and types."""
    name = test.reading.name
    spelled = {found: column for column, found in match(train.frame, list(test.frame)).items()}
    frame = test.frame[list(spelled)].rename(columns=spelled)
    measured = [*features, *filter(None, [roles.time, roles.weight])]
    if lacking := [c for c in (*measured, roles.target, roles.group) if c and c not in frame]:
        raise UserError(f"The test table {name} lacks {listed(lacking)}. Add what is missing.")
    for column in frame:
        ours, theirs = (part[column].dtype.kind in "bif" for part in (train.frame, frame))
        if not ours and frame[column].isna().all():
            frame[column] = pd.Series(index=frame.index, dtype=train.frame[column].dtype)
        elif ours != theirs and column in measured:
            raise UserError(
                f"{column!r} holds {listed(frame[column].dropna().unique(), 3)} in {name}, but "
                f"{listed(train.frame[column].dropna().unique(), 3)} in training. Write them alike."
            )
    return replace(test, frame=frame, written=test.written.rename(columns=spelled))


def stack(train: SourceTable, test: SourceTable) -> SourceTable:
    """The training rows with the test rows below them."""
    if test.frame.empty:
        raise UserError(f"The test table {test.reading.name} has no row with a target. Add them.")
    frame = pd.concat([train.frame, test.frame], ignore_index=True)
    for name in frame.columns[frame.dtypes == "object"]:
        numbers = all(
            name not in t.frame or t.frame[name].dtype.kind in "bif" for t in (train, test)
        )
        frame[name] = frame[name].astype(float if numbers else "str")
    written = pd.concat([train.written, test.written], ignore_index=True)
    return replace(train, frame=frame, written=written)
