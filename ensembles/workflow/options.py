"""The user's options, and the studies that they come to. Light, so that mistakes fail at once."""

import csv
import re
import shlex
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any

from ..data.credentials import redact
from ..data.locations import absolute, local_path, stem, storable
from ..errors import UserError
from ..evaluation.metric_names import is_function_path, needs_of
from ..studies.files import BUILT_IN, find_study, read_study, validated
from ..studies.plan import Plan
from ..studies.schema import Study

DEMO_PREFIX = "demo-"
_LOCATIONS = ("data", "test", "trained_on")


@dataclass(frozen=True)
class Options:
    """What the user asked for. `ensembles VERB --help` explains each."""

    study: str | None = None
    data: str | None = None
    query: str | None = None
    target: str | None = None
    name: str | None = None
    task: str | None = None
    drop: str | None = None
    accept: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    test: str | None = None
    test_query: str | None = None
    positive: str | None = None
    effort: str | None = None
    metric: str | None = None
    folds: int | None = None
    repeats: int | None = None
    margin: float | None = None
    refresh_margin: float | None = None
    run: str | None = None
    model: str | None = None
    trained_on: str | None = None
    trained_on_query: str | None = None
    jobs: int | None = None
    scheduler: str | None = None
    time_limit: float | None = None
    no_promote: bool = False
    dry_run: bool = False
    allow_new_inputs: bool = False
    json: bool = False
    # What does the same again, and when it began on the monotonic clock.
    command: str = ""
    started: float = field(default_factory=monotonic)

    @classmethod
    def typed(cls, verb: str, given: dict[str, Any]) -> "Options":
        """The options of one command line."""
        words = ["ensembles", verb]
        for name, value in given.items():
            if value is not None and value is not False and name not in ("json", "scheduler"):
                value = storable(value) if name in _LOCATIONS else value
                words += [f"--{name.replace('_', '-')}", *[str(value)] * (value is not True)]
        # Relative paths and the default store both start from the folder.
        command = f"cd {shlex.quote(str(Path.cwd()))} && {redact(shlex.join(words))}"
        return cls(**given, command=command)


def with_options(plan: Plan, options: Options) -> Plan:
    """The plan with the options in place of what its study says."""
    document = plan.study.model_dump(exclude_unset=True)
    _override(document, options, ("name", "metric", "effort", "folds", "repeats"))
    _override(document.setdefault("gate", {}), options, ("margin", "refresh_margin"))
    data = document["data"]
    _override(data, options, ("query", "test_query", "target", "task", "positive"))
    # An empty name drops the column that a study or the champion's contract has.
    roles = {"group": options.group, "time": options.time, "weight": options.weight}
    data |= {role: name or None for role, name in roles.items() if name is not None}
    for key in ("drop", "accept"):
        if listed := getattr(options, key):
            data[key] = list(dict.fromkeys([*data.get(key, []), *column_names(listed)]))
    if options.test:
        data["test"] = absolute(options.test)
    synthetic = plan.synthetic and not options.data
    if synthetic and not document["name"].startswith(DEMO_PREFIX):
        document["name"] = DEMO_PREFIX + document["name"]
    study = validated(Study, document, "The options")
    named = study.metric if study.metric and not is_function_path(study.metric) else None
    if (named or study.costs or study.data.positive) and not study.data.task:
        task = "regression" if named and needs_of(named) == "values" else "classification"
        study = study.model_copy(update={"data": study.data.model_copy(update={"task": task})})
    source = absolute(options.data) if options.data else plan.data
    return replace(plan, study=study, data=source, synthetic=synthetic)


def make_plans(options: Options) -> list[Plan]:
    """The studies that the options name: a file, an automatic one, or both built-in ones."""
    if options.study:
        plans = [_plan_of(options.study, options)]
    elif options.target:
        if not options.data:
            raise UserError("--target needs a table. Add --data FILE.")
        name = re.sub(r"[\W_]+", "-", f"{stem(options.data)}-{options.target}").strip("-")
        study = Study.model_validate({"name": name.lower() or "model", "data": {"target": "?"}})
        plans = [Plan(study, None, str(Path.cwd()))]
    elif options.data and not ((path := local_path(options.data)) and path.is_dir()):
        raise UserError("Say what to predict with --target COLUMN, or give a --study.")
    elif options.name:
        raise UserError("--name is one model's name. Add --study or --target to say which.")
    else:
        plans = [_plan_of(name, options) for name in BUILT_IN]
    return [with_options(plan, options) for plan in plans]


def _plan_of(name: str, options: Options) -> Plan:
    path = find_study(name)
    study = read_study(path, {"target": options.target} if options.target else None)
    if name in BUILT_IN:
        return Plan(study, None, str(Path.cwd()), synthetic=True)
    # A study may name classes in files beside it.
    sys.path.append(str(path.parent))
    same_data = bool(study.extends) and study.data == read_study(BUILT_IN[str(study.extends)]).data
    return Plan(study, None, str(path.parent), synthetic=same_data)


def _override(section: dict[str, Any], options: Options, keys: tuple[str, ...]) -> None:
    section |= {key: getattr(options, key) for key in keys if getattr(options, key) is not None}


def column_names(listed: str) -> list[str]:
    """Comma-separated names; one with a comma in it goes in double quotes."""
    return [
        name.strip()
        for name in next(csv.reader([listed], skipinitialspace=True), [])
        if name.strip()
    ]
