"""One self-contained HTML page per challenge, with no scripts and no requests."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from . import diagnostics, glossary, standings, text
from .axis import Axis
from .records import Board, Details, Report


def render_page(report: Report) -> str:
    board, verdict = report.board, report.verdict
    tests = standings.ranked_tests(verdict)
    bounds = [bound for test in tests for bound in (test.gain, *test.bounds)]
    holdout_metrics = dict.fromkeys(name for entry in board.entries for name in entry.holdout)
    page = _templates().get_template("page.html.jinja")
    return page.render(
        vars(report),
        entries=board.ranked(),
        challenger=next((e for e in board.entries if e.name == verdict.challenger), None),
        tests=tests,
        gain_axis=Axis.around([0, verdict.margin, *bounds]),
        holdout_metrics=list(holdout_metrics),
        like=standings.typical_score(board),
    )


def _folds_won(board: Board, pairs: list[tuple[float, float]]) -> int:
    return sum(ours > theirs if board.higher_is_better else ours < theirs for ours, theirs in pairs)


def _rows_shown(details: Details) -> str:
    """Which rows a chart of one model's predictions shows."""
    count = f"{len(details.actual):,}"
    return f"the {count} holdout rows" if details.held_out else f"{count} rows of the folds"


def _largest(values: dict[str, float], count: int) -> list[tuple[str, float]]:
    known = [(name, value) for name, value in values.items() if text.finite(value)]
    return sorted(known, key=lambda item: -item[1])[:count]


def _breakable(name: str) -> Markup:
    """Lets snake_case and CamelCase names wrap between their words."""
    return Markup("<wbr>").join(re.split(r"(?<=_)|(?<=[a-z])(?=[A-Z])", text.printable(name)))


def _legible(value: object) -> object:
    # Exactly `str`: its subclass Markup is the templates' own, already escaped, output.
    return text.printable(value) if type(value) is str else value


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_legible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        Axis=Axis,
        diagnostics=diagnostics,
        glossary=glossary,
        standings=standings,
        text=text,
        folds_won=_folds_won,
        zip=zip,
        rows_shown=_rows_shown,
    )
    environment.filters.update(breakable=_breakable, largest=_largest)
    environment.tests["finite"] = text.finite
    return environment
