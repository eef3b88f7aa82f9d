"""What a recorded event does to the registry. Every step may safely be done again."""

import html
import re
from collections.abc import Sequence

from mlflow.entities.model_registry import ModelVersion

from .history import Event
from .registered_model import CHALLENGER, CHAMPION, RegisteredModel, Snapshot

_VERDICT_TAGS = ("outcome", "gain", "p", "p_adjusted")
_DESCRIPTION_LIMIT = 5000
# The first paragraph of a description, where it is an earlier status.
_STATUS = re.compile(r"\A\*\*[^\n]*\(ensembles, [^\n]*\)(\n\n|\Z)")
_CROWNED = {
    "baseline": "Registered as the baseline",
    "promotion": "Promoted",
    "override": "Promoted by override",
    "rollback": "Restored by a rollback",
    "adoption": "Adopted as the champion",
}


def has_effects(event: Event) -> bool:
    return event.crowns or (
        event.kind == "challenge" and event.version not in (None, event.champion)
    )


def apply(model: RegisteredModel, events: Sequence[Event], before: Snapshot) -> None:
    """Carry out one commit: a single event, or a challenge and its promotion."""
    event = events[-1]
    # A person may have deleted the version or moved the alias since an interruption.
    if event.version is None or (entry := model.get(event.version)) is None:
        return
    expected = (None, event.champion, event.version if event.crowns else None)
    if before.aliases.get(CHAMPION) not in expected:
        return
    version = model.to_version(entry)
    challenger = before.aliases.get(CHALLENGER)
    challenged = events[0].kind == "challenge"
    if event.crowns:
        _crown(model, version.number, event, before)
    if challenged and challenger is not None and challenger != version.number:
        previous = model.get(challenger)
        if previous is not None and previous.current_stage == "Staging":
            model.set_stage(challenger, "Archived")
    if not event.crowns:
        model.set_stage(version.number, "Staging")
        model.set_alias(CHALLENGER, version.number)
    elif challenger is not None and (challenged or challenger == version.number):
        model.set_alias(CHALLENGER, None)
    if challenged:
        verdict = event.verdict or {}
        tags = {f"ensembles.{key}": _tag(verdict.get(key)) for key in _VERDICT_TAGS}
        model.set_version_tags(version, tags)
    _describe(model, entry, _headline(event), event)


def _crown(model: RegisteredModel, number: int, event: Event, before: Snapshot) -> None:
    # The alias moves in one step, so it always points at a whole model.
    model.set_alias(CHAMPION, number)
    model.set_stage(number, "Production")
    if event.champion is None or event.champion == number:
        return
    archived = event.champion == before.production
    if (not archived or event.kind == "rollback") and (old := model.get(event.champion)):
        if not archived:
            model.set_stage(event.champion, "Archived")
        if event.kind == "rollback":
            _describe(model, old, f"Rolled back to version {number}", event)


def _headline(event: Event) -> str:
    if event.crowns:
        replaced = event.champion not in (None, event.version)
        return _CROWNED[event.kind] + (f", replacing version {event.champion}" if replaced else "")
    return "Passed, and awaits approval" if event.passed else "Kept out"


def _describe(model: RegisteredModel, entry: ModelVersion, headline: str, event: Event) -> None:
    """Put the status above whatever else the description says."""
    reasons = ((event.verdict or {}).get("reason"), event.reason)
    parts = [f"**{headline}.**", *(_as_text(reason) for reason in reasons if reason)]
    if event.run_id:
        parts.append(f"[Evidence](#/runs/{event.run_id})")
    parts.append(f"(ensembles, {_as_text(event.who)}, {event.when})")
    status, rest = " ".join(parts), _STATUS.sub("", entry.description or "")
    text = f"{status}\n\n{rest}".strip()
    # Somebody's long description is worth more than a status that the history repeats.
    if len(text) <= _DESCRIPTION_LIMIT:
        model.set_description(int(entry.version), text)


def _as_text(text: str) -> str:
    """One line that Markdown shows as written."""
    line = html.escape(" ".join(text.split())[:1000], quote=False)
    return re.sub(r"[\\`*_\[\]~|]", r"\\\g<0>", line)


def _tag(value: object) -> str | None:
    if value is None:
        return None
    return f"{value:.4g}" if isinstance(value, float) else str(value)
