"""The metrics' names, spelt out so that a wrong one fails without waiting for scikit-learn."""

from ..errors import suggest

_REGRESSION = """
rmse mse mae r2 correlation explained_variance d2_absolute_error_score max_error
mean_squared_error root_mean_squared_error mean_absolute_error median_absolute_error
mean_absolute_percentage_error mean_squared_log_error root_mean_squared_log_error
mean_poisson_deviance mean_gamma_deviance
"""
_CLASSIFICATION = """
log_loss accuracy balanced_accuracy top_k_accuracy brier_score d2_brier_score d2_log_loss_score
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


def is_for_classes(name: str) -> bool:
    """Raises ValueError for an unknown name. scikit-learn's are valid with or without `neg_`."""
    plain = name.removeprefix("neg_")
    if plain not in _FOR_CLASSES:
        raise ValueError(f"{name!r} is not a metric. {suggest(plain, _FOR_CLASSES)}")
    return _FOR_CLASSES[plain]


def judges_labels(name: str) -> bool:
    """Whether it scores the predicted classes, and not their probabilities."""
    parts = ("log_loss", "brier", "roc_auc", "average_precision", "top_k")
    return is_for_classes(name) and not any(part in name for part in parts)
