import csv
import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from ensembles.gate.verdict import Verdict
from ensembles.report.chart import ROLE_COLOURS, leaderboard_png
from ensembles.report.records import Standing
from ensembles.report.tables import leaderboard_csv, ttest_csv
from tests.report import samples


def pixels_by_role(board):
    image = imread(io.BytesIO(leaderboard_png(board)))[..., :3]
    return {
        role: (abs(image - to_rgb(colour)) < 0.002).all(axis=2)
        for role, colour in ROLE_COLOURS.items()
    }


def test_bars_are_to_scale_and_the_line_ends_the_champions_bar():
    entries = [Standing("new", "challenger", [0.8]), Standing("old", "champion", [0.4])]
    pixels = pixels_by_role(samples.board_of(entries))
    new, old = (pixels[role].sum(axis=1) for role in ("challenger", "champion"))
    assert new.max() / old.max() == pytest.approx(2, abs=0.03)
    bar_end = np.flatnonzero(pixels["champion"][old.argmax()]).max()
    line = np.flatnonzero(pixels["champion"][new > new.max() / 2].any(axis=0))
    assert line.mean() == pytest.approx(bar_end, abs=2)


@pytest.mark.filterwarnings("error")
def test_the_chart_takes_any_name_and_failed_models_without_a_warning():
    board = samples.report_naming_everything("$\\oops$ 模型 मॉडल").board
    assert pixels_by_role(board)["challenger"].sum() > 1000
    failed = samples.board_of([Standing("a", "challenger", [np.inf, 1], error="overflow")])
    assert not pixels_by_role(failed)["challenger"].any()


def read(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_leaderboard_file_is_ranked_and_exact():
    best, old, failed = read(leaderboard_csv(samples.small_report(synthetic=True).board))
    assert (best["name"], best["fold_2"], best["synthetic"]) == ("soft_voting", "0.61", "True")
    assert (float(old["cv_mean"]), old["holdout_f1_weighted"]) == (pytest.approx(0.61), "0.6141")
    assert (failed["cv_mean"], failed["error"]) == ("", "ValueError: too few rows")


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    (model,) = read(leaderboard_csv(samples.board_of([Standing("=1+1", "learner", [-2.0])])))
    (test,) = read(ttest_csv(samples.verdict_of([samples.row_of("@SUM(1)", -0.02)])))
    assert (model["name"], model["cv_mean"]) == ("'=1+1", "-2.0")
    assert (test["name"], test["gain"], test["interval_low"]) == ("'@SUM(1)", "-0.02", "-0.05")


def test_a_verdict_without_tests_gives_a_header_alone():
    (header,) = ttest_csv(Verdict.blocked("No rows.")).splitlines()
    assert "p_adjusted" in header.split(",")


@pytest.mark.parametrize("report", list(samples.odd_reports()))
def test_odd_numbers_keep_their_rows(report):
    assert len(read(leaderboard_csv(report.board))) == len(report.board.entries)
    assert len(read(ttest_csv(report.verdict))) == len(report.verdict.tests)
