"""Fitting anybody's estimator with weights, groups and a validation split, however it is nested."""

import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFECV
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from .early_stopping import stops_early, with_validation
from .sample import Sample
from .splits import Layout

WEIGHTS, GROUPS = "sample_weight", "groups"
# Where meta-estimators keep the estimators that they fit.
_MEMBER_ATTRIBUTES = ("estimator", "regressor", "estimators", "final_estimator")
# These refuse weights unless metadata routing is on.
_ROUTING_ONLY = (
    FixedThresholdClassifier,
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
    RFECV,
    TunedThresholdClassifierCV,
)


class WeightsIgnoredWarning(UserWarning):
    """The rows have weights, and an estimator cannot take them."""


def fitted_clone(estimator: Any, sample: Sample) -> Any:
    """Fit a clone on a sample's columns and labels as the user gave them."""
    model, layout = clone(estimator), sample.layout
    extras = {WEIGHTS: sample.weights, GROUPS: layout.groups, "time": layout.time}
    fit_estimator(model, sample.table.raw(), sample.labels(), layout, **extras)
    return model


def fit_estimator(estimator: Any, X: Any, y: Any, layout: Layout, /, **offered: Any) -> None:
    """Fit an estimator in place, giving each part of it the offered arguments that it takes.

    Metadata requests that the user has set are followed, whether or not routing is switched on.
    """
    offered = {name: value for name, value in offered.items() if value is not None}
    requested = _requested(estimator, offered)
    fitting = _Fitting(layout)
    try:
        for booster in filter(stops_early, parts(estimator)):
            fitting.intercept(booster)
        if requested:
            with config_context(enable_metadata_routing=True):
                estimator.fit(X, y, **requested)
        else:
            fitting.fit(estimator, X, y, offered)
    finally:
        fitting.release()


def parts(thing: Any) -> Iterator[Any]:
    """Yield an estimator and every estimator among its parameters, at any depth."""
    for estimator in _estimators_in(thing):
        yield estimator
        yield from parts(estimator.get_params(deep=False))


def _estimators_in(thing: Any) -> Iterator[Any]:
    if isinstance(thing, dict | list | tuple):
        for item in thing.values() if isinstance(thing, dict) else thing:
            yield from _estimators_in(item)
    elif hasattr(thing, "get_params") and not isinstance(thing, type):
        yield thing


class _Fitting:
    """One fit of a nested estimator.

    A meta-estimator clones and fits its members itself, and gives them all the same arguments. To
    give each member its own, its `fit` is intercepted until the whole is fitted. Unlike a wrapper,
    this leaves the user's own classes and parameters in the fitted model.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._intercepted: list[weakref.ref[Any]] = []

    def fit(self, part: Any, X: Any, y: Any, offered: dict[str, Any]) -> Any:
        arguments = self._arguments(part, offered)
        if stops_early(part):
            X, y, arguments = with_validation(part, X, y, self._layout, arguments)
        if arguments and isinstance(part, _ROUTING_ONLY):
            with config_context(enable_metadata_routing=True), _weighted_scoring(part):
                return type(part).fit(part, X, y, **arguments)
        with config_context(enable_metadata_routing=False):
            return type(part).fit(part, X, y, **arguments)

    def intercept(self, part: Any) -> Any:
        """Send the fits of this estimator and of its clones through `self.fit`."""

        def fit(X: Any, y: Any, sample_weight: Any = None, **offered: Any) -> Any:
            weights = {} if sample_weight is None else {WEIGHTS: sample_weight}
            return self.fit(part, X, y, offered | weights)

        def cloned() -> Any:
            own = getattr(type(part), "__sklearn_clone__", BaseEstimator.__sklearn_clone__)
            return self.intercept(own(part))

        def get_metadata_routing() -> MetadataRequest:
            request = MetadataRequest(owner=type(part).__name__)
            request.fit.add_request(param=WEIGHTS, alias=True)
            return request

        part.fit, part.__sklearn_clone__ = fit, cloned
        part.get_metadata_routing = get_metadata_routing
        self._intercepted.append(weakref.ref(part))
        return part

    def release(self) -> None:
        for reference in self._intercepted:
            if (part := reference()) is not None:
                for name in ("fit", "__sklearn_clone__", "get_metadata_routing"):
                    vars(part).pop(name, None)

    def _arguments(self, part: Any, offered: dict[str, Any]) -> dict[str, Any]:
        """Pick the offered arguments that a part's `fit` takes, and ready its members for them."""
        if offered and isinstance(part, Pipeline):
            step, last = part.steps[-1]
            self.intercept(last)
            return {f"{step}__{name}": value for name, value in offered.items()}
        taken = {name: one for name, one in offered.items() if has_fit_parameter(type(part), name)}
        if GROUPS in offered and (_is_search(part) or _routes_groups(part)):
            taken[GROUPS] = offered[GROUPS]
        if WEIGHTS not in offered:
            return taken
        if _hands_weights_on(part):
            for member in _estimators_in(
                [getattr(part, name, None) for name in _MEMBER_ATTRIBUTES]
            ):
                self.intercept(member)
            taken[WEIGHTS] = offered[WEIGHTS]
        elif WEIGHTS not in taken:
            message = (
                f"{type(part).__name__} takes no sample weights, so it is fitted without them."
            )
            warnings.warn(message, WeightsIgnoredWarning, stacklevel=1)
        elif _declines_weights(part):
            del taken[WEIGHTS]
        return taken


