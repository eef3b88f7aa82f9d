"""Telling the gate what somebody else's model was trained on."""

from typing import Any

from ..data.identifiers import is_identifier
from ..data.names import resolve
from ..data.provenance import GROUPS, Provenance
from ..data.reading import AUTOMATIC, read
from ..data.spec import ReadOptions
from ..errors import UserError
from ..evaluation.fingerprints import digest
from ..tracking.history import Event
from ..tracking.loading import PROVENANCE_TAG, Pulled
from ..tracking.packaging import PROVENANCE_FILE
from ..tracking.registry import Registry, Version
from ..tracking.runs import Record, Tracker


def adopt(
    tracker: Tracker,
    registry: Registry,
    table: str,
    number: int | None,
    target: str | None,
    group: str | None,
) -> tuple[Version, int]:
    """Returns the version and the number of rows that it was trained on."""
    version = registry.champion() if number is None else registry.version(number)
    if version is None:
        raise UserError(f"{registry.name!r} has no champion. Name a version with --version.")
    tags, event = log_provenance(tracker, Pulled(version.uri), table, target, group)
    return registry.adopt(version.number, tags, event), event.data["rows"]


def log_provenance(
    tracker: Tracker,
    model: Pulled,
    table: str,
    target: str | None,
    group: str | None,
    options: ReadOptions = AUTOMATIC,
) -> tuple[dict[str, str], Event]:
    """Fingerprint the table in a run of its own. Returns the tags that point a version at it."""
    frame, reading = read(table, options)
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
    with tracker.run(f"{tracker.name} provenance", (reading.name, data["fingerprint"])) as run_id:
        record = Record(
            {"model": model.uri, "rows": len(frame)}, files={PROVENANCE_FILE: provenance.to_bytes()}
        )
        tracker.log(run_id, record)
    return {PROVENANCE_TAG: f"runs:/{run_id}/{PROVENANCE_FILE}"}, Event(
        "adoption", run_id=run_id, data=data
    )
