"""Where a module's code comes from: this package, an installed library, or the user's own files."""

import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

import cloudpickle

from .. import models

MODELS_FOLDER = Path(models.__file__).parent
# How the copies of that folder inside logged models start their names, which end in their digest.
CARRIED = "ensembles_models_"
# Known without searching every installed distribution, which takes a while.
_DISTRIBUTIONS = {
    "cloudpickle": "cloudpickle",
    "joblib": "joblib",
    "lightgbm": "lightgbm",
    "numpy": "numpy",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "threadpoolctl": "threadpoolctl",
}


@cache
def models_digest() -> str:
    """A digest of the code in `ensembles.models`."""
    sources = sorted(MODELS_FOLDER.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


def is_local(module: str) -> bool:
    """Whether a module is the user's own code, which no version number stands for."""
    top = module.partition(".")[0]
    if _needs_no_pin(top):
        return False
    if module in sys.modules:
        file = getattr(sys.modules[module], "__file__", None)
        return module == "__main__" if file is None else not is_library(file)
    # The answer must not change once something imports it.
    spec = None if top in sys.modules else find_spec(top)
    return not (spec and spec.origin and is_library(spec.origin))


def is_library(path: str) -> bool:
    """Whether a file or folder was installed, in this environment or by `pip install --target`."""
    if path.startswith(_library_folders()):
        return True
    return any(one.name in _installed_in(one.parent) for one in (Path(path), *Path(path).parents))


def requirements(modules: Iterable[str]) -> list[str]:
    """List `name==version` for each installed library that provides one of the modules."""
    tops = {module.partition(".")[0] for module in modules if not is_local(module)}
    return sorted({pin for top in tops if not _needs_no_pin(top) for pin in _pins(top)})


def builds(modules: Iterable[str]) -> list[str]:
    """List the libraries behind the modules, telling apart builds from a folder or URL."""
    return [_build(pin) for pin in requirements(modules)]


@cache
def _build(pin: str) -> str:
    installed = metadata.distributions(name=pin.partition("==")[0])
    direct = (one for one in installed if one.read_text("direct_url.json"))
    return pin + "".join(one.read_text("RECORD") or "" for one in direct)


@contextmanager
def by_value(modules: Iterable[str]) -> Iterator[None]:
    """Make cloudpickle include the user's own code, for a reader that cannot import it."""
    names = {name for name in modules if name in sys.modules and is_local(name)}
    names -= {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    for name in names:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        yield
    finally:
        for name in names:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])


def _needs_no_pin(top: str) -> bool:
    ours = top == models.__name__.partition(".")[0] or top.startswith(CARRIED)
    return ours or top in sys.stdlib_module_names


@cache
def _pins(top: str) -> list[str]:
    if top == "xgboost":
        # It may come from xgboost-cpu, which macOS lacks and which overwrites xgboost's files.
        return [f"xgboost=={import_module(top).__version__}"]
    try:
        return [_pin(_DISTRIBUTIONS[top])]
    except (KeyError, metadata.PackageNotFoundError):
        return [_pin(name) for name in _providers(tuple(sys.path)).get(top, [])]


def _pin(name: str) -> str:
    # No index has a local build such as 2.1+cpu.
    return f"{name}=={metadata.version(name).partition('+')[0]}"


@cache
def _providers(search_path: tuple[str, ...]) -> Mapping[str, list[str]]:
    """The distributions behind each top-level module; looked up again if the path changes."""
    return metadata.packages_distributions()


@cache
def _installed_in(folder: Path) -> set[str]:
    """The names of the files and folders that an installer put directly into this folder."""
    records = (record.read_text("utf-8") for record in folder.glob("*.dist-info/RECORD"))
    return {re.split("[/,]", line)[0] for record in records for line in record.splitlines()}


@cache
def _library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    own = (paths[kind] for kind in ("stdlib", "purelib", "platlib"))
    return (*own, *site.getsitepackages(), site.getusersitepackages())
