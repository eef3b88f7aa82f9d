"""The metrics' names, spelt out so that a wrong one fails without waiting for scikit-learn."""

import re
from typing import Literal

from ..errors import suggest

_REGRESSION = """
rmse mse mae pinball r2 correlation explained_variance d2_absolute_error_score max_error
mean_squared_error root_mean_squared_error mean_absolute_error median_absolute_error
mean_absolute_percentage_error mean_squared_log_error root_mean_squared_log_error
mean_poisson_deviance mean_gamma_deviance
"""
_CLASSIFICATION = """
cost log_loss accuracy balanced_accuracy top_k_accuracy brier_score d2_brier_score d2_log_loss_score
matthews_corrcoef average_precision positive_likelihood_ratio negative_likelihood_ratio
roc_auc roc_auc_ovo roc_auc_ovr roc_auc_ovo_weighted roc_auc_ovr_weighted
f1 f1_weighted f1_macro f1_micro f1_samples
precision precision_weighted precision_macro precision_micro precision_samples
recall recall_weighted recall_macro recall_micro recall_samples
jaccard jaccard_weighted jaccard_macro jaccard_micro jaccard_samples
adjusted_mutual_info_score adjusted_rand_score completeness_score fowlkes_mallows_score
homogeneity_score mutual_info_score normalized_mutual_info_score rand_score v_measure_score
"""
_FOR_CLASSES = dict.fromkeys(_REGRESSION.split(), False) | dict.fromkeys(
    _CLASSIFICATION.split(), True
)


def is_function_path(name: str) -> bool:
    """Whether the name has the form `module.function`."""
    parts = re.split("[.:]", name)
    return len(parts) > 1 and all(part.isidentifier() for part in parts)


def needs_of(name: str) -> Literal["values", "labels", "ranking", "probabilities"]:
    """What a model must give for the named metric. Raises ValueError for an unknown name.

    scikit-learn's names are valid with or without `neg_`.
    """
    plain = name.removeprefix("neg_")
    if re.fullmatch(r"pinball_0\.\d*[1-9]\d*", plain):
        return "values"
    if plain not in _FOR_CLASSES:
        hint = suggest(plain, _FOR_CLASSES)
        if "pinball" in plain or "quantile" in plain:
            hint = "For the pinball loss, give a quantile between 0 and 1, as in pinball_0.9."
        raise ValueError(f"{name!r} is not a metric. {hint}")
    if not _FOR_CLASSES[plain]:
        return "values"
    if plain in ("roc_auc", "average_precision", "top_k_accuracy"):
        return "ranking"
    return "probabilities" if re.search("log_loss|brier|roc_auc", plain) else "labels"
