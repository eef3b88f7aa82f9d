"""`adopt`: record what somebody else's model was trained on."""

from typing import Any

from ..data.identifiers import is_identifier
from ..data.names import resolve
from ..data.provenance import GROUPS, Provenance
from ..data.reading import AUTOMATIC, read
from ..data.sources import Source
from ..data.spec import ReadOptions
from ..errors import UserError
from ..evaluation.fingerprints import digest
from ..report.screen import Screen
from ..tracking.connection import connected
from ..tracking.history import Event
from ..tracking.layout import PROVENANCE_TAG
from ..tracking.loading import LoggedModel
from ..tracking.packaging import PROVENANCE_FILE
from ..tracking.registry import Registry
from ..tracking.runs import Record, Tracker
from .model_rows import read_for


def adopt(
    name: str,
    table: Source,
    number: int | None,
    target: str | None,
    group: str | None,
    screen: Screen,
) -> None:
    """Record the rows that trained a version, and make it the champion if there is none."""
    with connected() as client:
        tracker, registry = Tracker(client, name), Registry(client, name)
        version = registry.champion() if number is None else registry.version(number)
        if version is None:
            raise UserError(f"{name!r} has no champion. Name a version with --version.")
        tags, event = log_provenance(tracker, LoggedModel(version.uri), table, target, group)
        registry.adopt(version.number, tags, event)
    rows = event.data["rows"]
    screen.say(f"Version {version.number} of {name} is known to have trained on {rows:,} rows.")
    screen.record({"model": name, "version": version.number, "rows": rows})


def log_provenance(
    tracker: Tracker,
    model: LoggedModel,
    table: Source,
    target: str | None,
    group: str | None,
    options: ReadOptions = AUTOMATIC,
) -> tuple[dict[str, str], Event]:
    """Fingerprint the table in a run of its own. Returns the tags that point a version at it."""
    frame, reading = read_for(model, table) if options == AUTOMATIC else read(table, options)
    names = list(frame.columns)
    keys = {name: frame[name] for name in names if is_identifier(frame[name])}
    if group:
        column = resolve(group, names, "group", reading.name)
        keys |= dict.fromkeys([column, GROUPS], frame[column])
    if model.columns:
        inputs = [
            resolve(name, names, "an input of the model", reading.name) for name in model.columns
        ]
    elif target:
        left_out = {resolve(target, names, "target", reading.name), *keys}
        inputs = [name for name in names if name not in left_out]
    else:
        raise UserError(
            f"{model.uri} does not name its inputs. Add --target, to tell them from it."
        )
    provenance = Provenance.of(frame[inputs], keys)
    data: dict[str, Any] = {
        "name": reading.name,
        "rows": len(frame),
        "fingerprint": digest(provenance.rows),
    }
    with tracker.run_on(f"{tracker.name} provenance", reading.name, data["fingerprint"]) as run_id:
        record = Record(
            {"model": model.uri, "rows": len(frame)}, files={PROVENANCE_FILE: provenance.to_bytes()}
        )
        tracker.log(run_id, record)
    return {PROVENANCE_TAG: f"runs:/{run_id}/{PROVENANCE_FILE}"}, Event(
        "adoption", run_id=run_id, data=data
    )
