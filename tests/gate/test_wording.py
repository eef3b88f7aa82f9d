import pytest

from ensembles.gate.verdict import Verdict
from ensembles.gate.wording import allowances, explained, percent, roughly


def reason(outcome, gain, bounds, **fields):
    fields = {"margin": 0.0, "passed": outcome == "better", "alpha": 0.05} | fields
    share = percent(gain, 400)
    verdict = Verdict(
        outcome, "net", gain, metric="rmse", gain_percent=share, bounds=bounds, **fields
    )
    return explained(verdict, "the champion").reason


def test_a_win_quotes_its_lower_bound_and_what_that_allows_for():
    assert reason("better", 12.24, (0.00001234, 20), allowed_for=allowances(4, 3)) == (
        "net beat the champion by 12.2 in rmse (3.1%). At the 0.05 level, the gain is at least "
        "0.0000123. That allows for the best of four and a third attempt."
    )


def test_a_loss_is_not_called_a_gain():
    assert reason("worse", -1234.5, (-2000, -300), allowed_for=allowances(4, 1)) == (
        "net lost to the champion by 1,234 in rmse (309%). At the 0.05 level, it is behind by at "
        "least 300."
    )


@pytest.mark.parametrize(
    ("gain", "bounds", "margin", "doubt"),
    [
        (
            2,
            (-1, 5),
            0,
            "It is ahead by 2 in rmse (0.5%). At the 0.05 level, it could be behind by 1.",
        ),
        (-2, (-5, 1), 0, "behind by 2 in rmse (0.5%). At the 0.05 level, it could be ahead by 1."),
        (4, (1, 7), 3, "it could be ahead by as little as 1."),
        (-4, (-7, -1), 3, "it could be behind by as little as 1."),
        (-1, (-4, 2), -3, "it could be behind by 4."),
    ],
)
def test_an_inconclusive_verdict_quotes_the_doubt(gain, bounds, margin, doubt):
    text = reason("inconclusive", gain, bounds, margin=margin, rows_needed=roughly(1234))
    assert text.endswith(f"{doubt} About 1,300 more rows would settle it.")


def test_large_counts_are_written_in_digits():
    assert allowances(1, 1) == []
    assert allowances(12, 21) == ["the best of 12", "21 attempts"]


def test_no_percent_is_given_of_a_score_near_zero():
    assert "%" not in reason("better", 5000, (4000, 6000))
