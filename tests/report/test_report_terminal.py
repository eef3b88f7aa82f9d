import io
import re
import sys
import threading

import pytest
from rich.console import Console

from ensembles.report.records import Standing
from ensembles.report.terminal import print_result, progress_bar
from ensembles.report.text import SYNTHETIC, printable
from tests.report import samples


def shown(board, verdict):
    console = Console(file=io.StringIO(), width=80, force_terminal=False)
    print_result(console, board, verdict)
    return console.file.getvalue()


def test_the_tables_come_before_the_unbroken_verdict():
    report = samples.small_report(synthetic=True)
    lines = [" ".join(line.split()) for line in shown(report.board, report.verdict).splitlines()]
    assert lines[-1] == samples.REASON
    assert "soft_voting challenger 0.6400 0.0265 0.6419" in lines
    assert "soft_voting better +0.0300 +4.9 +0.0100 +0.0500" in lines
    assert "knn: ValueError: too few rows" in lines
    assert SYNTHETIC in lines
    assert "At least" not in shown(report.board, None)


def test_a_long_name_folds_and_the_numbers_stay_whole():
    name = "Q" * 150
    board = samples.board_of([Standing(name, "challenger", [123456789.0] * 2)])
    text = shown(board, samples.verdict_of([samples.row_of(name, -1234567, "inconclusive")], "."))
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("Q") == 300 and "123,456,789" in text and "-1,234,567" in text


def test_users_text_is_neither_markup_nor_escapes():
    report = samples.report_naming_everything(samples.HOSTILE)
    text = shown(report.board, report.verdict)
    assert "\x1b" not in text
    assert text.splitlines()[-1] == samples.HOSTILE.replace("\x1b", r"\x1b")
    assert printable("é\r\x9b\u202e\n") == "é\\r\\x9b\\u202e\n"


@pytest.mark.parametrize("report", list(samples.odd_reports()))
def test_odd_numbers_never_show_as_python_values(report):
    assert not re.search(r"\b(nan|inf|None)\b", shown(report.board, report.verdict))


def test_progress_in_a_log_is_a_line_each_half_minute(monkeypatch):
    console, done = Console(file=io.StringIO(), force_terminal=False), 0
    monkeypatch.setattr("ensembles.report.terminal.monotonic", lambda: done / 10)
    with progress_bar(console, "[fits]") as update:
        while (done := done + 1) < 700:
            update(done, 1300)
    assert console.file.getvalue().splitlines() == [
        "[fits]: 300/1300 about 2 min left",
        "[fits]: 600/1300 about 70 s left",
    ]


def test_progress_on_a_terminal_starts_no_thread_and_leaves_stdout_alone():
    console = Console(file=io.StringIO(), force_terminal=True, force_interactive=True, width=80)
    before = set(threading.enumerate()), sys.stdout
    with progress_bar(console, "[/fits]") as update:
        update(3, 7)
        assert (set(threading.enumerate()), sys.stdout) == before
        assert "3/7" in console.file.getvalue() and "[/fits]" in console.file.getvalue()
