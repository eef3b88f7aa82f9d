"""Writing a fitted estimator as an MLflow model with the pyfunc and scikit-learn flavors."""

import platform
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import sklearn
import yaml
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType
from scipy import sparse

from ..data.provenance import Provenance
from ..data.reading import Spelling
from ..data.spec import ReadOptions
from ..evaluation.origins import requirements
from ..evaluation.recipes import Recipe
from ..models.serving import Inputs
from .pickling import carried_name, copy_code, dump
from .pyfunc_loader import INPUTS_FILE, MODEL_FILE

FORMAT = 1
METADATA_KEY, PROVENANCE_FILE = "ensembles", "provenance.npz"
CODE = "code"
# What the carried code imports whatever the model is.
_BASICS = ("cloudpickle", "joblib", "numpy", "pandas", "scipy", "sklearn", "threadpoolctl")
_OUTPUT_TYPES = {
    "b": DataType.boolean,
    "i": DataType.long,
    "u": DataType.long,
    "f": DataType.double,
}


@dataclass(frozen=True)
class Origin:
    """What a model was trained on: a few rows for their shape, and fingerprints of them all."""

    X: Any
    labels: np.ndarray
    provenance: Provenance
    spelling: Spelling
    read: ReadOptions
    target: str | None
    synthetic: bool

    @cached_property
    def inputs(self) -> Inputs:
        spelling = {key: value for key, value in asdict(self.spelling).items() if key != "text"}
        return Inputs.of(self.X, **spelling)

    @cached_property
    def signature(self) -> ModelSignature:
        # MLflow's number types refuse whole numbers for floats and gaps in whole numbers, so the
        # signature fixes the names and the model checks the values.
        width = np.shape(self.X)[1] if self.inputs.dimensions > 1 else 1
        names: list[Any] = list(self.inputs.kinds) or [None] * width
        inputs = Schema([ColSpec(AnyType(), name) for name in names])
        return ModelSignature(
            None if sparse.issparse(self.X) else inputs,
            Schema([ColSpec(_OUTPUT_TYPES.get(self.labels.dtype.kind, DataType.string))]),
            ParamSchema([ParamSpec("probabilities", "boolean", False)]),
        )


def save_model(folder: Path, estimator: Any, recipe: Recipe, origin: Origin, **ids: Any) -> int:
    """Fill `folder`, and return the size of the pickled estimator. `ids` go into MLmodel."""
    modules = dump(estimator, folder / MODEL_FILE, recipe.modules)
    dump(origin.inputs, folder / INPUTS_FILE)
    copy_code(folder / CODE, modules)
    (folder / PROVENANCE_FILE).write_bytes(origin.provenance.to_bytes())
    _write_environment(
        folder, [f"mlflow=={mlflow.__version__}", *requirements([*modules, *_BASICS])]
    )
    about = {
        "format": FORMAT,
        "synthetic": origin.synthetic,
        "target": origin.target,
        "kinds": origin.inputs.kinds,
        "spelling": asdict(origin.spelling),
        "read": origin.read.model_dump(exclude_defaults=True),
    }
    size = (folder / MODEL_FILE).stat().st_size
    model = Model(signature=origin.signature, metadata={METADATA_KEY: about}, **ids)
    model.model_size_bytes = size
    mlflow.pyfunc.add_to_model(
        model,
        loader_module=f"{carried_name()}.pyfunc_loader",
        code=CODE,
        conda_env="conda.yaml",
        python_env="python_env.yaml",
    )
    model.add_flavor(
        "sklearn",
        pickled_model=MODEL_FILE,
        sklearn_version=sklearn.__version__,
        serialization_format="cloudpickle",
        code=CODE,
    )
    model.save(str(folder / "MLmodel"))
    return size


def _write_environment(folder: Path, pins: list[str]) -> None:
    python = platform.python_version()
    (folder / "requirements.txt").write_text("".join(f"{pin}\n" for pin in pins))
    virtual = {
        "python": python,
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    (folder / "python_env.yaml").write_text(yaml.safe_dump(virtual))
    dependencies = [f"python={python.rpartition('.')[0]}", "pip", {"pip": pins}]
    conda = {"name": "model", "channels": ["conda-forge"], "dependencies": dependencies}
    (folder / "conda.yaml").write_text(yaml.safe_dump(conda))
