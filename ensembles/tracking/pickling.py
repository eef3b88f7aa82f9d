"""Pickles that open where this package was never installed.

A logged model carries a copy of `ensembles.models`, in a package named after the copy's content,
and its pickle refers to that name. An old model thus runs its own code beside the installed code,
and never in its place.
"""

import shutil
import sys
import tempfile
import types
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module, invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO
from zipfile import ZipFile

import cloudpickle

from .. import models
from ..errors import UserError
from ..evaluation.fingerprints import digest
from ..evaluation.origins import CARRIED, MODELS_FOLDER, by_value, models_digest
from . import pyfunc_loader

_PACKAGE = models.__name__.partition(".")[0]


@dataclass(frozen=True)
class Call:
    """A value that is pickled as a call, so that the call is made when the pickle is read."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> Any:
        return self.function, self.arguments


def carried_name() -> str:
    """The name of this release's copy of the models' code."""
    return CARRIED + digest(models_digest(), Path(pyfunc_loader.__file__).read_bytes())[:12]


def copy_code(folder: Path, modules: set[str]) -> None:
    """Copy this release's models code, and that of any other release that `modules` names."""
    tops = {name.partition(".")[0] for name in modules if name.startswith(CARRIED)}
    for name in tops - {carried_name()}:
        source = sys.modules[name].__path__[0]
        shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    # One archive, since a remote store takes a request for each file that it sends or receives.
    (package := folder / carried_name()).mkdir(parents=True)
    (package / "__init__.py").write_text('__path__.append(f"{__path__[0]}/modules.zip")\n')
    with ZipFile(package / "modules.zip", "w") as archive:
        for file in (*MODELS_FOLDER.glob("[!_]*.py"), Path(pyfunc_loader.__file__)):
            archive.writestr(file.name, file.read_bytes())


def import_copies(folder: Path) -> None:
    """Make the copies in a model's code folder importable for as long as this process lives.

    One that equals the installed code resolves to it, so that its fits can be shared.
    """
    for copy in folder.glob(f"{CARRIED}*"):
        if copy.name == carried_name():
            own = [
                import_module(f"{models.__name__}.{p.stem}") for p in MODELS_FOLDER.glob("[!_]*.py")
            ]
            sys.modules[copy.name] = models
            for module in (*own, pyfunc_loader):
                sys.modules[f"{copy.name}.{module.__name__.rpartition('.')[2]}"] = module
        elif copy.name not in sys.modules:
            lasting = _lasting_folder().name
            shutil.copytree(copy, Path(lasting, copy.name), dirs_exist_ok=True)
            if lasting not in sys.path:
                # First, since MLflow leaves the folders of models that are long gone on the path.
                sys.path.insert(0, lasting)
            invalidate_caches()
            import_module(copy.name)


@cache
def _lasting_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="ensembles-")


def dump(value: Any, path: Path, own_modules: frozenset[str] = frozenset()) -> set[str]:
    """Write the pickle, with the user's `own_modules` inside it. Returns the modules it needs."""
    with path.open("wb") as file, by_value(own_modules):
        pickler = _Pickler(file)
        pickler.dump(value)
    return pickler.modules


class _Pickler(cloudpickle.Pickler):
    """A pickler that refers to our classes by their carried names, and notes the modules used."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, protocol=5)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, type | types.FunctionType):
            module = thing.__module__ or "__main__"
            self.modules.add(module)
            if module == pyfunc_loader.__name__:
                return resolve_name, (f"{carried_name()}.pyfunc_loader:{thing.__qualname__}",)
            if module.startswith((f"{models.__name__}.", CARRIED)):
                # Even an unfitted member needs whatever its module imports.
                used = vars(sys.modules[module]).values()
                self.modules |= {one.__name__ for one in used if isinstance(one, types.ModuleType)}
                carried = module.replace(models.__name__, carried_name(), 1)
                return resolve_name, (f"{carried}:{thing.__qualname__}",)
            if module.startswith(f"{_PACKAGE}."):
                raise UserError(
                    f"{thing.__qualname__} cannot be logged inside another estimator. "
                    "Pass it on its own: it does its own preprocessing."
                )
        return super().reducer_override(thing)
