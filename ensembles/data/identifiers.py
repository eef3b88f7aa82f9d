"""Finding columns that name a row rather than describe it, and the groups that they imply."""

import re
import shlex

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..models.text import is_free_text
from .findings import Finding

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|#$|(customer|client|user|patient|subject|order)id$)"
    r"|[a-z](ID|Id)$"
)
# With fewer values than this, a column such as region_id is a category.
_MANY_VALUES = 20
_NEARLY_ALL = 0.9
# A detected ID that would tie more than this share of the rows together leaves no fair folds.
_LARGEST_GROUP = 0.3
_MANY_COPIES = 0.05


def is_identifier(values: pd.Series) -> bool:
    """Whether a column is an ID, by its name or because nearly every row has its own value."""
    named = bool(_ID_NAME.search(str(values.name)))
    present = values.dropna()
    if len(present) < _MANY_VALUES:
        return False
    if values.dtype == "str":
        distinct = present.nunique()
        clock_times = present.head(50).str.fullmatch(r"\d\d?[:.]\d\d([:.]\d+)*( [AP]M)?").all()
        unique = distinct >= _NEARLY_ALL * len(present) and not clock_times
        return distinct >= _MANY_VALUES if named else bool(unique and not is_free_text(values))
    if values.dtype.kind not in "if" or not (present.head(1000) % 1 == 0).all():
        return False
    if named:
        return bool(present.nunique() >= _MANY_VALUES)
    low, high = float(present.min()), float(present.max())
    years = low >= 1000 and high <= 2200
    return not years and len(present) >= _NEARLY_ALL * (high - low + 1) and present.is_unique


def group_rows(
    frame: pd.DataFrame, declared: list[str], detected: list[str], timed: bool, splits: str
) -> tuple[np.ndarray | None, list[Finding]]:
    """One code for all rows that any of the columns links, or None if no two rows are linked.

    `splits` names, for the findings, the splits that will keep these groups whole.
    """
    size = len(frame)
    groups, findings = np.arange(size), []
    for name in (*declared, *sorted(detected, key=lambda name: -frame[name].nunique())):
        linked = _link(groups, pd.factorize(frame[name])[0])
        sizes = np.bincount(linked)
        if len(sizes) == groups.max() + 1:
            continue
        # A shop that recurs through the whole period would leave no past to train on.
        recurring = timed and 2 * frame[name].nunique() < frame[name].count()
        if name in detected and (recurring or sizes.max() > _LARGEST_GROUP * size):
            message = (
                f"{name!r} is shared too widely to keep its rows on one side of {splits}. "
                f"Pass --group {shlex.quote(name)} to insist."
            )
        else:
            groups = linked
            message = (
                f"Rows that share {name!r} stay on one side of {splits}: "
                f"{size:,} rows in {len(sizes):,} groups."
            )
        findings.append(Finding("groups", message, [name]))
    return (groups if groups.max() + 1 < size else None), findings


def _link(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The groups after merging those that share a code; -1 is a missing value and links none."""
    size, known = len(groups), codes >= 0
    edges = (np.ones(known.sum(), dtype=bool), (groups[known], size + codes[known]))
    _, component = connected_components(
        coo_array(edges, shape=(2 * size, 2 * size)), directed=False
    )
    return pd.factorize(component[groups])[0]


def group_copies(rows: pd.DataFrame, target: str) -> tuple[np.ndarray | None, list[Finding]]:
    """One code for all copies of a row, if the table has many that chance does not explain.

    Overlapping exports make them, and a model that learns rows by heart would win on them.
    """
    groups = pd.factorize(pd.util.hash_pandas_object(rows, index=False))[0]
    count = groups.max() + 1
    if count > (1 - _MANY_COPIES) * len(rows):
        return None, []
    features = rows.drop(columns=target).iloc[np.unique(groups, return_index=True)[1]]
    # Chance repeats rows only where few are possible, and then also with other targets.
    few_possible = np.log(features.nunique(dropna=False)).sum() < 2 * np.log(count)
    if count < _MANY_VALUES or few_possible or features.duplicated().mean() > 0.01:
        return None, []
    message = f"Copies of a row stay on one side of each fold: {count:,} rows are distinct."
    return groups, [Finding("groups", message)]
