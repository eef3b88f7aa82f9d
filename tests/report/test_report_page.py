import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from ensembles.gate.verdict import Verdict
from ensembles.report.page import render_page
from ensembles.report.records import Standing
from ensembles.report.text import SYNTHETIC, printable
from tests.report import samples


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.elements, self.text = [], ""
        self.source = render_page(report)
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def marks(self, kind):
        return [attributes for _, attributes in self.elements if attributes.get("class") == kind]


def test_the_decision_comes_first_and_the_command_last():
    page = Page(samples.report_naming_everything("plain"))
    assert re.findall("<h[12]>(.*?)<", page.source) == [
        "Better: plain",
        "Gain over the champion",
        "Leaderboard",
        "Paired fold scores",
        "Ensemble weights",
        "How the learners' errors correlate",
        "Confusion matrix",
        "Per-class figures",
        "Calibration",
        "Feature importance",
        "Data audit",
        "Terms",
        "Repeat this run",
    ]


def test_users_text_stays_text_and_nothing_is_run_or_fetched():
    name = f'"><img src=x>{samples.HOSTILE}'
    page, plain = (Page(samples.report_naming_everything(text)) for text in (name, "plain"))
    assert [tag for tag, _ in page.elements] == [tag for tag, _ in plain.elements]
    assert printable(name) in page.text
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", plain.source)


def test_gains_are_drawn_to_scale_around_the_champion():
    tests = [samples.row_of("up", 0.04), samples.row_of("down", -0.01, "inconclusive")]
    page = Page(replace(samples.small_report(), verdict=samples.verdict_of(tests)))
    zero = float(page.marks("zero")[0]["x1"][:-1])
    places = [float(span[end][:-1]) - zero for span in page.marks("span") for end in ("x1", "x2")]
    places += [float(dot["cx"][:-1]) - zero for dot in page.marks("estimate")]
    assert np.array(places) / places[-2] * 0.04 == pytest.approx(
        [0.02, 0.06, -0.03, 0.01, 0.04, -0.01], abs=1e-4
    )


@pytest.mark.parametrize(("higher", "won"), [(True, 2), (False, 1)])
def test_folds_won_follow_the_metrics_direction(higher, won):
    assert f"beats old on {won} of 3 folds" in Page(samples.small_report(higher=higher)).text


def test_a_blocked_verdict_shows_its_reason_and_failures_but_no_gains():
    report = samples.small_report()
    board = replace(report.board, entries=[Standing("old", "champion"), *report.board.entries[1:]])
    page = Page(replace(report, board=board, verdict=Verdict.blocked("Run adopt first.")))
    assert "Run adopt first." in page.text
    assert "knn: ValueError: too few rows" in page.text
    assert "Gain over" not in page.text


@pytest.mark.parametrize("synthetic", [True, False])
def test_synthetic_data_is_labelled(synthetic):
    assert (SYNTHETIC in Page(samples.small_report(synthetic=synthetic)).text) == synthetic


@pytest.mark.parametrize("report", list(samples.odd_reports()))
def test_odd_numbers_never_show_as_python_values(report):
    page = Page(report)
    assert report.verdict.reason in page.text
    assert not re.search(r"\b(nan|inf|None)\b", page.source)


def test_large_inputs_are_cut_and_the_page_says_so():
    importance = {f"feature{number}": number for number in range(2000)}
    page = Page(samples.small_report(samples.regression(200_000, importance=importance)))
    assert "1,000 of the 200,000 holdout rows" in " ".join(page.text.split())
    assert "top 20 of 2,000 features" in page.text
    assert "feature1980" in page.text and "feature1979" not in page.text
    assert len(page.source) < 200_000

    page = Page(samples.small_report(samples.classification(list(map(str, range(200))))))
    assert "largest 16 of 200 classes" in page.text
    assert len(page.source) < 100_000


def test_a_verdict_on_unseen_rows_is_plotted_from_its_own_figures():
    verdict = Verdict("better", "soft_voting", 0.03, (0.01, 0.05), comparison="unseen_rows")
    verdict = replace(verdict, bounds=(0.015, 0.045))
    page = Page(replace(samples.small_report(), verdict=verdict))
    assert len(page.marks("span")) == 1
    assert "+0.0100 to +0.0500" in page.text and "rows that neither had seen" in page.text


def test_only_what_is_in_production_is_marked():
    entries = [
        Standing("constant", "opponent", [0.5, 0.5]),
        Standing("new", "challenger", [0.7, 0.8], status="version 1, in Production"),
    ]
    page = Page(replace(samples.small_report(), board=samples.board_of(entries)))
    assert len(page.marks("challenger production")) == page.source.count(' production"') == 1


def test_the_threshold_is_drawn_where_it_lies():
    details = replace(
        samples.classification(["no", "yes"]), threshold_scores={0: 3, 0.5: 1, 1: 2}, threshold=0.5
    )
    assert Page(samples.small_report(details)).marks("ideal")[0]["x1"] == "50.0%"


def test_a_refresh_that_passed_shows_nothing_that_seems_to_contradict_it():
    report = samples.small_report()
    verdict = samples.verdict_of([samples.row_of("champion", 0.01, "inconclusive")])
    page = render_page(replace(report, verdict=replace(verdict, comparison="refresh", passed=True)))
    assert ">passed<" in page and ">inconclusive<" not in page and "pair of dots" not in page
