"""`rollback`: restore the previous champion."""

from itertools import takewhile

from ..report.screen import Screen
from ..tracking.connection import connected
from ..tracking.history import former_champions, successions
from ..tracking.registry import Registry
from .history import show_event


def rollback(name: str, reason: str | None, screen: Screen) -> None:
    """Make the previous champion the champion again, and print the event."""
    with connected() as client:
        registry = Registry(client, name)
        earlier = registry.history()
        event = registry.rollback(reason)
    former = former_champions(successions(earlier, event.champion))
    for number in takewhile(lambda number: number != event.version, former):
        if number != event.champion:
            screen.say(f"Version {number} is skipped, because it was deleted.")
    show_event(name, event, screen)
