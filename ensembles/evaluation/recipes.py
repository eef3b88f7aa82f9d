"""An estimator's identity, equal across processes exactly when its parameters and code are."""

import dis
import hashlib
import io
import pickle
import sys
import types
import uuid
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from .fingerprints import digest
from .origins import builds, is_library, is_local, models_digest

_ALWAYS_USED = ("numpy", "scipy", "pandas", "sklearn", "lightgbm")
_BOOKKEEPING = {
    "__dict__",
    "__weakref__",
    "__doc__",
    "__slotnames__",
    "__annotations__",
    "__abstractmethods__",
    "__firstlineno__",
    "_abc_impl",
}


@dataclass(frozen=True)
class Recipe:
    """An unfitted estimator's identity: its parameters and any code of the user's own."""

    digest: str
    modules: frozenset[str]

    @classmethod
    def of(cls, estimator: Any) -> "Recipe":
        stream = io.BytesIO()
        describer = _Describer(stream)
        try:
            describer.dump(estimator)
        except (pickle.PicklingError, TypeError, ValueError, RecursionError):
            # What cannot be described must never be taken for something seen before.
            stream.write(uuid.uuid4().bytes)
        return cls(hashlib.sha256(stream.getvalue()).hexdigest()[:32], frozenset(describer.modules))

    @property
    def exact(self) -> str:
        """A digest of the recipe, our models' code and the libraries' versions."""
        return digest(self.digest, models_digest(), builds([*self.modules, *_ALWAYS_USED]))


class _Describer(pickle.Pickler):
    """Pickles library code by name and the user's code by content. The result is only hashed."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        # With no memo, equal objects give equal bytes whether or not they are the same object.
        self.fast = True
        self.modules: set[str] = set()
        self._described: set[int] = set()

    def reducer_override(self, thing: Any) -> Any:
        description = self._describe(thing)
        return NotImplemented if description is None else (str, (description,))

    def _describe(self, thing: Any) -> Any:
        if isinstance(thing, types.CodeType):
            # Sets of constants iterate in an order that differs between processes.
            fixed = [sorted(map(repr, c)) if type(c) is frozenset else c for c in thing.co_consts]
            return thing.co_code, fixed, thing.co_names
        if isinstance(thing, property):
            return thing.fget, thing.fset
        if isinstance(thing, staticmethod | classmethod) or hasattr(type(thing), "cache_info"):
            return (thing.__wrapped__,)
        if isinstance(thing, cached_property):
            return (thing.func,)
        if not isinstance(thing, type | types.FunctionType | types.ModuleType):
            return None
        is_module = isinstance(thing, types.ModuleType)
        module = thing.__name__ if is_module else thing.__module__ or "__main__"
        name = getattr(thing, "__qualname__", "")
        self.modules.add(module)
        if not (is_local(module) or "<" in name):
            return module if is_module else None
        if id(thing) in self._described:
            return (name,)
        self._described.add(id(thing))
        if isinstance(thing, type):
            return name, thing.__bases__, _own_attributes(thing)
        if isinstance(thing, types.ModuleType):
            return _module_content(thing)
        return self._function_content(thing, is_local(module))

    def _function_content(self, function: types.FunctionType, local: bool) -> Any:
        code, scope = function.__code__, function.__globals__
        names = sorted(_names(code)) if local else []
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        used = {name: scope[name] for name in names if name in scope}
        # What it imports as it runs is not among its globals, and may be in its own package.
        imports = sorted(_imports(code)) if local else []
        own_package = [scope.get("__package__") or ""] if imports else []
        imported = [_source_of(name) for name in imports + own_package]
        return code, function.__defaults__, function.__kwdefaults__, cells, used, imported


def _own_attributes(kind: type) -> list[tuple[str, Any]]:
    # scikit-learn adds a `set_fit_request` and the like to every subclass.
    names = [n for n in vars(kind) if n not in _BOOKKEEPING and not n.endswith("_request")]
    return [(name, vars(kind)[name]) for name in sorted(names)]


def _module_content(module: types.ModuleType) -> list[tuple[str, Any]]:
    content = {name: item for name, item in vars(module).items() if not name.startswith("__")}
    if hasattr(module, "__path__"):
        # A package gains an attribute for each submodule that anything imports, so read its files.
        prefix = f"{module.__name__}."
        content = {
            n: item for n, item in content.items() if sys.modules.get(prefix + n) is not item
        }
        content["__source__"] = _source_of(module.__name__)
    return sorted(content.items())


def _names(code: types.CodeType) -> set[str]:
    nested = (_names(inner) for inner in code.co_consts if isinstance(inner, types.CodeType))
    return set(code.co_names).union(*nested)


def _imports(code: types.CodeType) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"}
    nested = (_imports(inner) for inner in code.co_consts if isinstance(inner, types.CodeType))
    return own.union(*nested)


def _source_of(name: str) -> list[bytes]:
    """The source of the user's own module or whole package by this name, if there is one."""
    folders = [folder for folder in sys.path if not is_library(folder)]
    spec = PathFinder.find_spec(name.partition(".")[0], folders) if name else None
    if spec is None or (spec.origin and is_library(spec.origin)):
        return []
    inside = (
        file
        for place in spec.submodule_search_locations or ()
        for file in Path(place).rglob("*.py")
    )
    return [Path(file).read_bytes() for file in sorted(inside) or filter(None, [spec.origin])]
