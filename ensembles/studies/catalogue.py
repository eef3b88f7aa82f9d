"""Estimators by short name, and any other class by its dotted path."""

from contextlib import suppress
from dataclasses import dataclass, field
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from sklearn.base import is_classifier, is_regressor

from .. import models
from ..errors import UserError, suggest
from ..evaluation.jobs import describe_error, standardised
from ..models.private import check_parameter_values, lightgbm_parameter_names
from .schema import Component


@dataclass(frozen=True)
class Listing:
    """A catalogue entry: its class for each task, if any, and its default encoding and settings."""

    regressor: str | None
    classifier: str | None
    encoding: str
    defaults: dict[str, Any] = field(default_factory=dict)


def _pair(stem: str, encoding: str, **defaults: Any) -> Listing:
    return Listing(f"{stem}Regressor", f"{stem}Classifier", encoding, defaults)


_OURS, _LINEAR = models.__name__, "sklearn.linear_model"
LEARNERS = {
    "constant": _pair("sklearn.dummy.Dummy", "codes"),
    "least_squares": Listing(f"{_LINEAR}.LinearRegression", None, "standard"),
    "ridge": Listing(f"{_LINEAR}.Ridge", f"{_LINEAR}.RidgeClassifier", "standard"),
    "ridge_cv": Listing(f"{_LINEAR}.RidgeCV", f"{_LINEAR}.RidgeClassifierCV", "standard"),
    "lasso": Listing(f"{_LINEAR}.Lasso", None, "standard"),
    "lasso_cv": Listing(f"{_LINEAR}.LassoCV", None, "standard"),
    "elastic_net": Listing(f"{_LINEAR}.ElasticNet", None, "standard"),
    "logistic": Listing(None, f"{_LINEAR}.LogisticRegression", "standard", {"max_iter": 1000}),
    "lda": Listing(None, "sklearn.discriminant_analysis.LinearDiscriminantAnalysis", "standard"),
    "naive_bayes": Listing(None, "sklearn.naive_bayes.GaussianNB", "standard"),
    "knn": _pair("sklearn.neighbors.KNeighbors", "standard"),
    "svm": Listing("sklearn.svm.SVR", "sklearn.svm.SVC", "standard"),
    "mlp": _pair("sklearn.neural_network.MLP", "standard"),
    "decision_tree": _pair("sklearn.tree.DecisionTree", "codes"),
    "random_forest": _pair("sklearn.ensemble.RandomForest", "codes"),
    "extra_trees": _pair("sklearn.ensemble.ExtraTrees", "codes"),
    "adaboost": _pair("sklearn.ensemble.AdaBoost", "codes"),
    "gradient_boosting": _pair("sklearn.ensemble.GradientBoosting", "codes"),
    "hist_gradient_boosting": _pair("sklearn.ensemble.HistGradientBoosting", "codes"),
    "xgboost": _pair("xgboost.XGB", "codes"),
    "lightgbm": _pair("lightgbm.LGBM", "codes", verbose=-1, force_row_wise=True),
    "boosting": _pair(f"{_OURS}.boosting.Boosting", "codes"),
    "forest": _pair(f"{_OURS}.forest.Forest", "codes"),
    "kernel": _pair(f"{_OURS}.kernel.Kernel", "standard"),
    "net": _pair(f"{_OURS}.net.Net", "clipped"),
}
STEPS = {
    "correlation_filter": f"{_OURS}.correlation.CorrelationFilter",
    "standardize": "sklearn.preprocessing.StandardScaler",
    "min_max": "sklearn.preprocessing.MinMaxScaler",
    "quantile": "sklearn.preprocessing.QuantileTransformer",
    "polynomial": "sklearn.preprocessing.PolynomialFeatures",
    "splines": "sklearn.preprocessing.SplineTransformer",
    "pca": "sklearn.decomposition.PCA",
}


def default_encoding(model: str) -> str:
    """The encoding that a learner gets when its study names none."""
    return LEARNERS[model].encoding if model in LEARNERS else "onehot"


def make_estimator(spec: Component, classify: bool, place: str) -> Any:
    """Build the predictor that a study names. `place` locates it in error messages."""
    task = "classification" if classify else "regression"
    names = {name: e.classifier if classify else e.regressor for name, e in LEARNERS.items()}
    paths = {name: path for name, path in names.items() if path}
    if spec.model in names and spec.model not in paths:
        raise UserError(f"{place}: {spec.model} cannot do {task}. Choose from: {', '.join(paths)}.")
    params = dict(LEARNERS[spec.model].defaults) if spec.model in LEARNERS else {}
    for key, value in spec.params.items():
        nested = isinstance(value, dict) and value.keys() in ({"model"}, {"model", "params"})
        params[key] = make_estimator(Component(**value), classify, place) if nested else value
    estimator = _make(spec.model, paths, params, "predict", place)
    if not (is_classifier if classify else is_regressor)(estimator):
        kind = "ClassifierMixin" if classify else "RegressorMixin"
        raise UserError(f"{place}: {spec.model} cannot do {task}. Use a class with {kind}.")
    return estimator


def make_step(spec: Component, place: str) -> Any:
    """Build the preprocessing step that a study names."""
    return _make(spec.model, STEPS, spec.params, "transform", place)


def check_parameters(estimator: Any, params: dict[str, Any], place: str) -> None:
    """Refuse names that the estimator would ignore, as XGBoost does `class_weight`."""
    valid = _parameter_names(estimator)
    for key in params.keys() - valid:
        name = type(estimator).__name__
        raise UserError(f"{place}: {name} has no parameter {key!r}. {suggest(key, sorted(valid))}")


def _parameter_names(estimator: Any) -> set[str]:
    # CatBoost's `get_params` lists only the parameters that were given.
    declared = signature(type(estimator)).parameters.values()
    names = {
        *estimator.get_params(),
        *(one.name for one in declared if one.kind != one.VAR_KEYWORD),
    }
    from_lightgbm = type(estimator).__module__.startswith("lightgbm.")
    return names | lightgbm_parameter_names() if from_lightgbm else names


def _make(name: str, paths: dict[str, str], params: dict[str, Any], needs: str, place: str) -> Any:
    if name not in paths and not {".", ":"} & set(name):
        raise UserError(f"{place}: there is no model {name!r}. {suggest(name, paths)}")
    try:
        kind = resolve_name(paths.get(name, name))
    except (ImportError, AttributeError, ValueError, SystemExit) as error:
        cause = describe_error(error)
        raise UserError(f"{place}: cannot import {name} ({cause}). Check its path.") from None
    if not (isinstance(kind, type) and all(hasattr(kind, m) for m in ("fit", "get_params", needs))):
        raise UserError(f"{place}: {name} needs fit, {needs} and get_params. Use another class.")
    with suppress(TypeError):  # A class with required parameters is checked by being called.
        check_parameters(kind(), params, f"{place}.params")
    try:
        estimator = kind(**params)
        check_parameter_values(estimator)
        return standardised(estimator)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{place}.params: {describe_error(error)}") from None
