"""Telling, in a verdict, what became of it in the registry and what to do next."""

from dataclasses import replace

from ..gate.verdict import Verdict
from ..report.text import command
from ..studies.schema import CHAMPION

HELD = "Held"


def to_stage(verdict: Verdict) -> str | None:
    """The model that the verdict puts in the registry: its challenger, but no failed refresh."""
    failed_refresh = verdict.challenger == CHAMPION and not verdict.passed
    return None if failed_refresh else verdict.challenger


def with_outcome(
    verdict: Verdict, name: str, version: int | None, champion: int | None, promote: bool
) -> Verdict:
    """The verdict with its headline and next step. `version` is the challenger's, if it has one."""
    refresh = verdict.challenger == CHAMPION
    if promote:
        archived = [f"Version {champion} is archived."] if champion else []
        headline = "Refreshed" if refresh else "Promoted"
        verdict = replace(verdict, headline=headline, promoted_version=version)
        return verdict.adding(f"Version {version} is now in Production.", *archived)
    notes = [
        f"Version {champion} stays in Production." if champion else "Nothing is in Production."
    ]
    if version not in (None, champion):
        who = "The retrained model" if refresh else verdict.challenger
        notes.insert(0, f"{who} is version {version}, in Staging.")
        force = command("promote", name, "--force", "--reason", "TEXT")
        if verdict.passed:
            notes.append(f"Approve it with {command('promote', name)}.")
        elif champion is None:
            notes.append(f"A study's `baseline`, or {force}, sets a champion anyway.")
        elif verdict.outcome == "inconclusive":
            evaluate = command("evaluate", name, "--data", "TABLE")
            notes.append(f"{evaluate} can collect the evidence from later rows.")
        elif verdict.outcome == "blocked" and verdict.comparison != "none":
            notes.append(f"{force} overrides this.")
    headline = HELD if verdict.passed or verdict.headline == HELD else "Not promoted"
    if verdict.passed and version in (None, champion):
        headline = "Already promoted"
    return replace(verdict, headline=headline).adding(*notes)


def as_dry_run(verdict: Verdict) -> Verdict:
    """The verdict of a run that changed nothing, headed by what a real one would do."""
    action = "refreshed" if verdict.challenger == CHAMPION else "promoted"
    would = f"Would be {action}" if verdict.passed else verdict.headline or "Would not be promoted"
    return replace(verdict, headline=would).adding(
        "This was a dry run: nothing was registered, and no attempt was spent."
    )
