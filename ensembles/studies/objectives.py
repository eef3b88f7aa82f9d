"""Setting a regressor's training objective to follow the study's metric."""

from typing import Any

from ..models.metrics import Metric
from .schema import LearnerSpec

# For each learner: the names of its objective and quantile parameters, then what it calls the
# objectives for the median, for another quantile and for counts.
_OBJECTIVES = {
    "boosting": ("objective", "alpha", "l1", "quantile", "poisson"),
    "lightgbm": ("objective", "alpha", "l1", "quantile", "poisson"),
    "xgboost": (
        *("objective", "quantile_alpha"),
        *("reg:absoluteerror", "reg:quantileerror", "count:poisson"),
    ),
    "hist_gradient_boosting": ("loss", "quantile", "absolute_error", "quantile", "poisson"),
    "gradient_boosting": ("loss", "alpha", "absolute_error", "quantile", None),
    "constant": ("strategy", "quantile", "median", "quantile", None),
}


def following(spec: LearnerSpec, metric: Metric) -> LearnerSpec:
    """The learner with the objective for a quantile, MAE or Poisson metric, unless it has one."""
    if spec.model not in _OBJECTIVES:
        return spec
    key, level, median, quantile, counts = _OBJECTIVES[spec.model]
    params: dict[Any, Any] = {}
    if metric.quantile == 0.5:
        params = {key: median}
    elif metric.quantile:
        params = {key: quantile, level: metric.quantile}
    elif metric.path == "mean_poisson_deviance" and counts:
        params = {key: counts}
    if key in spec.params:
        return spec
    return spec.model_copy(update={"params": params | spec.params})
