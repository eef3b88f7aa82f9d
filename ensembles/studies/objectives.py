"""Setting a regressor's training objective to follow the study's metric."""

from typing import Any

from ..models.metrics import Metric
from .schema import LearnerSpec

# For each learner: the names of its objective and quantile parameters, then what it calls the
# objectives for the median, for another quantile and for counts.
_OBJECTIVES: dict[str, tuple[str, str, str, str, str | None]] = {
    "boosting": ("objective", "alpha", "l1", "quantile", "poisson"),
    "lightgbm": ("objective", "alpha", "l1", "quantile", "poisson"),
    "xgboost": (
        "objective",
        "quantile_alpha",
        "reg:absoluteerror",
        "reg:quantileerror",
        "count:poisson",
    ),
    "hist_gradient_boosting": ("loss", "quantile", "absolute_error", "quantile", "poisson"),
    "gradient_boosting": ("loss", "alpha", "absolute_error", "quantile", None),
    "constant": ("strategy", "quantile", "median", "quantile", None),
}


def objective_for(spec: LearnerSpec, metric: Metric) -> dict[str, Any]:
    """The parameters that aim a learner at a quantile, MAE or Poisson metric, unless it has any."""
    if spec.model not in _OBJECTIVES:
        return {}
    key, level, median, quantile, counts = _OBJECTIVES[spec.model]
    if key in spec.params:
        return {}
    if metric.quantile:
        return {key: median} if metric.quantile == 0.5 else {key: quantile, level: metric.quantile}
    return {key: counts} if counts and metric.path == "mean_poisson_deviance" else {}
