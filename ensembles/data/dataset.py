"""Loading a study's tables as rows that are ready to be split and fitted."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import UserError
from ..models.spelling import Spelling
from . import audit
from .appending import conform, stack
from .assembly import SourceTable, derive_labels, join_tables, narrow, read_part
from .findings import Finding, rows
from .identifiers import group_copies, group_rows, is_identifier
from .limits import MIN_ROWS
from .locating import locate
from .names import find, listed
from .reading import Reading
from .roles import Roles, assign_roles
from .sources import Source
from .spec import DataSpec, Task
from .target import choose_task, class_labels, has_target


@dataclass(frozen=True)
class Dataset:
    """A study's audited rows, and the part that each column plays."""

    # Every column, feature or not, in file or time order. The last `test_size` rows are --test's.
    frame: pd.DataFrame
    features: list[str]
    target: str
    task: Task
    ids: list[str]
    group: str | None
    time: str | None
    weight: str | None
    groups: np.ndarray | None
    times: np.ndarray | None
    weights: np.ndarray | None
    test_size: int
    findings: list[Finding]
    readings: list[Reading]
    spelling: dict[str, Spelling]


def load(
    spec: DataSpec, source: Source | None, base: Path = Path(), holdout_keeps_groups: bool = True
) -> Dataset:
    """Read, join and audit a study's data.

    `source` is a table in place of `spec.file`, a folder that holds the study's files, or a
    DataFrame that is already joined. Without it, the files are looked for in `base`.
    """
    sources = locate(spec, source, base)
    table = read_part(sources.main, spec.read, spec)
    joined = {
        number: narrow(read_part(other, join.read, spec), join)
        for number, (other, join) in enumerate(zip(sources.joined, spec.join, strict=False))
    }
    readings = [part.reading for part in (table, *joined.values())]
    # A file to predict has the columns of all the joined tables.
    spelling = {name: one for part in readings[::-1] for name, one in part.spelling.items()}
    table, findings = _complete(table, joined, spec)
    roles = assign_roles(spec, table.frame)
    detected = [name for name in roles.possible_ids if is_identifier(table.frame[name])]
    features = [name for name in roles.features if name not in detected]
    table = _usable_rows(table, roles, findings)
    size = len(table.frame)
    if size < MIN_ROWS:
        raise UserError(
            f"{readings[0].name} has {rows(size)} with a value for {roles.target!r}; "
            f"comparing models takes at least {MIN_ROWS}. Add rows."
        )
    task, notes = choose_task(table.frame[roles.target], spec.task)
    findings += notes
    if detected:
        findings.append(Finding("id", f"Left out as IDs: {listed(detected)}.", detected))
    if sources.test:
        test = read_part(sources.test, spec.read, spec, spelling, readings[0].encoding)
        readings.append(test.reading)
        lacking = {n: part for n, part in joined.items() if not _has_columns(test, part)}
        test, notes = _complete(test, lacking, spec)
        findings += notes
        test = _usable_rows(conform(test, table, roles, features), roles, findings)
        table = stack(table, test)

    frame, classes = table.frame, task == "classification"
    if classes:
        keep = roles.target in roles.accepted
        labels, notes = class_labels(table.written[roles.target], table.target_type, keep)
        frame = frame.assign(**{roles.target: labels})
        findings += notes
    frame = _without_infinities(frame, features, findings)
    train, test_rows = frame.iloc[:size], frame.iloc[size:]
    declared = [*filter(None, [roles.group]), *roles.ids]
    by_row = not (holdout_keeps_groups or roles.time or sources.test)
    splits = "each fold" if by_row or sources.test else "each split"
    groups, notes = group_rows(frame, declared, detected, bool(roles.time), splits)
    if groups is None and not (declared or roles.time):
        groups, copies = group_copies(frame[[*features, roles.target]], roles.target)
        notes += copies
    if by_row and groups is not None:
        message = "The holdout is split by row, so its rows may share a group with training rows."
        notes.append(Finding("groups", message))
    train_groups = None if groups is None else groups[:size]
    features = _audit(train, features, roles, classes, train_groups, findings)
    findings += notes
    if train_groups is not None and len(np.unique(train_groups)) < 3:
        raise UserError(f"{listed(declared)} makes under 3 groups: too few to split. Use another.")
    if sources.test:
        findings += audit.overlap(train, test_rows, features, declared + detected, roles.time)
    return Dataset(
        frame=frame,
        features=features,
        target=roles.target,
        task=task,
        ids=roles.ids + detected,
        group=roles.group,
        time=roles.time,
        weight=roles.weight,
        groups=groups,
        times=pd.to_numeric(frame[roles.time]).to_numpy() if roles.time else None,
        weights=_weights(frame[roles.weight]) if roles.weight else None,
        test_size=len(test_rows),
        findings=findings,
        readings=readings,
        spelling=spelling,
    )


