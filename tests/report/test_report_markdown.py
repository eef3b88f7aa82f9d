import html
import random
import re
import string

import pytest
from markdown_it import MarkdownIt

from ensembles.report.markdown import escape_markdown, render_markdown
from ensembles.report.records import Standing
from ensembles.report.text import SYNTHETIC
from tests.report import samples

to_html = MarkdownIt().enable(["table", "strikethrough"]).render


def test_the_short_form_holds_the_verdict_and_both_tables():
    report = samples.small_report(synthetic=True)
    text = render_markdown(report.board, report.verdict)
    assert text.startswith(f"**Better.** {samples.REASON}") and SYNTHETIC in text
    assert "| &emsp;0.6400 | &emsp;0.0265" in text
    text = text.replace("&emsp;", "")
    assert "| soft_voting | challenger | 0.6400 | 0.0265 | 0.6419 |\n| old |" in text
    assert "| soft_voting | better | +0.0300 | +4.9 | +0.0100 | +0.0500 |" in text
    assert to_html(text).count("<table>") == 2
    assert to_html(render_markdown(report.board, None)).count("<table>") == 1


def test_any_text_renders_as_itself():
    rng = random.Random(0)
    pieces = [*string.punctuation, " ", "\n", "a", "1", "1. ", "&lt;", "<b>", "_a_", "é"]
    for _ in range(1000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        if text.strip():
            inner = re.fullmatch("<p>([^<]*)</p>\n", to_html(escape_markdown(text)))[1]
            assert html.unescape(inner).replace("\u200b", "") == " ".join(text.split())


@pytest.mark.parametrize("text", ["@team", "#12", "https://example.com", "www.example.com"])
def test_mentions_and_addresses_do_not_become_links(text):
    assert text not in html.unescape(escape_markdown(text))


def test_users_text_adds_no_markup_or_cells():
    def tags(name):
        report = samples.report_naming_everything(name)
        return re.findall(r"<\w+", to_html(render_markdown(report.board, report.verdict)))

    assert tags(samples.HOSTILE) == tags("plain")


@pytest.mark.parametrize("padding", ["", "@" * 300], ids=["plain", "costly to escape"])
def test_rows_are_cut_but_never_the_verdict_or_the_champion(padding):
    entries = [Standing(f"{number}{padding}", "challenger", [number]) for number in range(100)]
    board = samples.board_of([*entries, Standing("old", "champion", [-1])], model=padding)
    verdict = samples.verdict_of([samples.row_of(entry.name) for entry in entries])
    text = render_markdown(board, verdict)
    assert len(text) < 4800
    assert samples.REASON in text and "| old | &emsp;champion" in text and " of 101." in text


def test_the_limit_holds_when_every_text_is_huge():
    report = samples.report_naming_everything("@" * 5000)
    assert len(render_markdown(report.board, report.verdict)) < 4800
