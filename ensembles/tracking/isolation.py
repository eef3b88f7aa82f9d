"""Keeping our fits and metrics out of the caller's autologging and active model."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_ACTIVE_MODEL_VARIABLE = "MLFLOW_ACTIVE_MODEL_ID"
# MLflow has one switch for the process, and leaving any block turns it back on. So the first of
# our blocks to start throws it, and the last to end throws it back.
_switch, _lock, _blocks = ExitStack(), threading.Lock(), 0


@contextmanager
def without_autologging() -> Iterator[None]:
    """Suspend MLflow's autologging, here and in forked workers. Blocks may nest or overlap."""
    global _blocks
    # Without MLflow nothing is patched, and importing it would cost a second.
    if "mlflow" not in sys.modules:
        yield
        return
    from mlflow.utils.autologging_utils import disable_autologging

    with _lock:
        if not _blocks:
            _switch.enter_context(disable_autologging())
        _blocks += 1
    try:
        yield
    finally:
        with _lock:
            _blocks -= 1
            if not _blocks:
                _switch.close()


@contextmanager
def without_active_model() -> Iterator[None]:
    """Set aside the caller's active model, on which MLflow would put our metrics."""
    import mlflow

    active, variable = mlflow.get_active_model_id(), os.environ.get(_ACTIVE_MODEL_VARIABLE)
    if active:
        mlflow.clear_active_model()
    try:
        yield
    finally:
        if variable:
            os.environ[_ACTIVE_MODEL_VARIABLE] = variable
        if active:
            # A model that this store does not know cannot be made active again.
            with suppress(mlflow.MlflowException):
                mlflow.set_active_model(model_id=active)
