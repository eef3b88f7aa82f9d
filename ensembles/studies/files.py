"""Reading studies from YAML, with errors that say where the mistake is."""

import re
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from ..errors import UserError, suggest
from .schema import Study

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("built_in").glob("*.yaml"))}
MAX_BYTES = 5_000_000
T = TypeVar("T", bound=BaseModel)
_BOOL = "tag:yaml.org,2002:bool"


class _Loader(yaml.SafeLoader):
    """A YAML 1.2 loader: `no` and `on` are text, `1e-3` is a number, and a key may not repeat."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(("bool", "stamp"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is repeated", key.start_mark)
            seen.add(str(key.value))
        return node


_Loader.add_implicit_resolver(_BOOL, re.compile(r"(?i)(true|false)$"), list("tTfF"))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def find_study(name: str) -> Path:
    """The path of the built-in study with this name, or else of the file."""
    path = BUILT_IN.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise UserError(
            f"There is no study {name!r}. Give a YAML file, or one of: {', '.join(BUILT_IN)}."
        )
    return path.resolve()


def read_study(path: Path, data: dict[str, Any] | None = None) -> Study:
    """Read a study file. `data` stands in for the keys that its `data` section lacks."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path.name} is too large to be a study. Pass tables with --data.")
    return parse_study(path.read_bytes(), path.name, path.stem, data)


def parse_study(
    content: bytes | str, source: str, default_name: str = "", data: dict[str, Any] | None = None
) -> Study:
    """Parse a study's YAML. `source` is what error messages call it."""
    try:
        document = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{source}{line}: {error.problem}. Correct the YAML.") from None
    except yaml.YAMLError:
        raise UserError(f"{source} is not YAML text. Save it as UTF-8.") from None
    if not isinstance(document, dict):
        raise UserError(f"{source} is not a study. `ensembles init` writes one to start from.")
    inherited = {}
    if (parent := document.get("extends")) is not None:
        if str(parent) not in BUILT_IN:
            raise UserError(
                f"{source}, extends: no such built-in study. {suggest(parent, BUILT_IN)}"
            )
        inherited = yaml.load(BUILT_IN[parent].read_bytes(), _Loader)
    document = {**inherited, "name": default_name, **document}
    if isinstance(written := document.get("data") or {}, dict):
        document["data"] = {**(data or {}), **written}
    return validated(Study, document, source, yaml.compose(content, _Loader))


def validated(kind: type[T], document: Any, source: str, root: Any = None) -> T:
    """Check a document against its schema. `root` is its YAML tree, for line numbers."""
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place = ".".join(map(str, fault["loc"]))
        line = _line(root, fault["loc"])
        where = source + (f", line {line}" if line else "") + (f", {place}" if place else "")
        raise UserError(f"{where}: {_explain(kind, fault)}") from None


def _explain(kind: type[BaseModel], fault: Any) -> str:
    if fault["type"] == "extra_forbidden":
        return f"unknown key. {suggest(fault['loc'][-1], _keys_at(kind, fault['loc'][:-1]))}"
    if fault["type"] == "literal_error":
        valid = re.findall(r"'([^']*)'", fault["ctx"]["expected"]) or [fault["ctx"]["expected"]]
        return f"{fault['input']!r} is not valid here. {suggest(fault['input'], valid)}"
    if fault["type"] == "missing":
        option = ", or pass --data and --target" if fault["loc"] == ("data", "target") else ""
        return f"this key is missing. Add it{option}."
    message = fault["msg"].removeprefix("Value error, ")
    return message if message.endswith((".", "?")) else f"{message}."


def _keys_at(kind: Any, place: tuple[str | int, ...]) -> list[str]:
    """The keys of the innermost section on the way to `place`."""
    steps = iter(place)
    for step in steps:
        kind = kind.model_fields[step].annotation
        while not (isinstance(kind, type) and issubclass(kind, BaseModel)):
            if getattr(kind, "__origin__", None) in (list, dict):
                next(steps)
            kind = [part for part in get_args(kind) if part is not type(None)][-1]
    return list(kind.model_fields)


def _line(node: Any, place: tuple[str | int, ...]) -> int | None:
    line = None
    for step in place:
        if isinstance(node, yaml.SequenceNode):
            entries = {str(number): (item, item) for number, item in enumerate(node.value)}
        elif isinstance(node, yaml.MappingNode):
            entries = {str(key.value): (key, value) for key, value in node.value}
        else:
            break
        if str(step) not in entries:
            break
        key, node = entries[str(step)]
        line = key.start_mark.line + 1
    return line


def to_yaml(document: dict[str, Any]) -> str:
    """Write a document as YAML, with its innermost lists and mappings on one line."""
    nested = any(isinstance(value, dict | list) for value in document.values())
    style = None if nested else False
    return yaml.dump(
        document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=style
    )


class _Dumper(yaml.SafeDumper):
    """A YAML writer that quotes whatever `_Loader` would not read back as text."""

    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers
