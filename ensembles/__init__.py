"""Champion/challenger ensembles for MLflow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .auto import AutoEnsembleClassifier, AutoEnsembleRegressor
    from .data.reading import read_table
    from .errors import UserError
    from .gate.ttest import corrected_ttest
    from .gate.verdict import Verdict
    from .models.correlation import CorrelationFilter
    from .promotion.advice import Evaluation
    from .workflow.challenge import challenge
    from .workflow.compare import compare
    from .workflow.evaluate import evaluate

__all__ = [
    "AutoEnsembleClassifier",
    "AutoEnsembleRegressor",
    "CorrelationFilter",
    "Evaluation",
    "UserError",
    "Verdict",
    "challenge",
    "compare",
    "corrected_ttest",
    "evaluate",
    "read_table",
]

# Imported on first use, so that `--help` waits for no scientific library.
_HOMES = {
    "AutoEnsembleClassifier": ".auto",
    "AutoEnsembleRegressor": ".auto",
    "CorrelationFilter": ".models.correlation",
    "Evaluation": ".promotion.advice",
    "UserError": ".errors",
    "Verdict": ".gate.verdict",
    "challenge": ".workflow.challenge",
    "compare": ".workflow.compare",
    "corrected_ttest": ".gate.ttest",
    "evaluate": ".workflow.evaluate",
    "read_table": ".data.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
