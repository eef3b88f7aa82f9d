"""`history`: list every challenge, promotion and rollback of a registered model."""

from ..errors import UserError
from ..report.screen import Screen
from ..tracking.connection import connected
from ..tracking.history import Event
from ..tracking.registry import Registry

_HEADLINES = {
    "baseline": "version {version} registered as the baseline",
    "promotion": "version {version} promoted",
    "override": "version {version} promoted by override",
    "rollback": "rolled back to version {version}",
    "restoration": "version {version} restored",
    "adoption": "version {version} adopted",
}


def history(name: str, screen: Screen) -> None:
    """Print every event of the registered model `name`, oldest first."""
    with connected() as client:
        registry = Registry(client, name, wait=False)
        events = registry.history()
        if not events and registry.champion() is None:
            raise UserError(f"{name!r} has neither a champion nor a history. Check --name.")
    if not events:
        screen.say(f"Nothing is recorded for {name} yet.")
    for event in events:
        show_event(name, event, screen)


def show_event(name: str, event: Event, screen: Screen) -> None:
    """Print one event, as a line of text or of JSON."""
    if screen.as_json:
        screen.record({"model": name, **event.to_dict()})
        return
    parts = [f"{event.when} {event.who}: {_what_happened(event)}."]
    if event.kind == "challenge" and event.verdict:
        outcome = event.verdict["outcome"]
        outcome = "passed" if event.passed and outcome == "inconclusive" else outcome
        parts.append(f"[{outcome}] {event.verdict['reason']}")
    if event.reason:
        parts.append(f"Reason: {event.reason}")
    if data := event.data:
        parts.append(f"Data: {data['name']}, {data['rows']:,} rows, {data['fingerprint'][:12]}.")
    if event.run_id:
        parts.append(f"Evidence: run {event.run_id}.")
    screen.say(" ".join(parts))


def _what_happened(event: Event) -> str:
    if event.kind == "challenge":
        if (event.verdict or {}).get("comparison") == "refresh":
            named = f" as version {event.version}" if event.version else ""
            return f"version {event.champion} was retrained{named}"
        who = f"version {event.version}" if event.version else "an unregistered model"
        whom = f"version {event.champion}" if event.champion else "for the vacant title"
        return f"{who} challenged {whom}"
    said = "version {version} promoted as a refresh" if event.refreshes else _HEADLINES[event.kind]
    replaced = event.crowns and event.champion not in (None, event.version)
    return said.format(version=event.version) + f" in place of version {event.champion}" * replaced
