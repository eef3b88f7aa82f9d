"""Putting a study's files together: reading them, joining them and deriving labels."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import UserError
from ..models.arrays import trimmed
from ..models.spelling import BLANKS, Spelling
from .findings import Finding, rows
from .names import find, find_all, fold, listed, rejoined, resolve
from .reading import Reading, interpret
from .sources import Source, read_cells
from .spec import DataSpec, Join, ReadOptions


@dataclass(frozen=True)
class SourceTable:
    """One of a study's tables as it was read, or several once they are joined."""

    frame: pd.DataFrame
    # The target and the join keys as text, since "1.50" is not the label 1.5.
    written: pd.DataFrame
    # The target's type in a source that has types, which its labels then keep.
    target_type: pa.DataType | None
    reading: Reading

    def take(self, order: np.ndarray) -> "SourceTable":
        if np.array_equal(order, self.frame.index):
            return self
        frame, written = (t.iloc[order].reset_index(drop=True) for t in (self.frame, self.written))
        return replace(self, frame=frame, written=written)


def read_part(
    source: Source,
    options: ReadOptions,
    spec: DataSpec,
    like: dict[str, Spelling] | None = None,
    code_page: str | None = None,
) -> SourceTable:
    """Read one of the study's tables. Faults in columns that it does not use are let pass."""
    cells = read_cells(source, options, code_page)
    names = list(cells.columns)
    keys = [join.key for join in spec.join]
    written = {
        name: trimmed(cells.columns[name], BLANKS).to_pandas().astype("str")
        for name in find_all([spec.target, *keys], names)
    }
    target = find(spec.target, names)
    target_type = cells.columns[target].type if target and cells.form["format"] != "text" else None

    measured = [spec.time, spec.weight, spec.target if spec.task != "classification" else None]
    measured += [name for derive in spec.derive.values() for name in derive.highest_of]
    unused = [*rejoined(spec.drop, names), *(spec.id or []), spec.group, spec.target, *keys]
    features = names if spec.features is None else find_all(spec.features, names)
    needed = {*features} - {*find_all(filter(None, unused), names)}
    needed |= {*find_all(filter(None, measured), names)}
    frame, reading = interpret(cells, options, text=(), like=like, needed=needed.__contains__)
    return SourceTable(frame, pd.DataFrame(written, index=frame.index), target_type, reading)


def narrow(table: SourceTable, join: Join) -> SourceTable:
    """The key and the wanted columns of a table that is to be joined."""
    columns, name = table.frame.columns, table.reading.name
    key = resolve(join.key, columns, "the join key", name)
    wanted = [resolve(column, columns, "to be joined", name) for column in join.columns or columns]
    kept = list(dict.fromkeys([key, *wanted]))
    return replace(table, frame=table.frame[kept], written=table.written.filter(items=kept))


def join_tables(left: SourceTable, right: SourceTable, key: str) -> tuple[SourceTable, Finding]:
    """An inner, many-to-one join that keeps the left table's order."""
    here, there = left.reading.name, right.reading.name
    left_key = resolve(key, left.frame.columns, "the join key", here)
    right_key = resolve(key, right.frame.columns, "the join key", there)
    keys, offered = left.written[left_key], right.written[right_key]
    distinct = right.frame.assign(**{right_key: offered})[offered.notna()].drop_duplicates()
    if len(repeated := distinct[right_key][distinct[right_key].duplicated()]):
        raise UserError(
            f"{there} has rows that disagree for {right_key} {listed(repeated.unique(), 3)}. "
            "Keep one row for each key."
        )
    position = pd.Index(distinct[right_key]).get_indexer(keys)
    matched = position >= 0
    if not matched.any():
        raise UserError(
            f"No {left_key} in {here} ({listed(keys[:2])}) is in {there} ({listed(offered[:2])}). "
            "Check the join's key."
        )
    left = left.take(np.flatnonzero(matched))
    frame, written = (
        part.loc[distinct.index[position[matched]]].drop(columns=right_key).reset_index(drop=True)
        for part in (right.frame, right.written)
    )
    shared = [name for name in frame if name in left.frame]
    if differing := [name for name in shared if not _agree(frame[name], left.frame[name])]:
        raise UserError(
            f"{here} and {there} both have {listed(differing)}, with different values. "
            "List the `columns` to take in the join, or rename them."
        )
    joined = SourceTable(
        left.frame.join(frame.drop(columns=shared)),
        left.written.join(written.drop(columns=shared, errors="ignore")),
        left.target_type or right.target_type,
        left.reading,
    )
    message = (
        f"Joined {there} on {left_key!r}. Lost for want of a match: {rows((~matched).sum())} "
        f"of {here} and {rows((~offered.isin(keys.dropna())).sum())} of {there}."
    )
    return joined, Finding("join", message, [left_key])


def _agree(first: pd.Series, second: pd.Series) -> bool:
    return bool(((first == second) | (first.isna() & second.isna())).all())


def derive_labels(table: SourceTable, spec: DataSpec) -> tuple[SourceTable, list[Finding]]:
    findings = []
    for name, derive in spec.derive.items():
        frame = table.frame
        role = f"a source of {name!r}"
        sources = sorted((resolve(c, frame.columns, role) for c in derive.highest_of), key=fold)
        if text := [source for source in sources if frame[source].dtype.kind not in "bif"]:
            raise UserError(f"{name!r} is the highest of numbers, but {listed(text)} holds none.")
        scores = frame[sources].astype(float)
        highest = scores.eq(scores.max(axis=1), axis=0)
        labels = highest.idxmax(axis=1).astype("str").where(highest.any(axis=1))
        table = replace(
            table,
            frame=frame.assign(**{name: labels}),
            written=table.written.assign(**{name: labels}),
        )
        message = (
            f"{name!r} names the highest of {len(sources)} columns. Ties, which go to the first "
            f"name in alphabetical order: {rows((highest.sum(axis=1) > 1).sum())}."
        )
        findings.append(Finding("derived", message, [name]))
    return table, findings
