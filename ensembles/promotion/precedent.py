"""What the history has already settled: earlier verdicts, and people's decisions."""

from itertools import takewhile

from ..evaluation.result import Result
from ..tracking.history import Event
from ..tracking.layout import RECIPE_TAG
from ..tracking.registered_model import FINGERPRINT, Version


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


def was_rolled_back(
    challenger: Result, rolled_back: list[Version], champion_recipe: str | None
) -> str | None:
    """An objection to a model or recipe that was rolled back.

    The champion's own recipe stays open, or it could never be retrained.
    """
    for version in rolled_back:
        same_recipe = version.tags.get(RECIPE_TAG) == challenger.recipe != champion_recipe
        if same_recipe or version.tags.get(FINGERPRINT) == challenger.fingerprint:
            return f"it was rolled back as version {version.number}"
    return None
