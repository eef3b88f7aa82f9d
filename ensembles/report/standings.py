"""The leaderboard and the tests as rows of text, for the terminal and for Markdown."""

import math

from ..gate.verdict import ChallengerTest, Verdict
from .records import Board, Standing
from .text import MISSING, finite, number

# The name under which a verdict tests the champion's retrained recipe.
REFRESHED = "champion"
TEST_HEADER = ["Challenger", "Outcome", "Gain", "%", "At least", "At most"]
# Holdout scores that a leaderboard of two classes shows beside the tested metric's.
_RANKING_TITLES = {"roc_auc": "ROC-AUC", "average_precision": "PR-AUC"}


def typical_score(board: Board) -> float | None:
    """The middle model's mean, which sets the decimals of every score and gain."""
    means = [entry.mean for entry in board.ranked() if entry.scored]
    return means[(len(means) - 1) // 2] if means else None


def leaders(board: Board, count: int, keep: str | None = None) -> list[Standing]:
    """The best `count` models, then the champion and `keep` wherever they rank."""
    return [
        entry
        for place, entry in enumerate(board.ranked())
        if place < count or entry is board.opponent or entry.name == keep
    ]


def mean_cell(entry: Standing, like: float | None) -> str:
    return "failed" if entry.error and not entry.scored else number(entry.mean, like)


def score_header(board: Board) -> list[str]:
    return ["Model", "Role", "CV mean", "sd", "Holdout", *_ranking(board).values()]


def score_rows(board: Board, entries: list[Standing]) -> list[list[str]]:
    like = typical_score(board)
    return [
        [
            entry.name,
            "Production" if entry.in_production else entry.role,
            mean_cell(entry, like),
            number(entry.std, like),
            number(entry.holdout.get(board.metric), like),
            *(number(entry.holdout.get(metric), 1) for metric in _ranking(board)),
        ]
        for entry in entries
    ]


def _ranking(board: Board) -> dict[str, str]:
    known = {metric for entry in board.entries for metric in entry.holdout} - {board.metric}
    return {metric: title for metric, title in _RANKING_TITLES.items() if metric in known}


def bar(verdict: Verdict) -> str:
    """The sentence that says how to read the table of tests."""
    level = f" at the {verdict.alpha:g} level" if finite(verdict.alpha) else ""
    margin = verdict.margin if finite(verdict.margin) and verdict.challenger != REFRESHED else 0
    rule = f'A challenger wins if "at least" is above {margin:g}{level}.'
    if verdict.comparison == "refresh":
        rule += ' A refresh passes unless "at most" is below 0.'
    return f"A positive gain is a lead. {rule}"


def served_note(board: Board, verdict: Verdict | None) -> str:
    """A warning against reading down the Holdout column, where the served champion was tested."""
    if not verdict or verdict.comparison in ("refit", "none") or not board.opponent:
        return ""
    return (
        "The champion's Holdout is the score of the version that was in Production, on the rows "
        "of the verdict's test. Those can differ from the other models' rows."
    ) * (board.opponent.role == "champion")


def shown_name(test: ChallengerTest) -> str:
    return "retrained champion" if test.name == REFRESHED else test.name


def _shown_outcome(test: ChallengerTest, verdict: Verdict) -> str:
    """A refresh need not win, so "inconclusive" would seem to contradict its verdict."""
    passed = verdict.passed and test.name == verdict.challenger
    return "passed" if passed and test.outcome == "inconclusive" else test.outcome


def ranked_tests(verdict: Verdict) -> list[ChallengerTest]:
    """The challenger that the verdict names, then the others by gain."""
    if not verdict.tests and verdict.challenger and finite(verdict.gain):
        # A verdict on a lone challenger may carry its figures itself.
        figures = verdict.gain, verdict.interval, verdict.t, verdict.p, math.nan, verdict.p_adjusted
        return [ChallengerTest(verdict.challenger, *figures, verdict.outcome, verdict.bounds)]
    return sorted(
        verdict.tests,
        key=lambda test: (
            test.name != verdict.challenger,
            -test.gain if finite(test.gain) else math.inf,
        ),
    )


def challenger_rows(board: Board, verdict: Verdict) -> list[list[str]]:
    like = typical_score(board)
    return [
        [
            shown_name(test),
            _shown_outcome(test, verdict),
            number(test.gain, like, "+"),
            f"{test.gain_percent:+z.1f}" if finite(test.gain_percent) else MISSING,
            *(number(bound, like, "+") for bound in test.bounds),
        ]
        for test in ranked_tests(verdict)
    ]
