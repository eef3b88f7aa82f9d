"""Pickles that open where this package was never installed.

A logged model carries a copy of `ensembles.models`, in a package named after the copy's content,
and its pickle refers to that name. An old model thus runs its own code beside the installed code,
and never in its place.
"""

import shutil
import sys
import types
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO

import cloudpickle

from .. import models
from ..errors import UserError
from ..evaluation.origins import MODELS_FOLDER, by_value, models_digest

_PACKAGE = models.__name__.partition(".")[0]


def carried_name() -> str:
    return f"ensembles_models_{models_digest()}"


def copy_models(folder: Path) -> None:
    shutil.copytree(MODELS_FOLDER, folder / carried_name(), ignore=shutil.ignore_patterns("__pyc*"))


def recognise_own_copy() -> None:
    """Let a copy that equals the installed code resolve to it, so that its fits can be shared."""
    sys.modules[carried_name()] = models
    for source in MODELS_FOLDER.glob("[!_]*.py"):
        module = import_module(f"{models.__name__}.{source.stem}")
        sys.modules[f"{carried_name()}.{source.stem}"] = module


def dump(value: Any, path: Path, own_modules: frozenset[str] = frozenset()) -> set[str]:
    """Write the pickle, with the user's `own_modules` inside it. Returns the modules it needs."""
    with path.open("wb") as file, by_value(own_modules):
        pickler = _Pickler(file)
        pickler.dump(value)
    return pickler.modules


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, protocol=5)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, type | types.FunctionType):
            module = thing.__module__ or "__main__"
            self.modules.add(module)
            if module.startswith(f"{models.__name__}."):
                carried = module.replace(models.__name__, carried_name(), 1)
                return resolve_name, (f"{carried}:{thing.__qualname__}",)
            if module.startswith(f"{_PACKAGE}."):
                raise UserError(
                    f"{thing.__qualname__} cannot be logged inside another estimator. "
                    "Pass it on its own: it does its own preprocessing."
                )
        return super().reducer_override(thing)
