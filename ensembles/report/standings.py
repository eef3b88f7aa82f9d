"""The leaderboard and the tests as rows of text, for the terminal and for Markdown."""

import math

from ..gate.verdict import ChallengerTest, Verdict
from .records import Board, Standing
from .text import finite, number, p_value, statistic

SCORE_HEADER = ["Model", "Role", "CV mean", "sd", "Holdout"]
TEST_HEADER = ["Challenger", "Outcome", "Gain", "t", "p (2-sided)", "Adjusted p"]
TEST_NOTE = "A positive gain favours the challenger. The one-sided adjusted p decides."


def typical_score(board: Board) -> float | None:
    """The middle model's mean, which sets the decimals of every score and gain."""
    means = [entry.mean for entry in board.ranked() if entry.scored]
    return means[(len(means) - 1) // 2] if means else None


def leaders(board: Board, count: int, keep: str | None = None) -> list[Standing]:
    """The best `count` models, then the champion and `keep` wherever they rank."""
    return [
        entry
        for place, entry in enumerate(board.ranked())
        if place < count or entry is board.champion or entry.name == keep
    ]


def mean_cell(entry: Standing, like: float | None) -> str:
    return "failed" if entry.error and not entry.scored else number(entry.mean, like)


def score_rows(board: Board, entries: list[Standing]) -> list[list[str]]:
    like = typical_score(board)
    return [
        [
            entry.name,
            entry.role,
            mean_cell(entry, like),
            number(entry.std, like),
            number(entry.holdout.get(board.metric), like),
        ]
        for entry in entries
    ]


def ranked_tests(verdict: Verdict) -> list[ChallengerTest]:
    """The challenger that the verdict names, then the others by gain."""
    if not verdict.tests and verdict.challenger and finite(verdict.gain):
        # A verdict on a lone challenger may carry its figures itself.
        figures = verdict.gain, verdict.interval, verdict.t, verdict.p, math.nan, verdict.p_adjusted
        return [ChallengerTest(verdict.challenger, *figures, verdict.outcome)]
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
            test.name,
            test.outcome,
            number(test.gain, like, "+"),
            statistic(test.t),
            p_value(test.p_two_sided),
            p_value(test.p_adjusted),
        ]
        for test in ranked_tests(verdict)
    ]
