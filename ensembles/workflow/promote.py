"""`promote`: approve a version that passed, or override the gate."""

from ..report.screen import Screen
from ..tracking.connection import connected
from ..tracking.registry import Registry
from .history import show_event


def promote(
    name: str, version: int | None, force: bool, reason: str | None, screen: Screen
) -> None:
    with connected() as client:
        event = Registry(client, name).promote(version, force=force, reason=reason)
    show_event(name, event, screen)
