"""The automatic study's ensemble, as ordinary scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .data.limits import check_classes, check_shape
from .evaluation.candidate import Candidate
from .evaluation.choosing import Scoring, checked_metric
from .evaluation.engine import evaluate
from .evaluation.folds import NO_ROWS, Folds
from .evaluation.pools import Compute
from .evaluation.runner import Runner
from .models.base import Model
from .models.decisions import threshold_of
from .models.sample import Sample
from .studies.building import Builder
from .studies.portfolio import SELECTION, SMALL, automatic_portfolio


class AutoEnsemble(BaseEstimator):
    """Fits a portfolio that suits the table's size, and weighs it by greedy selection.

    Takes a DataFrame with numbers, text, dates and gaps, or an array of numbers. `scoring` is a
    metric's name or a scorer, by default RMSE or log loss. `n_jobs` is by default every core.
    After `fit`, `weights_` gives each member's share and `ensemble_` is the model itself.
    """

    def __init__(self, scoring: Scoring = None, n_jobs: int | None = None) -> None:
        self.scoring = scoring
        self.n_jobs = n_jobs

    def recipe(self, sample: Sample) -> Model:
        """The unfitted ensemble that `fit` would train on these rows."""
        positive, costs = getattr(self, "positive", None), getattr(self, "costs", None)
        metric = checked_metric(self.scoring, sample, positive, costs, "scoring")
        portfolio, folds = automatic_portfolio(sample, metric), 5 if len(sample) <= SMALL else 3
        return Builder(portfolio, [], sample, metric, folds).models()[SELECTION]

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Like scikit-learn's own ensembles, takes `sample_weight`; also `groups` and `time`."""
        classify = is_classifier(self)
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, y, skip_check_array=True)
        else:
            X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", y_numeric=not classify)
        check_shape("X", *X.shape)
        sample = Sample.of(X, y, classify, **fit_params)
        if sample.classes is not None:
            check_classification_targets(sample.labels())
            check_classes("y", sample.classes)
            self.classes_ = sample.classes
        candidates = {SELECTION: Candidate(self.recipe(sample), sample)}
        everything = Folds(np.arange(len(sample)), NO_ROWS, [], "shuffled")
        result = evaluate(candidates, everything, Runner(Compute(self.n_jobs)))[SELECTION]
        if result.error:
            raise ValueError(f"The ensemble cannot be fitted. {result.error}")
        self.ensemble_, self.weights_ = result.model, result.model.combiner_.weights_
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return np.asarray(self.ensemble_.predict(X))

    def _checked(self, X: Any) -> Any:
        """A DataFrame's columns are found by name, in any order."""
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            return X
        return validate_data(self, X, reset=False, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class AutoEnsembleRegressor(RegressorMixin, AutoEnsemble):
    __doc__ = AutoEnsemble.__doc__


class AutoEnsembleClassifier(ClassifierMixin, AutoEnsemble):
    __doc__ = AutoEnsemble.__doc__

    def __init__(
        self,
        scoring: Scoring = None,
        n_jobs: int | None = None,
        positive: Any = None,
        costs: dict[Any, dict[Any, float]] | None = None,
    ) -> None:
        super().__init__(scoring, n_jobs)
        self.positive = positive
        self.costs = costs

    @property
    def threshold_(self) -> float | None:
        """The positive class's threshold, where the metric or the costs call for one."""
        return threshold_of(self.ensemble_)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return np.asarray(self.ensemble_.predict_proba(X))
