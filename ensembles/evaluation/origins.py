"""Where a module's code comes from: this package, an installed library, or the user's own files."""

import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import metadata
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
    "xgboost": "xgboost" if sys.platform == "darwin" else "xgboost-cpu",
}


@cache
def models_digest() -> str:
    sources = sorted(MODELS_FOLDER.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


def is_local(module: str) -> bool:
    """Whether this is the user's own code, which no version number stands for."""
    top = module.partition(".")[0]
    if _needs_no_pin(top):
        return False
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None:
        return module == "__main__" or module not in sys.modules
    return not is_library(file)


def is_library(path: str) -> bool:
    return path.startswith(_library_folders())


def requirements(modules: Iterable[str]) -> list[str]:
    """`name==version` for each installed library that provides one of the modules."""
    tops = {module.partition(".")[0] for module in modules if not is_local(module)}
    return sorted({pin for top in tops if not _needs_no_pin(top) for pin in _pins(top)})


def builds(modules: Iterable[str]) -> list[str]:
    """As `requirements`, but telling apart builds of one version that came from a folder or URL."""
    return [_build(pin) for pin in requirements(modules)]


@cache
def _build(pin: str) -> str:
    installed = metadata.distribution(pin.partition("==")[0])
    return pin + (
        installed.read_text("RECORD") or "" if installed.read_text("direct_url.json") else ""
    )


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
    try:
        return [_pin(_DISTRIBUTIONS[top])]
    except (KeyError, metadata.PackageNotFoundError):
        return [_pin(name) for name in _installed().get(top, [])]


def _pin(name: str) -> str:
    # No index has a local build such as 2.1+cpu.
    return f"{name}=={metadata.version(name).partition('+')[0]}"


@cache
def _installed() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


@cache
def _library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    own = (paths[kind] for kind in ("stdlib", "purelib", "platlib"))
    return (*own, *site.getsitepackages(), site.getusersitepackages())
