"""The verbs that read and steer the registry."""

from ..errors import UserError
from ..tracking.connection import connect
from ..tracking.history import Event
from ..tracking.registry import Registry
from .screen import Screen

_HEADLINES = {
    "baseline": "version {version} registered as the baseline",
    "challenge": "version {version} challenged",
    "promotion": "version {version} promoted",
    "override": "version {version} promoted by override",
    "rollback": "rolled back to version {version}",
    "adoption": "version {version} adopted",
}


def history(name: str, screen: Screen) -> None:
    registry = Registry(connect(), name)
    events = registry.history()
    if not events and registry.champion() is None:
        raise UserError(f"{name!r} has neither a champion nor a history. Check --name.")
    if not events:
        screen.say(f"Nothing is recorded for {name} yet.")
    for event in events:
        _show(name, event, screen)


def promote(
    name: str, version: int | None, force: bool, reason: str | None, screen: Screen
) -> None:
    _show(name, Registry(connect(), name).promote(version, force=force, reason=reason), screen)


def rollback(name: str, reason: str | None, screen: Screen) -> None:
    _show(name, Registry(connect(), name).rollback(reason), screen)


def _show(name: str, event: Event, screen: Screen) -> None:
    if screen.as_json:
        screen.record({"model": name, **event.to_dict()})
        return
    headline = _HEADLINES[event.kind].format(version=event.version) if event.version else event.kind
    if event.champion and event.kind != "adoption":
        headline += (
            f" {'' if event.kind == 'challenge' else 'in place of '}version {event.champion}"
        )
    elif event.kind == "challenge":
        headline += " the constant predictor"
    parts = [f"{event.when} {event.who}: {headline}."]
    if event.kind == "challenge" and event.verdict:
        parts.append(f"[{event.verdict['outcome']}] {event.verdict['reason']}")
    if event.reason:
        parts.append(f"Reason: {event.reason}")
    if data := event.data:
        parts.append(f"Data: {data['name']}, {data['rows']:,} rows, {data['fingerprint'][:12]}.")
    if event.run_id:
        parts.append(f"Evidence: run {event.run_id}.")
    screen.say(" ".join(parts))
