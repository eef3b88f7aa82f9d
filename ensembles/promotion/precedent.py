"""What the history has already settled: earlier verdicts, and people's decisions."""

from collections.abc import Callable
from itertools import takewhile

from ..errors import Incomparable
from ..evaluation.problem import Problem
from ..tracking.history import Event
from ..tracking.layout import RECIPE_TAG
from ..tracking.loading import LoggedModel, Unloadable
from .refresh import rows_to_wait_for


def standing_verdict(history: list[Event], champion: int | None, key: str) -> Event | None:
    """The challenge with this very input, if nothing since has changed what it means.

    A block does not stand, since its cause may have been put right. Nor does a verdict from
    before an adoption, or a win whose version was made champion and has since lost the title.
    """
    crowned = set()
    for event in takewhile(lambda event: event.kind != "adoption", reversed(history)):
        if event.crowns:
            crowned.add(event.version)
        elif event.key == key and (event.verdict or {}).get("outcome") != "blocked":
            won = event.passed and event.version == champion
            if won or (event.champion == champion and event.version not in crowned):
                return event
    return None


def overruled(history: list[Event], champion: int | None, key: str) -> str | None:
    """An objection if a person chose the champion after this very input was judged."""
    crownings = [place for place, event in enumerate(history) if event.crowns]
    if champion is None or not crownings:
        return None
    last = history[crownings[-1]]
    # An alias that was moved in the UI leaves no event.
    by_a_person = last.kind in ("override", "rollback") or last.version != champion
    if by_a_person and any(event.key == key for event in history[: crownings[-1]]):
        return f"a person made version {champion} the champion after this same input was judged"
    return None


def was_displaced(
    problem: Problem,
    recipe: str,
    displaced: list[tuple[LoggedModel, Event]],
    champion_recipe: str,
    is_twin: Callable[[LoggedModel], bool] = lambda model: False,
) -> str | None:
    """An objection to a recipe whose version a person took out of Production.

    One that was rolled back stays out. One that was overridden may return with new rows, and so
    may the champion's own, or it could never be retrained. `is_twin` knows a recipe under
    another digest.
    """
    for model, event in displaced:
        if model.tags.get(RECIPE_TAG) != recipe and not is_twin(model):
            continue
        how = "rolled back" if event.kind == "rollback" else "replaced by a person"
        if event.kind == "rollback" and recipe != champion_recipe:
            return f"it was {how} as version {model.number}"
        if not _has_new_rows(problem, model):
            return f"it was {how} as version {model.number}, and the table has not grown since"
    return None


def _has_new_rows(problem: Problem, model: LoggedModel) -> bool:
    try:
        provenance = model.provenance
        return bool(provenance and problem.new_to(provenance).sum() >= rows_to_wait_for(problem))
    except (Unloadable, Incomparable):  # Its files or its columns are gone, and with them its rows.
        return True
