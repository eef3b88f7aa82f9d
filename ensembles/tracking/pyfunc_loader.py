"""What `mlflow.pyfunc` runs. It travels with every logged model, so it imports nothing of ours."""

import pickle
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

MODEL_FILE, INPUTS_FILE = "model.pkl", "inputs.pkl"


class Served:
    def __init__(self, folder: Path) -> None:
        self.model = pickle.loads((folder / MODEL_FILE).read_bytes())
        self.inputs = pickle.loads((folder / INPUTS_FILE).read_bytes())

    def get_raw_model(self) -> Any:
        return self.model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        try:
            return self.inputs.answer(self.model, model_input, (params or {}).get("probabilities"))
        except ValueError as error:
            # The server passes on the message of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error


def _load_pyfunc(path: str) -> Served:
    return Served(Path(path))
