"""`promote`: approve a version that passed, or override the gate."""

from ..report.screen import Screen
from ..tracking.connection import connected
from ..tracking.registry import Registry
from .history import show_event


def promote(
    name: str,
    version: int | None,
    force: bool,
    reason: str | None,
    screen: Screen,
    allow_new_inputs: bool = False,
) -> None:
    """Make `version`, by default the challenger, the champion, and print the event."""
    with connected() as client:
        event = Registry(client, name).promote(
            version, force=force, reason=reason, allow_new_inputs=allow_new_inputs
        )
    show_event(name, event, screen)
