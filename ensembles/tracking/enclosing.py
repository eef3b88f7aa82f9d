"""Packaging somebody else's fitted model, unchanged, so that it takes our callers' parameters."""

import re
import shutil
import uuid
from pathlib import Path

import mlflow
from mlflow.models import Model, ModelSignature
from mlflow.types import ParamSchema

from ..models.answers import Answers
from .loading import LoggedModel
from .packaging import CODE, PARAMS, pins_for, write_environment
from .pickling import Call, copy_code, dump
from .pyfunc_loader import ENCLOSED, SERVED_FILE, Enclosure

_LOADER = "loader"
_PATHS = ("pickled_model", "data", "code")


def enclose(folder: Path, model: LoggedModel, answers: Answers) -> None:
    """Write into `folder` a model that answers as `model` does, and takes all of `PARAMS` too."""
    shutil.copytree(model.folder, folder / ENCLOSED)
    theirs, marker = model.signature, f"{uuid.uuid4().hex}.marker"
    own = list(theirs.params or ()) if theirs else []
    added = [one for one in PARAMS if all(one.name != other.name for other in own)]
    (folder / marker).write_text(f"{SERVED_FILE} finds {ENCLOSED}/ by this file's name.\n")

    # MLflow's loader takes the pickle's format from the MLmodel beside it, so it gets its own.
    (loader := folder / _LOADER).mkdir()
    Model().add_flavor("sklearn", serialization_format="cloudpickle").save(loader / "MLmodel")
    call = Call(Enclosure, ([one.name for one in added], answers, marker))
    modules = dump(call, loader / SERVED_FILE)
    copy_code(folder / CODE, modules)
    # Where both name a library, the version that it was tested with here wins.
    pins = pins_for(modules)
    lines = (model.read("requirements.txt") or b"").decode().splitlines()
    taken = {"", "-c", *map(_library, pins)}
    write_environment(folder, pins + [line for line in lines if _library(line) not in taken])

    # The example's files stay with the enclosed model.
    description = Model.from_dict(model.description.to_dict() | {"saved_input_example_info": None})
    description.signature = ModelSignature(
        theirs and theirs.inputs, theirs and theirs.outputs, ParamSchema([*own, *added])
    )
    flavor, description.flavors = description.flavors.get(model.flavor), {}
    if flavor:
        moved = {key: f"{ENCLOSED}/{flavor[key]}" for key in _PATHS if flavor.get(key)}
        description.add_flavor(model.flavor, **flavor | moved)
    mlflow.pyfunc.add_to_model(
        description,
        loader_module="mlflow.sklearn",
        data=f"{_LOADER}/{SERVED_FILE}",
        predict_fn="sklearn_model",
        code=CODE,
        conda_env="conda.yaml",
        python_env="python_env.yaml",
    )
    description.save(folder / "MLmodel")


def _library(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement.strip())[0].lower().replace("_", "-")
