"""What a recorded event does to aliases, stages, tags and descriptions.

Every step may safely be done again, and needs no more than permission to edit the model.
"""

from collections.abc import Sequence

from .connection import unless_denied
from .descriptions import about_model, headline, with_status, with_successor, with_usage
from .history import Event
from .registered_model import CHALLENGER, CHAMPION, RegisteredModel, Snapshot

_VERDICT_TAGS = ("outcome", "gain", "p", "p_adjusted")


def has_effects(event: Event) -> bool:
    """Whether `event` changes the registry, beyond being recorded."""
    return event.crowns or (
        event.kind == "challenge" and event.version not in (None, event.champion)
    )


def apply(model: RegisteredModel, events: Sequence[Event], before: Snapshot) -> None:
    """Carry out one commit: a single event, or a challenge and its promotion."""
    event, tested_now = events[-1], events[0].kind == "challenge"
    # A person may have deleted the version or moved the alias since an interruption.
    if event.version is None or (entry := model.get(event.version)) is None:
        return
    expected = (None, event.champion, event.version if event.crowns else None)
    if before.aliases.get(CHAMPION) not in expected:
        return
    number, challenger = event.version, before.aliases.get(CHALLENGER)
    # A waiting challenger outlasts a refresh, so that it can go on collecting evidence.
    supersedes = tested_now and not event.refreshes
    if event.crowns:
        _crown(model, number, event)
    if supersedes and challenger is not None and challenger not in (number, event.champion):
        waiting = model.get(challenger)
        if waiting is not None and waiting.current_stage in ("Staging", None):
            _archive(model, challenger, f"Replaced by version {number}.", event)
    if not event.crowns:
        model.set_stage(number, "Staging")
        model.set_alias(CHALLENGER, number)
    elif challenger is not None and (supersedes or challenger in (number, event.champion)):
        _retire_challenger_alias(model, number)
    if tested_now:
        verdict = event.verdict or {}
        tags = {f"ensembles.{key}": _tag(verdict.get(key)) for key in _VERDICT_TAGS}
        model.set_version_tags(model.to_version(entry), tags)
    link = model.evidence_link(event.run_id, report=bool(event.verdict)) if event.run_id else ""
    text = with_status(entry.description or "", headline(event), event, link, tested_now)
    model.set_description(number, with_usage(text, model.name, number))
    if not before.description:
        model.describe(about_model(model.name))


def _crown(model: RegisteredModel, number: int, event: Event) -> None:
    # The alias moves in one step, so it always points at a whole model.
    model.set_alias(CHAMPION, number)
    model.set_stage(number, "Production")
    if event.champion is not None and event.champion != number:
        said = "Rolled back to" if event.kind == "rollback" else "Replaced by"
        _archive(model, event.champion, f"{said} version {number}.", event)


def _archive(model: RegisteredModel, number: int, title: str, event: Event) -> None:
    if (entry := model.get(number)) is None:
        return
    text = entry.description or ""
    if event.kind == "rollback":
        model.set_description(number, with_status(text, title, event, "", False))
    elif not text.startswith(title):
        model.set_description(number, with_successor(text, title, event))
    if entry.current_stage != "Archived":
        model.set_stage(number, "Archived")


def _retire_challenger_alias(model: RegisteredModel, champion: int) -> None:
    with unless_denied():
        model.set_alias(CHALLENGER, None)
        return
    # An editor may move an alias but not delete it. On the champion it means "no challenger".
    model.set_alias(CHALLENGER, champion)


def _tag(value: object) -> str | None:
    if value is None:
        return None
    return f"{value:.4g}" if isinstance(value, float) else str(value)
