"""Pulling anybody's logged model, and finding out what can be done with it."""

import re
import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import DataType
from scipy import sparse

from ..data.provenance import Provenance
from ..errors import UserError
from ..evaluation.jobs import describe_error
from ..models.table import as_frame
from .connection import is_missing, redact
from .layout import PROVENANCE_TAG
from .packaging import CODE, FORMAT, METADATA_KEY, PROVENANCE_FILE
from .pickling import import_copies
from .registry import Registry
from .sources import pinned

_ESTIMATOR_FLAVORS = ("sklearn", "lightgbm", "xgboost")


class Unloadable(UserError):
    """A model cannot be fetched, or does not load in this environment."""


class LoggedModel:
    """Anybody's logged model. Nothing is downloaded or unpickled until it is asked for.

    `tags` and `number` are those of its registered version, if it has one.
    """

    def __init__(
        self, uri: str, tags: dict[str, str] | None = None, number: int | None = None
    ) -> None:
        self.uri, self.tags, self.number = uri, tags or {}, number

    @cached_property
    def folder(self) -> Path:
        """Its files, downloaded on first use."""
        try:
            folder = Path(download_artifacts(self.uri, dst_path=self._scratch))
            (folder / "MLmodel").stat()
        except (MlflowException, OSError) as error:
            # A store that fails says nothing against the model, so that stays its own error.
            if any(file.path.endswith("MLmodel") for file in _listing(self.uri)):
                raise
            message = f"Cannot fetch the model {self.uri} ({describe_error(error)})."
            raise Unloadable(redact(f"{message} Check its address.")) from None
        return folder

    @cached_property
    def description(self) -> Model:
        """Its MLmodel file."""
        description = Model.load(self.folder)
        if (description.metadata or {}).get(METADATA_KEY, {}).get("format", FORMAT) > FORMAT:
            raise UserError(f"{self.uri} was logged by a newer release of ensembles. Upgrade.")
        return description

    @property
    def about(self) -> dict[str, Any]:
        """What this package noted in it. Empty for anybody else's model."""
        return dict((self.description.metadata or {}).get(METADATA_KEY, {}))

    @property
    def flavor(self) -> str:
        return next((f for f in _ESTIMATOR_FLAVORS if f in self.description.flavors), "pyfunc")

    def read(self, name: str) -> bytes | None:
        """One of its files, if it has it."""
        return path.read_bytes() if (path := self.folder / name).is_file() else None

    @cached_property
    def _scratch(self) -> str:
        folder = tempfile.mkdtemp(prefix="ensembles-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    @property
    def run_id(self) -> str | None:
        return self.description.run_id

    @property
    def model_id(self) -> str | None:
        return self.description.model_id

    @property
    def identity(self) -> str:
        return str(self.description.model_uuid or self.uri)

    @property
    def sklearn_version(self) -> str | None:
        return self.description.flavors.get("sklearn", {}).get("sklearn_version")

    @property
    def signature(self) -> ModelSignature | None:
        return self.description.signature

    @property
    def parameters(self) -> set[str]:
        """The names of the parameters that its signature declares."""
        return {spec.name for spec in (self.signature and self.signature.params) or ()}

    @property
    def size_bytes(self) -> int | None:
        return self.description.model_size_bytes

    @cached_property
    def estimator(self) -> Any:
        """The fitted scikit-learn-style estimator, or None if the model is not one."""
        if self.flavor == "pyfunc":
            return None
        if self.about:
            return self.served.model if self.served else self.pyfunc.get_raw_model()
        with self._loading():
            loaded = import_module(f"mlflow.{self.flavor}").load_model(str(self.folder))
        return loaded if hasattr(loaded, "get_params") else None

    @property
    def served(self) -> Any:
        """The `Served` of one of our models since format 2, which reads raw rows; else None."""
        return self.pyfunc.get_raw_model() if self.about.get("format", 0) > 1 else None

    @property
    def predictor(self) -> Any:
        """The estimator if there is one, or else the pyfunc model."""
        return self.pyfunc if self.estimator is None else self.estimator

    @cached_property
    def pyfunc(self) -> Any:
        with self._loading():
            return mlflow.pyfunc.load_model(str(self.folder), suppress_warnings=True)

    @cached_property
    def provenance(self) -> Provenance | None:
        path = self.folder / PROVENANCE_FILE
        if adopted := self.tags.get(PROVENANCE_TAG):
            try:
                path = Path(download_artifacts(adopted, dst_path=self._scratch))
            except (MlflowException, OSError) as error:
                raise UserError(
                    f"Cannot fetch the record of what {self.uri} was trained on "
                    f"({describe_error(error)}). Try again or, if it is lost, `ensembles adopt`."
                ) from error
        return Provenance.load(path) if path.is_file() else None

    @cached_property
    def columns(self) -> list[str] | None:
        """The names of its inputs, if they have names."""
        schema = self.description.get_input_schema()
        if schema is not None and schema.has_input_names():
            kinds = self.about.get("kinds")  # Our signatures also list other spellings of a name.
            return [str(name) for name in schema.input_names() if not kinds or name in kinds]
        names = getattr(self.estimator, "feature_names_in_", None)
        # LightGBM makes names up for an array.
        return None if names is None or names[0] == "Column_0" else list(names)

    @property
    def takes_arrays(self) -> bool:
        schema = self.description.get_input_schema()
        return schema is not None and not schema.has_input_names()

    def serve(self, X: Any) -> Any:
        """What a caller of the served model gets."""
        with warnings.catch_warnings(action="ignore"):
            return self.pyfunc.predict(self.as_declared(X))

    def as_declared(self, X: Any) -> Any:
        """The rows with the names and types that its signature declares."""
        schema, X = self.description.get_input_schema(), as_frame(X)
        if schema is not None and schema.is_tensor_spec():
            return (X if sparse.issparse(X) else np.asarray(X)).astype(schema.inputs[0].type)
        if schema is None or not (isinstance(X, pd.DataFrame) and schema.has_input_names()):
            return X
        declared = {str(column.name): column for column in schema.inputs}
        columns = {}
        for name, values in X.items():
            column = declared.get(str(name))
            columns[column.name if column else name] = _as_declared(values, column and column.type)
        return pd.DataFrame(columns)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        import_copies(self.folder / CODE)
        before = list(sys.path)
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except Exception as error:  # A pickle can raise anything.
            message = f"{self.uri} does not load here ({describe_error(error)})."
            raise Unloadable(redact(f"{message} Install its requirements.")) from None
        finally:
            # MLflow puts a model's code first, where it would shadow what is installed.
            # Ours is importable already.
            added = [] if self.about else [entry for entry in sys.path if entry not in before]
            sys.path[:] = before + added


def _listing(uri: str) -> list[Any]:
    """The files at a model's address. None are at one that the store does not know."""
    try:
        return list(list_artifacts(uri))
    except MlflowException as error:
        if is_missing(error) or error.error_code == "INVALID_PARAMETER_VALUE":
            return []
        raise


def pull(client: MlflowClient, uri: str) -> LoggedModel:
    """The model at any URI, with its version's tags if it is registered."""
    uri, tags = pinned(client, uri), {}
    if match := re.fullmatch(r"models:/([^/]+)/(\d+)", uri):
        tags = Registry(client, match[1]).version(int(match[2])).tags
    return LoggedModel(uri, tags)


def _as_declared(column: pd.Series, declared: Any) -> pd.Series:
    if declared in (DataType.double, DataType.float):
        return column.astype(declared.to_numpy())
    if declared in (DataType.long, DataType.integer) and (column.astype(float) % 1 == 0).all():
        return column.astype(declared.to_numpy())
    return column.astype(object) if declared == DataType.string else column
