"""Checks on a table before anything is fitted."""

import numpy as np
import pandas as pd

from ..errors import UserError
from ..models.text import is_free_text
from .findings import Finding, rows
from .leaks import LEAK, POSSIBLE_LEAK, find_leaks
from .missing import suspected_code
from .names import fold, listed, option

# A class with fewer rows than this is missing from some folds or from the holdout.
_RARE = 10


def uninformative(frame: pd.DataFrame, features: list[str]) -> list[Finding]:
    """The columns that are the same in every row."""
    empty = [name for name in features if frame[name].isna().all()]
    constant = [name for name in features if (frame[name] == frame[name].iloc[0]).all()]
    return [
        Finding(kind, f"Left out as {kind}: {listed(names)}.", names)
        for kind, names in (("empty", empty), ("constant", constant))
        if names
    ]


def check_leaks(
    frame: pd.DataFrame, features: list[str], target: str, classes: bool, groups: np.ndarray | None
) -> list[Finding]:
    """Stop if some features give away the target, and report those that only may."""
    found = find_leaks(frame, features, target, classes, groups)
    if leaks := [leak for leak in found if leak.kind == LEAK]:
        names = dict.fromkeys(name for leak in leaks for name in leak.columns)
        raise UserError(
            f"The target {target!r} is given away: {'; '.join(leak.message for leak in leaks)}. "
            f"Pass {option('--drop', names)} or, if that is really known at prediction time, "
            f"{option('--accept', names)} (`drop` or `accept` in a study)."
        )
    if not (names := dict.fromkeys(leak.columns[0] for leak in found)):
        return []
    message = (
        f"The target is in perfect order with {listed(names)}, which in so few rows may be chance. "
        f"If it was worked out from that, pass {option('--drop', names)}"
    )
    return [Finding(POSSIBLE_LEAK, message, list(names))]


def oddities(frame: pd.DataFrame, features: list[str], target: str, classes: bool) -> list[Finding]:
    """The findings that are only reported: duplicates, rare classes, odd values and spellings."""
    findings = []
    if repeats := int(_row_hashes(frame, features).duplicated().sum()):
        message = f"Duplicates, with the same features as an earlier row: {rows(repeats)}."
        findings.append(Finding("duplicates", message))
    if classes and len(rare := frame[target].value_counts().loc[lambda size: size < _RARE]):
        sizes = ", ".join(f"{label!r} ({size})" for label, size in rare.head(10).items())
        more = f" and {len(rare) - 10} more" if len(rare) > 10 else ""
        message = f"Rare classes, with under {_RARE} rows: {sizes}{more}."
        findings.append(Finding("rare_classes", message, [target]))
    for name in (*features, target):
        if frame[name].dtype.kind in "if" and (code := suspected_code(frame[name].to_numpy())):
            message = (
                f"{name!r} holds {code:.0f}, far below its other values. If that means no value, "
                "add it to `missing` under `read` in a study."
            )
            findings.append(Finding("possible_code", message, [name]))
    words = [name for name in features if frame[name].dtype == "str"]
    if prose := [name for name in words if is_free_text(frame[name])]:
        findings.append(Finding("text", f"Found free text in {listed(prose)}.", prose))
    for name in words:
        if name not in prose and (alike := _spelled_alike(frame[name])):
            message = f"{name!r} has {listed(alike)}, which count as different categories."
            findings.append(Finding("spelling", message, [name]))
    return findings


def _spelled_alike(values: pd.Series) -> list[str]:
    categories = values.value_counts().head(1000).index.sort_values()
    return sorted(categories[categories.map(fold).duplicated(keep=False)], key=fold)


def overlap(
    train: pd.DataFrame, test: pd.DataFrame, features: list[str], links: list[str], time: str | None
) -> list[Finding]:
    """The ways in which a supplied test table is not independent of the training rows."""
    suspect = {
        f"a value of {name!r} that training rows have": test[name].isin(train[name].dropna())
        for name in links
    }
    copies = _row_hashes(test, features).isin(_row_hashes(train, features))
    suspect["the same features as a training row"] = copies
    if time:
        suspect[f"a {time!r} before the last training row's"] = test[time] < train[time].max()
    return [
        Finding(
            "test_overlap",
            f"The test table has {rows(number)} with {what}, so its scores may flatter.",
        )
        for what, flags in suspect.items()
        if (number := int(flags.sum()))
    ]


def _row_hashes(frame: pd.DataFrame, columns: list[str]) -> pd.Series:
    return pd.util.hash_pandas_object(frame[columns], index=False)