def _complete(
    table: SourceTable, joined: dict[int, SourceTable], spec: DataSpec
) -> tuple[SourceTable, list[Finding]]:
    """The table with its joined columns and derived labels."""
    findings = []
    for number, part in joined.items():
        table, finding = join_tables(table, part, spec.join[number].key)
        findings.append(finding)
    table, notes = derive_labels(table, spec)
    return table, findings + notes


def _has_columns(table: SourceTable, other: SourceTable) -> bool:
    return all(find(name, table.frame.columns) for name in other.frame)


def _usable_rows(table: SourceTable, roles: Roles, findings: list[Finding]) -> SourceTable:
    """The rows that have a target and, if time matters, a time, in order of time."""
    usable = has_target(table.frame[roles.target])
    absent = [("no_target", roles.target, ~usable)]
    if roles.time:
        absent.append(("no_time", roles.time, usable & table.frame[roles.time].isna().to_numpy()))
    for kind, name, flags in absent:
        if flags.any():
            message = f"Left out of {table.reading.name}: {rows(flags.sum())} without {name!r}."
            findings.append(Finding(kind, message, [name]))
            usable = usable & ~flags
    order = np.flatnonzero(usable)
    if roles.time:
        order = order[table.frame[roles.time].to_numpy()[order].argsort(kind="stable")]
    return table.take(order)


def _without_infinities(
    frame: pd.DataFrame, features: list[str], findings: list[Finding]
) -> pd.DataFrame:
    names = [n for n in features if frame[n].dtype.kind == "f" and np.isinf(frame[n]).any()]
    if names:
        findings.append(
            Finding("infinite", f"Infinity counts as missing in {listed(names)}.", names)
        )
    return frame.assign(**{name: frame[name].mask(np.isinf(frame[name])) for name in names})


def _audit(
    train: pd.DataFrame,
    features: list[str],
    roles: Roles,
    classes: bool,
    groups: np.ndarray | None,
    findings: list[Finding],
) -> list[str]:
    """Audit the training rows, and return the features that remain."""
    target = roles.target
    if train[target].nunique() < 2:
        raise UserError(
            f"The target {target!r} is {listed(train[target][:1])} in every row, "
            "so there is nothing to learn. Check the column."
        )
    idle = audit.uninformative(train, features)
    left_out = {name for finding in idle for name in finding.columns}
    features = [name for name in features if name not in left_out]
    if not features:
        raise UserError(
            f"No column is left to predict {target!r} from: the others are dropped, constant or "
            "IDs. Check the separator and --drop, or keep an ID-like column with --accept."
        )
    suspects = [name for name in features if name not in (*roles.accepted, roles.time)]
    idle += audit.check_leaks(train, suspects, target, classes, groups)
    if accepted := [name for name in features if name in roles.accepted]:
        idle.append(Finding("accepted", f"Accepted unchecked: {listed(accepted)}.", accepted))
    findings += idle + audit.oddities(train, features, target, classes)
    return features


def _weights(values: pd.Series) -> np.ndarray:
    weights = values.to_numpy(float)
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise UserError(
            f"The weights in {values.name!r} are missing, negative or all zero. "
            "Give every row a weight of zero or more."
        )
    return weights
