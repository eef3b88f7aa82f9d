"""A registered model's history: its events, stored as the parameters of dedicated runs.

Parameters can be written only once, a batch of them is one transaction, and a run's are read in
one request.
"""

import getpass
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Literal

from mlflow import MlflowClient
from mlflow.entities import Param, Run

from ..errors import UserError
from .connection import unless_denied, unless_missing
from .experiments import create_keeper_run

FORMAT = 1
EXPERIMENT = "ensembles-history"
# Events in one run, after which the next run takes over.
PAGE = 1000
# Characters in one parameter. A longer event continues in the next, up to this many.
_PARAMETER_LIMIT, _MOST_PARTS = 6000, 10
_FORMAT, _PREVIOUS = "format", "previous"

Kind = Literal[
    "baseline", "challenge", "promotion", "override", "rollback", "restoration", "adoption"
]


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return "unknown"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Event:
    """One thing that happened to a registered model.

    `version` is the version concerned, and `champion` the one that held the title before.
    `new_inputs` names the columns that alone kept a winner out, since the champion lacks them.
    """

    kind: Kind
    version: int | None = None
    champion: int | None = None
    run_id: str | None = None
    data: dict[str, Any] = field(default_factory=dict)
    key: str | None = None
    verdict: dict[str, Any] | None = None
    reason: str | None = None
    who: str = field(default_factory=_user)
    when: str = field(default_factory=_now)
    new_inputs: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the event as plain values, for JSON."""
        return asdict(self)

    @property
    def passed(self) -> bool:
        """Whether the verdict allows a promotion."""
        return bool(self.verdict and self.verdict.get("passed"))

    @property
    def refreshes(self) -> bool:
        """Whether the event promoted the champion's own recipe, trained on newer rows."""
        return self.kind == "promotion" and (self.verdict or {}).get("comparison") == "refresh"

    @property
    def crowns(self) -> bool:
        """Whether the event made `version` the champion."""
        if self.kind == "adoption":
            return self.champion is None
        return self.kind != "challenge"


def latest_test(events: Sequence[Event], version: int | None) -> Event:
    """Return the version's latest challenge, or one with no verdict if it was never tested."""
    tests = (e for e in reversed(events) if e.kind == "challenge" and e.version == version)
    return next(tests, Event("challenge"))


def successions(events: Sequence[Event], champion: int | None) -> list[Event]:
    """Return the events that changed the champion, oldest first.

    Where a person moved the alias outside ensembles, an override stands for that. `champion` is
    the present one.
    """
    found: list[Event] = []
    for event in [*events, Event("challenge", champion=champion)]:
        if found and event.champion not in (None, holder := found[-1].version):
            why = "moved outside ensembles"
            found.append(Event("override", event.champion, holder, reason=why, who="somebody"))
        if event.crowns:
            found.append(event)
    return found


def displaced(changes: Sequence[Event]) -> dict[int, Event]:
    """Map each version that a person took out, and that is still out, to the event that did it."""
    out: dict[int, Event] = {}
    for event in changes:
        if event.kind in ("rollback", "override") and event.champion is not None:
            out[event.champion] = event
        if event.version is not None:
            out.pop(event.version, None)
    return out


def former_champions(changes: Sequence[Event]) -> list[int]:
    """Return the versions that have held the title and were not rolled back, latest first."""
    barred = [number for number, event in displaced(changes).items() if event.kind == "rollback"]
    holders = (number for e in reversed(changes) for number in (e.version, e.champion))
    return [n for n in dict.fromkeys(holders) if n is not None and n not in barred]


class History:
    """One model's events, read from the run `head` and the runs before it."""

    def __init__(self, client: MlflowClient, name: str, head: str | None) -> None:
        self._client, self._name = client, name
        self._pages: list[Run] = []
        while head:
            self._pages.append(self._read_page(head))
            head = self._pages[-1].data.tags.get(_PREVIOUS)
        stored = sorted(item for page in self._pages for item in _joined(page.data.params).items())
        self.events = [_decode(text) for _, text in stored]

    def append(self, events: Sequence[Event], set_head: Callable[[str], None]) -> None:
        """Record `events`, all or none. If that takes a new run, `set_head` gets its ID first."""
        numbered = enumerate(events, len(self.events))
        records = [part for number, event in numbered for part in _encode(number, event)]
        # Events are ordered by their numbers, so any run that this user may write to will do.
        for page in (page for page in self._pages if len(page.data.params) < PAGE):
            with unless_denied():
                if page.info.lifecycle_stage != "active":
                    self._restore(page)
                self._client.log_batch(page.info.run_id, params=records, synchronous=True)
                return
        tags = {_FORMAT: str(FORMAT)}
        if self._pages:
            tags[_PREVIOUS] = self._pages[0].info.run_id
        about = "A registered model's history."
        run_id = create_keeper_run(self._client, EXPERIMENT, self._name, about, tags)
        set_head(run_id)
        self._client.log_batch(run_id, params=records, synchronous=True)

    def _restore(self, page: Run) -> None:
        if self._client.get_experiment(page.info.experiment_id).lifecycle_stage != "active":
            self._client.restore_experiment(page.info.experiment_id)
        self._client.restore_run(page.info.run_id)

    def _read_page(self, run_id: str) -> Run:
        if (run := unless_missing(self._client.get_run, run_id)) is None:
            raise UserError(
                f"The history of {self._name!r} is in run {run_id}, which this tracking store "
                "does not have. Set MLFLOW_TRACKING_URI to the store that has it, or delete the "
                "registered model's tag ensembles.history to start a new history."
            )
        if (found := run.data.tags.get(_FORMAT)) != str(FORMAT):
            raise UserError(
                f"The history of {self._name!r} has format {found}, and this release reads "
                f"format {FORMAT}. Upgrade ensembles."
            )
        return run


def _encode(number: int, event: Event) -> list[Param]:
    text = json.dumps(event.to_dict(), ensure_ascii=False, separators=(",", ":"))
    if (excess := len(text) - _PARAMETER_LIMIT * _MOST_PARTS) > 0:
        raise UserError(
            f"This event is {excess} characters too long to record. Shorten its reason."
        )
    parts = [text[at : at + _PARAMETER_LIMIT] for at in range(0, len(text), _PARAMETER_LIMIT)]
    return [Param(f"{number:08d}" + f".{n}" * bool(n), part) for n, part in enumerate(parts)]


def _joined(parameters: dict[str, str]) -> dict[str, str]:
    """Map each event's number to its whole text."""
    texts: dict[str, str] = {}
    for key, part in sorted(parameters.items()):
        number = key.partition(".")[0]
        texts[number] = texts.get(number, "") + part
    return texts


def _decode(text: str) -> Event:
    # Later releases may add keys without changing the format.
    known = {item.name for item in fields(Event)}
    return Event(**{key: value for key, value in json.loads(text).items() if key in known})
