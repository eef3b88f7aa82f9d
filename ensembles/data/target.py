"""Deciding what kind of target a column is, and giving its labels their final form."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import UserError
from .findings import Finding
from .limits import check_classes
from .names import fold, listed, option
from .spec import Task

# Whole numbers with at most this many values, such as grades, are taken for classes.
_FEW_VALUES = 15
_NO_LABEL = ["NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "null", "?"]


def has_target(values: pd.Series) -> np.ndarray:
    """For each row, whether its target has a value."""
    if values.dtype != "str":
        return values.notna().to_numpy()
    others = values[~values.isin(_NO_LABEL)].dropna().drop_duplicates()
    # Beside EU and APAC, NA is North America; beside yes and no, it is R's missing value.
    among_codes = others.str.fullmatch("[A-Z]{2,5}").all() and not others.isin(["NO"]).any()
    absent = [word for word in _NO_LABEL if not (word == "NA" and among_codes)]
    return (values.notna() & ~values.isin(absent)).to_numpy()


def choose_task(values: pd.Series, given: Task | None) -> tuple[Task, list[Finding]]:
    """Decide between classification and regression, unless the study has, and say why."""
    name = str(values.name)
    distinct = values.nunique()
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise UserError(f"The target {name!r} has infinite values. Correct or empty those cells.")
    if values.dtype.kind == "M" and given != "classification":
        raise UserError(f"The target {name!r} holds dates. Turn them into a number, such as days.")
    if values.dtype == "str" and given == "regression":
        words = values[pd.to_numeric(values, errors="coerce").isna()].unique()
        raise UserError(
            f"Regression needs numbers, but the target {name!r} holds text such as "
            f"{listed(words if len(words) else values, 3)}. Correct it, or change `task`."
        )
    if given:
        return given, []
    task: Task = "classification"
    if values.dtype.kind not in "if" or distinct <= 2:
        reason = f"{distinct:,} labels"
    elif distinct <= min(_FEW_VALUES, len(values) / 3) and (values % 1 == 0).all():
        reason = f"only {distinct} whole numbers (for regression, set `task` in a study)"
    else:
        task, reason = "regression", f"{distinct:,} different numbers"
    return task, [Finding("task", f"The task is {task}: {name!r} has {reason}.", [name])]


def class_labels(
    written: pd.Series, source_type: pa.DataType | None, keep_spellings: bool
) -> tuple[pd.Series, list[Finding]]:
    """The labels as the user wrote them, with stray spellings of one label merged."""
    name = str(written.name)
    counts = written.value_counts()
    check_classes(name, counts.index)
    commonest: dict[str, str] = {}
    merged = {
        label: label if keep_spellings else commonest.setdefault(_meaning(label), label)
        for label in counts.index
    }
    findings = []
    for label, usual in merged.items():
        if label == usual:
            continue
        forms = {unicodedata.normalize("NFC", spelling) for spelling in (label, usual)}
        # In a short code, case often matters: Aa and AA are different genotypes.
        if len(forms) > 1 and label.isalpha() and len(label) <= 2 and fold(label) != "no":
            raise UserError(
                f"The target {name!r} has the labels {usual!r} and {label!r}. Spell them alike, "
                f"or, if they are different classes, pass {option('--accept', [name])}."
            )
        message = f"The label {label!r} ({counts[label]:,}×) is counted as {usual!r}."
        findings.append(Finding("labels", message, [name]))
    values = _natural(list(dict.fromkeys(merged.values())), source_type)
    return written.map({label: values[usual] for label, usual in merged.items()}), findings


def _meaning(label: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", fold(label))


def _natural(labels: list[str], source_type: pa.DataType | None) -> dict[str, object]:
    """Each label as a number or boolean if all of them print the same that way, else as text."""
    if source_type is not None:
        kind = getattr(source_type, "value_type", source_type)
        typed = pa.array(labels)
        plain = pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()
        return dict(zip(labels, typed.cast(kind).to_pylist() if plain else labels, strict=True))
    for convert in (np.int64, float, {"True": True, "False": False}.__getitem__):
        try:
            values = {label: convert(label) for label in labels}
        except (ValueError, KeyError, OverflowError):
            continue
        if all(str(value) == label for label, value in values.items()):
            return dict(values)
    return {label: label for label in labels}
