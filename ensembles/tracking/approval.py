"""Whether a model's history lets a version be promoted without --force."""

from ..errors import UserError
from ..report.text import command
from .history import Event, displaced, latest_test, successions


def forcing(name: str, number: int | str = "N") -> str:
    """Return the command that promotes a version whatever its history."""
    return command("promote", name, "--version", number, "--force", "--reason", "TEXT")


def refuse_rolled_back(name: str, number: int, events: list[Event], champion: int | None) -> None:
    """Raise if a person rolled the version back, and has not restored it."""
    event = displaced(successions(events, champion)).get(number)
    if event and event.kind == "rollback":
        advice = f"Only {forcing(name, number)} restores it."
        raise UserError(f"Version {number} of {name!r} was rolled back. {advice}")


def refuse_unearned(
    name: str, number: int, events: list[Event], champion: int | None, allow_new_inputs: bool
) -> None:
    """Raise unless the version's latest test is a win that has yet to be acted on."""
    refuse_rolled_back(name, number, events, champion)
    test, own = latest_test(events, number), [e for e in events if e.version == number]
    again = command("challenge", name, *["--allow-new-inputs"] * bool(test.new_inputs))
    advice = f"Run {again}, or override with {forcing(name, number)}."
    if test.verdict is None:
        problem = "has not been tested"
    elif not (test.passed or test.new_inputs):
        problem = f"did not pass its latest challenge ({test.verdict.get('outcome')})"
    elif test.champion != champion:
        moved = "is gone" if champion is None else f"has since moved to version {champion}"
        problem = f"passed, but the champion {moved}"
    elif next(e.crowns for e in reversed(own) if e.crowns or e is test):
        problem, advice = "was promoted and then replaced", f"{forcing(name, number)} restores it."
    elif not (test.passed or allow_new_inputs):
        problem = f"needs columns that the champion does not: {', '.join(test.new_inputs)}"
        allow = command("promote", name, "--version", number, "--allow-new-inputs")
        advice = f"Once its callers send them, run {allow}."
    else:
        return
    raise UserError(f"Version {number} of {name!r} {problem}. {advice}")
