"""`rollback`: restore the previous champion."""

from ..report.screen import Screen
from ..tracking.connection import connected
from ..tracking.registry import Registry
from .history import show_event


def rollback(name: str, reason: str | None, screen: Screen) -> None:
    with connected() as client:
        event = Registry(client, name).rollback(reason)
    show_event(name, event, screen)
