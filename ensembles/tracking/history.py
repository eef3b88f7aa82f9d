"""What happened to a registered model: events, kept as the parameters of dedicated runs.

Parameters can be written only once, a batch of them is one transaction, and a run's are read in
one request.
"""

import getpass
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Literal

from mlflow import MlflowClient
from mlflow.entities import Param, Run
from mlflow.exceptions import MlflowException

from ..errors import UserError

FORMAT = 1
EXPERIMENT = "ensembles-history"
# Events in one run, after which the next run takes over.
PAGE = 1000
_PARAMETER_LIMIT = 6000
_FORMAT, _PREVIOUS = "format", "previous"

Kind = Literal["baseline", "challenge", "promotion", "override", "rollback", "adoption"]


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return "unknown"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Event:
    """`version` is the version concerned, and `champion` the one that held the title before."""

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

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def passed(self) -> bool:
        return bool(self.verdict and self.verdict.get("passed"))

    @property
    def crowns(self) -> bool:
        """Whether the event made `version` the champion."""
        if self.kind == "adoption":
            return self.champion is None
        return self.kind != "challenge"


def rolled_back(events: Sequence[Event]) -> list[int]:
    """The versions that were rolled back and have not been made champion since."""
    numbers: list[int] = []
    for event in events:
        if event.crowns:
            numbers = [number for number in numbers if number != event.version]
        if event.kind == "rollback" and event.champion is not None:
            numbers.append(event.champion)
    return numbers


def former_champions(events: Sequence[Event]) -> list[int]:
    """The versions that have held the title and were not rolled back, latest first."""
    barred = rolled_back(events)
    holders = (n for e in reversed(events) if e.crowns for n in (e.version, e.champion))
    return [n for n in dict.fromkeys(holders) if n is not None and n not in barred]


class History:
    """One model's events, read from the run `head` and the runs before it."""

    def __init__(self, client: MlflowClient, name: str, head: str | None) -> None:
        self._client, self._name = client, name
        self._pages: list[Run] = []
        while head:
            self._pages.append(self._read_page(head))
            head = self._pages[-1].data.tags.get(_PREVIOUS)
        stored = sorted(item for page in self._pages for item in page.data.params.items())
        self.events = [_decode(text) for _, text in stored]

    def writable_run(self) -> str:
        """The run to append to. The caller must record a new one as the head before appending."""
        if self._pages and len(self._pages[0].data.params) < PAGE:
            info = self._pages[0].info
            if info.lifecycle_stage != "active":
                self._experiment()
                self._client.restore_run(info.run_id)
            return info.run_id
        tags = {
            _FORMAT: str(FORMAT),
            "mlflow.note.content": "A registered model's history. Do not delete this run.",
        }
        if self._pages:
            tags[_PREVIOUS] = self._pages[0].info.run_id
        run = self._client.create_run(self._experiment(), tags=tags, run_name=self._name)
        # `set_terminated` would print the tracking URI on standard output.
        self._client.update_run(run.info.run_id, status="FINISHED")
        return run.info.run_id

    def numbered(self, events: Sequence[Event]) -> list[Param]:
        """The parameters that append `events`."""
        numbers = enumerate(events, len(self.events))
        return [Param(f"{number:08d}", _encode(event)) for number, event in numbers]

    def _read_page(self, run_id: str) -> Run:
        try:
            run = self._client.get_run(run_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            raise UserError(
                f"The history of {self._name!r} is in run {run_id}, which this tracking store "
                "does not have. Set MLFLOW_TRACKING_URI to the store that has it, or delete the "
                "registered model's tag ensembles.history to start a new history."
            ) from None
        if (found := run.data.tags.get(_FORMAT)) != str(FORMAT):
            raise UserError(
                f"The history of {self._name!r} has format {found}, and this release reads "
                f"format {FORMAT}. Upgrade ensembles."
            )
        return run

    def _experiment(self) -> str:
        # Databricks names experiments by their path in the workspace.
        folder = "/Shared/" if self._client.tracking_uri.startswith("databricks") else ""
        name = folder + EXPERIMENT
        if (experiment := self._client.get_experiment_by_name(name)) is None:
            try:
                return self._client.create_experiment(name)
            except MlflowException:
                # Another model's first event may have created it meanwhile.
                if (experiment := self._client.get_experiment_by_name(name)) is None:
                    raise
        if experiment.lifecycle_stage != "active":
            self._client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id


def _encode(event: Event) -> str:
    record = event.to_dict()
    if event.verdict and len(event.verdict.get("reason") or "") > 2000:
        # The evidence run has all of it.
        record["verdict"]["reason"] = event.verdict["reason"][:2000] + "…"
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    if len(text) > _PARAMETER_LIMIT:
        excess = len(text) - _PARAMETER_LIMIT
        raise UserError(
            f"This event is {excess} characters too long to record. Shorten its reason."
        )
    return text


def _decode(text: str) -> Event:
    # Later releases may add keys without changing the format.
    known = {item.name for item in fields(Event)}
    return Event(**{key: value for key, value in json.loads(text).items() if key in known})