def _requested(estimator: Any, offered: dict[str, Any]) -> dict[str, Any]:
    """The arguments to route by the user's own requests, or none if those do not settle it."""
    if WEIGHTS not in offered and (GROUPS not in offered or any(map(_is_search, parts(estimator)))):
        return {}
    try:
        # RidgeCV recurses for ever if it is asked while routing is off.
        with config_context(enable_metadata_routing=True):
            names = get_routing_for_object(estimator).consumes("fit", offered)
            requested = {name: offered[name] for name in names}
            process_routing(estimator, "fit", **requested)
    except (UnsetMetadataPassedError, NotImplementedError, AttributeError):
        # Some part has not said what it wants, or knows nothing of routing.
        return {}
    return {} if WEIGHTS in offered.keys() - names else requested


def _hands_weights_on(part: Any) -> bool:
    if has_fit_parameter(type(part), WEIGHTS):
        # Bagging and boosting draw rows instead for a member that takes no weights.
        return isinstance(part, CalibratedClassifierCV)
    open_ended = any(has_fit_parameter(type(part), n) for n in ("params", "fit_params", "kwargs"))
    return open_ended and any(hasattr(part, name) for name in _MEMBER_ATTRIBUTES)


def _declines_weights(part: Any) -> bool:
    """Whether the user has called `set_fit_request(sample_weight=False)` on a plain estimator."""
    plain = getattr(type(part), "get_metadata_routing", None) is BaseEstimator.get_metadata_routing
    return plain and BaseEstimator.get_metadata_routing(part).fit.requests.get(WEIGHTS) is False


def _is_search(part: Any) -> bool:
    return hasattr(part, "cv") and hasattr(part, "error_score")


def _routes_groups(part: Any) -> bool:
    splitter = get_routing_for_object(getattr(part, "cv", None))
    return isinstance(part, _ROUTING_ONLY) and bool(splitter.consumes("split", [GROUPS]))


@contextmanager
def _weighted_scoring(part: Any) -> Iterator[None]:
    """Have a tuner's scorer request the weights, since routing fails unless it says."""
    given = getattr(part, "scoring", None)
    scorer = deepcopy(get_scorer(given or ("accuracy" if is_classifier(part) else "r2")))
    if not (hasattr(part, "scoring") and hasattr(scorer, "set_score_request")):
        yield
        return
    part.scoring = scorer.set_score_request(sample_weight=True)
    try:
        yield
    finally:
        part.scoring = given
