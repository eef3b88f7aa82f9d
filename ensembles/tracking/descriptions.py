"""The words on a registered model's pages in the MLflow UI.

A version's description starts with its status: a headline, then one paragraph that ends with a
signature. The list of versions shows the first line unrendered, so the headline has no Markdown.
"""

import re
import shlex

from ..report.markdown import escape_markdown
from ..report.text import shorten
from .history import Event

# The first release wrote a status as one paragraph, with the headline in bold.
_STATUS = re.compile(r"\A(?:\*\*|[^\n]*\n\n(?!\*\*))[^\n]*\(ensembles, [^\n]*\)(?=\n\n|\Z)")
_CROWNED = {
    "baseline": "Registered as the baseline",
    "promotion": "Promoted",
    "override": "Promoted by override",
    "rollback": "Restored by a rollback",
    "restoration": "Restored",
    "adoption": "Adopted as the champion",
}
_USAGE = "To call it from Python, with a DataFrame:"


def headline(event: Event) -> str:
    """Say in a few plain words what `event` did to its version."""
    if not event.crowns:
        if event.passed:
            return "Held: passed, and awaits approval."
        return f"{(event.verdict or {}).get('headline') or 'Not promoted'}."
    said = "Refreshed" if event.refreshes else _CROWNED[event.kind]
    replaced = event.champion not in (None, event.version)
    return f"{said}, replacing version {event.champion}." if replaced else f"{said}."


def with_status(description: str, title: str, event: Event, link: str, tested_now: bool) -> str:
    """Return `description` with a new status in place of its old one."""
    verdict = event.verdict or {}
    why = verdict.get("reason", "").removeprefix(f"{verdict.get('headline')}.").strip()
    if why and not tested_now:
        why = f"When it was tested: {why}"
    reason = event.reason and f"Reason: {event.reason.rstrip('.')}."
    parts = [escape_markdown(shorten(text, 1000)) for text in (reason, why) if text]
    parts += [link] * bool(link) + [f"(ensembles, {escape_markdown(event.who)}, {event.when})"]
    return _paragraphs(title, " ".join(parts), _STATUS.sub("", description))


def with_successor(description: str, title: str, event: Event) -> str:
    """Return `description` under a new headline, with its old status kept as the paragraph."""
    if not (status := _STATUS.match(description)):
        return with_status(description, title, Event(event.kind, who=event.who), "", False)
    earlier = status[0].replace("**", "").replace("\n\n", " ")
    return _paragraphs(title, f"Before that: {earlier}", description[status.end() :])


def with_usage(description: str, name: str, number: int) -> str:
    """Return `description`, ending with how to call the version unless it already says so."""
    if _USAGE in description:
        return description
    return _paragraphs(
        description, _usage(name, f"models:/{name}/{number}", f" --version {number}")
    )


def about_model(name: str) -> str:
    """Return the description of a registered model that has none."""
    return _paragraphs(
        "Managed by ensembles. The version with the alias champion is in production.",
        _usage(name, f"models:/{name}@champion", ""),
        "To list every challenge, promotion and rollback:",
        f"    ensembles history --name {shlex.quote(name)}",
    )


def _usage(name: str, uri: str, option: str) -> str:
    # Indented and not fenced, so that nothing in a name can end the block.
    return (
        f"{_USAGE}\n\n    mlflow.pyfunc.load_model({uri!r}).predict(rows)\n\n"
        "From a shell, with a table's file:\n\n"
        f"    ensembles predict --name {shlex.quote(name)}{option} --data rows.csv"
    )


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text.strip("\n") for text in texts if text.strip())
