"""`history`: list every challenge, promotion and rollback of a registered model."""

from ..errors import UserError
from ..report.screen import Screen
from ..tracking.connection import connect
from ..tracking.history import Event
from ..tracking.registry import Registry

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
        show_event(name, event, screen)


def show_event(name: str, event: Event, screen: Screen) -> None:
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
