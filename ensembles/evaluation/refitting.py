"""Whether fitting a clone of an estimator trains all of it again."""

from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from ..models.adapting import parts
from .jobs import clonable, describe_error

__all__ = ["parts", "why_not_refittable"]


def why_not_refittable(estimator: Any) -> str | None:
    """Say why fitting a clone would not train this estimator afresh, or None if it would."""
    try:
        cloned = list(parts(clone(clonable(estimator))))
    except Exception as error:  # Cloning runs the estimator's own constructor.
        return f"cannot be cloned ({describe_error(error)})"
    if any(map(_stays_fitted, cloned)):
        return "holds a frozen estimator, which a refit would not train again"
    return None


def _stays_fitted(cloned: Any) -> bool:
    settings = cloned.get_params(deep=False)
    cv = settings.get("cv")
    prefit = settings.get("prefit") is True or (isinstance(cv, str) and cv == "prefit")
    return prefit or isinstance(cloned, FrozenEstimator) or _keeps_state(cloned, settings)


def _keeps_state(cloned: Any, settings: dict[str, Any]) -> bool:
    learnt = {name for name in vars(cloned) if name.endswith("_") and not name.startswith("_")}
    # A constructor may set such names too, as it does for a parameter called `lambda_`.
    return bool(learnt) and not learnt <= vars(type(cloned)(**settings)).keys()
