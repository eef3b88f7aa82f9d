"""What `mlflow.pyfunc` runs. It travels with every logged model, so it imports nothing of ours.

`mlflow.models.evaluate` asks for probabilities only of models that MLflow's own loaders load. So
the scikit-learn loader opens a pickled `Served`, and obeys MLflow's switches in doing so.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import numpy as np
from mlflow.exceptions import MlflowException

MODEL_FILE, SERVED_FILE, ENCLOSED = "model.pkl", "served.pkl", "enclosed"


class Served:
    """An estimator that takes raw rows and callers' parameters. Other attributes are its own.

    The estimator is not pickled a second time. It is read from the model's folder, which holds
    a file named `marker`, and whose code folder MLflow has put on `sys.path`.
    """

    def __init__(self, inputs: Any, answers: Any, marker: str) -> None:
        self.inputs, self.answers = inputs, answers
        self.model = pickle.loads((_folder_with(marker) / MODEL_FILE).read_bytes())

    def __call__(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        with _explained():
            return self.answers.of(self.model, self.inputs.typed(model_input), params or {})

    def __getattr__(self, name: str) -> Any:
        if name == "model":  # Asked for while a copy is being unpickled.
            raise AttributeError(name)
        found = getattr(self.model, name)
        takes_rows = name.startswith("predict") or name in ("score", "decision_function")
        return self._on_raw_rows(found) if takes_rows else found

    def _on_raw_rows(self, method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda X, *more, **options: method(self.inputs.typed(X), *more, **options)


class Enclosure:
    """Somebody else's model, unchanged, with the `added` parameters that it does not take itself.

    Other attributes are those of its estimator, if it has one.
    """

    estimator = None

    def __init__(self, added: list[str], answers: Any, marker: str) -> None:
        self.added, self.answers = added, answers
        folder = str(_folder_with(marker) / ENCLOSED)
        self.enclosed = mlflow.pyfunc.load_model(folder, suppress_warnings=True)
        with suppress(NotImplementedError):
            self.estimator = self.enclosed.get_raw_model()

    def __call__(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        own = dict(params or {})
        asked = {name: own.pop(name, None) for name in self.added}
        if asked.get("probabilities") or asked.get("threshold") is not None:
            with _explained():
                return self.answers.of(self.estimator, model_input, own | asked)
        answer = self.enclosed.predict(model_input, own or None)
        if asked.get("interval") is None:
            return answer
        values = np.asarray(answer, float).reshape(-1, 1)
        with _explained():
            return self.answers.with_interval(values, values[:, 0], asked["interval"])

    predict = __call__

    def __getattr__(self, name: str) -> Any:
        return getattr(self.estimator, name)


@contextmanager
def _explained() -> Iterator[None]:
    """Turn a ValueError into the one kind of error whose message the server passes on."""
    try:
        yield
    except ValueError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from error


def _folder_with(marker: str) -> Path:
    folders = (Path(code).parent for code in sys.path)
    # Unlike Path.is_file, this does not raise for a folder that may not be read.
    return next(folder for folder in folders if os.access(folder / marker, os.F_OK))
