"""The leaderboard and the tests as CSV, at full precision."""

from itertools import zip_longest

import pyarrow as pa

from ..data.writing import as_fields
from ..gate.verdict import Verdict
from .records import Board
from .standings import ranked_tests


def leaderboard_csv(board: Board) -> str:
    entries = board.ranked()
    metrics = dict.fromkeys(metric for entry in entries for metric in entry.holdout)
    folds = zip_longest(*(entry.fold_scores for entry in entries))
    return _csv(
        {
            **_attributes(entries, "name", "role"),
            "metric": [board.metric] * len(entries),
            "cv_mean": [entry.mean for entry in entries],
            "cv_std": [entry.std for entry in entries],
            **{f"holdout_{m}": [entry.holdout.get(m) for entry in entries] for m in metrics},
            **_attributes(entries, "fit_seconds", "size_bytes", "latency_ms", "error", "run_id"),
            "synthetic": [board.synthetic] * len(entries),
            **{f"fold_{number}": list(scores) for number, scores in enumerate(folds, 1)},
        }
    )


def ttest_csv(verdict: Verdict, synthetic: bool = False) -> str:
    tests = ranked_tests(verdict)
    return _csv(
        {
            **_attributes(tests, "name", "outcome", "gain"),
            "interval_low": [test.interval[0] for test in tests],
            "interval_high": [test.interval[1] for test in tests],
            "at_least": [test.bounds[0] for test in tests],
            "at_most": [test.bounds[1] for test in tests],
            **_attributes(tests, "t", "p", "p_two_sided", "p_adjusted"),
            "synthetic": [synthetic] * len(tests),
        }
    )


def _attributes(records: list, *names: str) -> dict[str, list]:
    return {name: [getattr(record, name) for record in records] for name in names}


def _csv(columns: dict[str, list]) -> str:
    header, *fields = (
        as_fields(pa.array(cells, from_pandas=True)).to_pylist()
        for cells in (list(columns), *columns.values())
    )
    return "".join(",".join(row) + "\n" for row in (header, *zip(*fields, strict=True)))
