"""The report's terms and metrics, in plain words."""

TERMS = {
    "Champion": "The registered model that was in Production when this run began.",
    "Challenger": "A model that asks to replace it. A learner is shown for comparison only.",
    "Fold": "One split of the rows: a model trains on one part and is scored on the other.",
    "CV mean, sd": "A model's mean score over the folds, and how much the folds differ.",
    "Holdout": "Rows kept out of the folds, and scored by a model that never saw them.",
    "Gain": "How much better than the champion a model scores, in the metric's units.",
    "At least, at most": "The range of gains that chance leaves open. The lower end allows for "
    "the other challengers and for earlier attempts.",
    "Refresh": "The champion's own recipe, trained again with the new rows.",
}
_METRICS = {
    "rmse": "The typical size of an error, with large errors counting most.",
    "mse": "The mean of the squared errors.",
    "mae": "The mean size of an error.",
    "r2": "The share of the target's variance that is explained. 1 is perfect.",
    "correlation": "How closely predictions rise and fall with the target. 1 is perfect.",
    "pinball": "The mean error of a quantile, with misses on one side weighted more.",
    "log_loss": "A penalty for giving the true class a low probability. 0 is perfect.",
    "brier": "The mean squared error of the probabilities.",
    "cost": "The mean cost of a row, by the study's costs.",
    "accuracy": "The share of rows with the right label.",
    "balanced_accuracy": "The mean of the classes' recalls.",
    "precision": "Of the rows given a label, the share that have it.",
    "recall": "Of the rows that have a label, the share that are given it.",
    "f1": "A mean of precision and recall that is high only if both are.",
    "roc_auc": "ROC-AUC: the chance that a positive row ranks above a negative one.",
    "average_precision": "PR-AUC: the mean precision over all thresholds.",
}
_AVERAGES = {"weighted": "Larger classes count more.", "macro": "Every class counts alike."}


def explain(metric: str) -> str:
    """What a metric measures."""
    known = [text for name, text in _METRICS.items() if f"{metric}_".startswith(f"{name}_")]
    average = _AVERAGES.get(metric.rpartition("_")[2], "")
    return f"{known[0]} {average}".strip() if known else "The study's own choice of metric."
