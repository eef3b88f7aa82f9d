"""Made-up records to draw."""

import math
from dataclasses import replace

import numpy as np

from ensembles.gate.verdict import ChallengerTest, Verdict
from ensembles.report.records import Board, Details, Report, Standing

REASON = (
    "soft_voting beats the champion by 0.0300 f1_weighted (interval 0.0100 to 0.0500, adjusted "
    "p = 0.016), so version 2 is now in Production and version 1 is archived."
)
HOSTILE = "<script>x</script> [red]a|b[/] @team #1 $\\frac$ *模型* \x1b[2J ![i](u) &amp; `c`"


def board_of(entries, model="weakest-link", metric="f1_weighted", higher=True, synthetic=False):
    return Board(model, metric, higher, entries, 2094, 1340, 335, "5 folds × 3 repeats", synthetic)


def row_of(name, gain=0.03, outcome="better"):
    interval, bounds = (gain - 0.03, gain + 0.03), (gain - 0.02, gain + 0.02)
    return ChallengerTest(name, gain, interval, 3.1, 0.004, 0.008, 0.016, outcome, bounds, 4.9)


def verdict_of(tests, reason=REASON):
    best = tests[0]
    return Verdict(
        best.outcome, best.name, best.gain, notes=[reason], comparison="refit", tests=tests
    )


def small_report(details=None, **board_options):
    entries = [
        Standing("old", "champion", [0.60, 0.62, 0.61], {"f1_weighted": 0.6141}),
        Standing("knn", "learner", [], error="ValueError: too few rows"),
        Standing("soft_voting", "challenger", [0.66, 0.61, 0.65], {"f1_weighted": 0.6419}),
    ]
    verdict = verdict_of([row_of("soft_voting")])
    return Report(board_of(entries, **board_options), verdict, details, [], "ensembles run")


def classification(names, rows=400):
    rng = np.random.default_rng(0)
    sizes = 1 / np.arange(1, len(names) + 1)
    actual = rng.choice(len(names), rows, p=sizes / sizes.sum())
    odds = np.exp(1.5 * rng.normal(size=(rows, len(names))))
    odds[np.arange(rows), actual] *= 20
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    return Details("multiclass", "soft_voting", actual, odds.argmax(axis=1), names, probabilities)


def regression(rows=400, **extras):
    rng = np.random.default_rng(0)
    predicted = rng.normal(0.6, 0.15, rows)
    return Details(
        "regression", "average", predicted + rng.normal(0, 0.1, rows), predicted, **extras
    )


def report_naming_everything(name):
    """A report with `name` in every place where a user's text can appear."""
    entries = [
        Standing(name, "challenger", [0.7, 0.8], {name: 0.7, "other": 1}, weights={name: 1.0}),
        Standing(f"{name}2", "champion", [0.6, 0.7]),
        Standing(f"{name}3", "learner", error=name),
    ]
    errors = {name: np.arange(3.0), "other": np.ones(3)}
    details = replace(
        classification([name, f"{name}2"]), model=name, member_errors=errors, importance={name: 1}
    )
    board = board_of(entries, model=name, metric=name)
    return Report(board, verdict_of([row_of(name)], reason=name), details, [name], name)


def odd_reports():
    """Reports whose numbers are missing, infinite, all equal, or of extreme size."""
    blocked = Verdict.blocked("The champion's training rows are unknown.")
    yield Report(board_of([]), blocked, None, [], "")
    yield Report(board_of([Standing("old", "champion")]), blocked, regression(rows=0), [], "")
    for x in (None, math.nan, math.inf, -math.inf, 0.0, 1e-200, -3e150):
        score = math.nan if x is None else x
        entries = [
            Standing("new", "challenger", [score] * 2, {"f1_weighted": x}, x, None, x, {"a": x}),
            Standing("old", "champion", [score] * 2),
        ]
        tests = [ChallengerTest("new", x, (x, x), x, x, x, x, "inconclusive")]
        column = np.full(3, score)
        errors = {"a": column, "b": column}
        details = Details("regression", "new", column, column, [], None, errors, {"a": x})
        yield Report(board_of(entries), verdict_of(tests), details, [], "")
