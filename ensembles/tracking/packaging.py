"""Writing a fitted estimator as an MLflow model with the pyfunc and scikit-learn flavors."""

import platform
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import pandas as pd
import sklearn
import yaml
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema

from ..evaluation.candidate import Candidate
from ..evaluation.origins import requirements
from ..evaluation.problem import Problem
from ..models.answers import Answers, Form
from ..models.intervals import Intervals
from ..models.prediction import Prediction
from ..models.sample import Sample
from ..models.serving import Inputs
from ..models.spelling import Spelling
from .pickling import Call, copy_code, dump
from .pyfunc_loader import MODEL_FILE, SERVED_FILE, Served
from .signature import describe_inputs, input_example, input_schema, save_example

FORMAT = 2
METADATA_KEY, PROVENANCE_FILE = "ensembles", "provenance.npz"
CODE = "code"
# Every model declares all three, since MLflow drops an undeclared one with a mere warning.
PARAMS = (
    ParamSpec("probabilities", "boolean", False),
    ParamSpec("threshold", "double", None),
    ParamSpec("interval", "double", None),
)
# What the carried code imports whatever the model is.
_BASICS = (
    "cloudpickle",
    "joblib",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "sklearn",
    "threadpoolctl",
)
_OUTPUT_TYPES = {
    "b": DataType.boolean,
    "i": DataType.long,
    "u": DataType.long,
    "f": DataType.double,
}


@dataclass(frozen=True)
class Interface:
    """What a champion's callers rely on: its signature, its form of output, and its reading."""

    inputs: Schema | None
    outputs: Schema | None
    form: Form
    spelling: dict[str, Spelling]


def that_admit(inputs: Schema | None, X: Any) -> Schema | None:
    """A champion's declared inputs, less those whose type is too narrow for today's rows."""
    if inputs is None or not hasattr(X, "shape"):
        return inputs
    if inputs.is_tensor_spec():
        fits = isinstance(X, pd.DataFrame) or np.can_cast(
            X.dtype, inputs.numpy_types()[0], "same_kind"
        )
        return inputs if fits else None
    if not (inputs.has_input_names() and isinstance(X, pd.DataFrame)):
        return inputs
    X = X.rename(columns=str)
    kept = [
        one
        for one in inputs.inputs
        if str(one.name) not in X or _admits(one.type, X[str(one.name)])
    ]
    return Schema(kept) if kept else None


def _admits(declared: Any, column: pd.Series) -> bool:
    numeric = pd.api.types.is_numeric_dtype(column)
    if declared in (DataType.long, DataType.integer):
        return numeric and bool((column.astype(float) % 1 == 0).all())
    if declared == DataType.boolean:
        return pd.api.types.is_bool_dtype(column) and not column.hasnans
    return numeric or declared not in (DataType.double, DataType.float)


def save_model(
    folder: Path,
    estimator: Any,
    candidate: Candidate,
    problem: Problem,
    rows: np.ndarray,
    *,
    heir_of: Interface | None = None,
    out_of_fold: tuple[np.ndarray, Prediction] | None = None,
    files: Mapping[str, bytes] | None = None,
    metadata: Mapping[str, Any] | None = None,
    **ids: Any,
) -> int:
    """Write the candidate, as fitted on `rows`, into `folder`. Returns the pickle's size.

    A regressor's intervals come from `out_of_fold`: some rows, and predictions for them by fits
    that did not see them. `metadata` and `ids` go into MLmodel.
    """
    sample, origin = candidate.sample, problem.origin
    earlier = heir_of.spelling if heir_of else None
    inputs = Inputs.of(sample.table.take(rows).raw(), origin.spelling, earlier)
    if heir_of and heir_of.form.classes and not hasattr(estimator, "predict_proba"):
        heir_of = None
    intervals = None
    if out_of_fold and sample.classes is None:
        intervals = Intervals().fit(sample.take(out_of_fold[0]), out_of_fold[1].point)
    answers = Answers(heir_of.form if heir_of else Form(), problem.metric.positive, intervals)
    _write_pickles(folder, estimator, candidate, inputs, answers)
    provenance = problem.provenance(sample, rows).to_bytes()
    for name, content in {PROVENANCE_FILE: provenance, **(files or {})}.items():
        (folder / name).write_bytes(content)
    about = {
        "format": FORMAT,
        "synthetic": origin.synthetic,
        "target": origin.target,
        **describe_inputs(inputs),
        "encoding": origin.encoding,
        "read": origin.read.model_dump(exclude_defaults=True),
        "form": asdict(answers.form),
        "positive": answers.positive,
        "intervals": intervals is not None,
        **(metadata or {}),
    }
    signature = ModelSignature(
        input_schema(inputs, heir_of.inputs if heir_of else None),
        (heir_of and heir_of.outputs) or _output_schema(sample, answers.form),
        ParamSchema(list(PARAMS)),
    )
    model = Model(signature=signature, metadata={METADATA_KEY: about}, **ids)
    size = model.model_size_bytes = (folder / MODEL_FILE).stat().st_size
    example = input_example(inputs, signature.inputs, estimator.predict)
    if example_info := save_example(folder, example):
        model.saved_input_example_info = example_info
    _add_flavors(model)
    model.save(str(folder / "MLmodel"))
    return size


def _write_pickles(
    folder: Path, estimator: Any, candidate: Candidate, inputs: Inputs, answers: Answers
) -> None:
    """Write the two pickles, with the code and the requirements that they need."""
    marker = f"{uuid.uuid4().hex}.marker"
    modules = dump(estimator, folder / MODEL_FILE, candidate.recipe.modules)
    modules |= dump(Call(Served, (inputs, answers, marker)), folder / SERVED_FILE)
    copy_code(folder / CODE, modules)
    (folder / marker).write_text(f"{SERVED_FILE} finds {MODEL_FILE} by this file's name.\n")
    write_environment(folder, pins_for(modules))


def pins_for(modules: set[str]) -> list[str]:
    """The requirements of a pickle that names these modules, and of the carried code."""
    return [f"mlflow=={mlflow.__version__}", *requirements([*modules, *_BASICS])]


def _output_schema(sample: Sample, form: Form) -> Schema:
    own = _OUTPUT_TYPES.get(sample.take(np.arange(1)).labels().dtype.kind, DataType.string)
    types = [own if label is None else DataType.double for label in form.columns]
    names = form.names or [None] * len(types)
    return Schema([ColSpec(kind, name) for kind, name in zip(types, names, strict=True)])


def _add_flavors(model: Model) -> None:
    mlflow.pyfunc.add_to_model(
        model,
        loader_module="mlflow.sklearn",
        model_path=SERVED_FILE,
        # That loader's `predict` drops callers' parameters. This attribute is the Served itself.
        predict_fn="sklearn_model",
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


def write_environment(folder: Path, pins: list[str]) -> None:
    """Write the three files from which MLflow builds a model's environment."""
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
