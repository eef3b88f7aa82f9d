"""The part that each column plays, with the study's names matched to the table's."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from ..errors import UserError
from .names import listed, rejoined, resolve
from .spec import DataSpec


@dataclass(frozen=True)
class Roles:
    """The columns that play each part, as the table spells them."""

    target: str
    group: str | None
    time: str | None
    weight: str | None
    ids: list[str]
    accepted: list[str]
    # Before the audit, which may leave some out.
    features: list[str]
    possible_ids: list[str]


def assign_roles(spec: DataSpec, frame: pd.DataFrame) -> Roles:
    columns = list(frame.columns)

    def each(names: Iterable[str] | None, role: str) -> list[str]:
        return list(dict.fromkeys(resolve(name, frame.columns, role) for name in names or []))

    def one(name: str | None, role: str) -> str | None:
        return None if name is None else resolve(name, columns, role)

    target = resolve(spec.target, columns, "the target")
    group, time = one(spec.group, "the group"), one(spec.time, "the time")
    weight = one(spec.weight, "the weight")
    ids, chosen = each(spec.id, "an ID"), each(spec.features, "a feature")
    dropped = each(rejoined(spec.drop, columns), "to be dropped")
    accepted = each(rejoined(spec.accept, columns), "to be accepted")
    sources = each((c for derive in spec.derive.values() for c in derive.highest_of), "a source")
    if target in (group, time, weight, *ids, *dropped):
        raise UserError(f"{target!r} is the target, so it cannot be dropped or have another role.")
    reserved = {target, group, weight, *ids, *sources}
    if barred := [name for name in chosen if name in reserved]:
        raise UserError(
            f"{listed(barred)} cannot be a feature as well as the target, a source of it, the "
            "group, the weight or an ID. Take it out of `features`."
        )
    for name, kinds, what in ((time, "ifM", "dates or numbers"), (weight, "bif", "numbers")):
        if name and frame[name].dtype.kind not in kinds:
            raise UserError(
                f"{name!r} must hold {what}, but has {listed(frame[name].dropna().unique(), 3)}. "
                "Correct it; for dates in an unusual format, set `dates` under `read` in a study."
            )
    not_features, not_ids = {*reserved, *dropped}, {*reserved, time, *accepted, *chosen}
    candidates = columns if spec.features is None else chosen
    return Roles(
        target,
        group,
        time,
        weight,
        ids,
        accepted,
        features=[name for name in candidates if name not in not_features],
        possible_ids=[name for name in columns if spec.id is None and name not in not_ids],
    )
