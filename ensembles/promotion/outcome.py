"""Telling, in a verdict, what became of it in the registry and what to do next."""

from dataclasses import replace

from ..gate.verdict import Verdict


def with_outcome(
    verdict: Verdict, version: int | None, champion: int | None, promote: bool
) -> Verdict:
    """The verdict with its headline. `version` is the challenger's, if it was registered."""
    if promote:
        archived = [f"Version {champion} is archived."] if champion else []
        verdict = replace(verdict, headline="Promoted", promoted_version=version)
        return verdict.adding(f"Version {version} is now in Production.", *archived)
    notes = [
        f"Version {champion} stays in Production." if champion else "Nothing is in Production."
    ]
    if version not in (None, champion):
        waiting = ", awaiting `ensembles promote`" if verdict.passed else ""
        notes.insert(0, f"{verdict.challenger} is version {version}, in Staging{waiting}.")
    if not (champion or verdict.passed):
        notes.append("A study's `baseline` or `ensembles promote --force` sets a champion anyway.")
    return replace(verdict, headline="Not promoted").adding(*notes)
