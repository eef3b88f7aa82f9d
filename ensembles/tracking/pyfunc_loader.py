"""What `mlflow.pyfunc` runs. It travels with every logged model, so it imports nothing of ours.

`mlflow.models.evaluate` asks for probabilities only of models that MLflow's own loaders load. So
the scikit-learn loader opens a pickled `Served`, and obeys MLflow's switches in doing so.
"""

import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

MODEL_FILE, SERVED_FILE = "model.pkl", "served.pkl"


class Served:
    """An estimator that takes raw rows and callers' parameters. Other attributes are its own.

    The estimator is not pickled a second time. It is read from the model's folder, which holds
    a file named `marker`, and whose code folder MLflow has put on `sys.path`.
    """

    def __init__(self, inputs: Any, answers: Any, marker: str) -> None:
        self.inputs, self.answers = inputs, answers
        folder = next(Path(code).parent for code in sys.path if _is_beside(code, marker))
        self.model = pickle.loads((folder / MODEL_FILE).read_bytes())

    def __call__(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        try:
            return self.answers.of(self.model, self.inputs.typed(model_input), params or {})
        except ValueError as error:
            # The server passes on the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def __getattr__(self, name: str) -> Any:
        if name == "model":  # Asked for while a copy is being unpickled.
            raise AttributeError(name)
        found = getattr(self.model, name)
        takes_rows = name.startswith("predict") or name in ("score", "decision_function")
        return self._on_raw_rows(found) if takes_rows else found

    def _on_raw_rows(self, method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda X, *more, **options: method(self.inputs.typed(X), *more, **options)


def _is_beside(code: str, marker: str) -> bool:
    # Unlike Path.is_file, this does not raise for a folder that may not be read.
    return os.access(Path(code).parent / marker, os.F_OK)
