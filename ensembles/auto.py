"""The automatic study's ensemble, as ordinary scikit-learn estimators."""

import time
import warnings
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .data.limits import check_classes, check_shape
from .errors import UserError
from .evaluation.candidate import Candidate
from .evaluation.choosing import Scoring, checked_metric
from .evaluation.engine import Deadlines, evaluate
from .evaluation.folds import NO_ROWS, Folds
from .evaluation.pools import Compute
from .evaluation.runner import Runner
from .models.base import Model
from .models.decisions import threshold_of
from .models.sample import Sample
from .studies.building import Builder
from .studies.portfolio import FITS_IN_A_RUN, SELECTION, SMALL, Effort, automatic_portfolio
from .tracking.isolation import without_autologging

# The share of a time limit for trying the learners. The rest is for fitting the chosen ones.
TRIAL_SHARE = 0.6


class AutoEnsemble(BaseEstimator):
    """What the automatic regressor and classifier share."""

    def __init__(
        self,
        scoring: Scoring = None,
        n_jobs: int | None = None,
        *,
        effort: Effort = "default",
        time_limit: float | None = None,
    ) -> None:
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.effort = effort
        self.time_limit = time_limit

    def recipe(self, sample: Sample) -> Model:
        """Return the unfitted ensemble that `fit` would train on these rows."""
        if self.effort not in get_args(Effort):
            raise UserError(f"effort is {self.effort!r}. Choose fast, default or best.")
        if self.time_limit is not None and not 0 < self.time_limit < np.inf:
            raise UserError(f"time_limit is {self.time_limit!r}. Give seconds above 0, or None.")
        positive, costs = getattr(self, "positive", None), getattr(self, "costs", None)
        metric = checked_metric(self.scoring, sample, positive, costs, "scoring")
        limit = self.time_limit and self.time_limit * FITS_IN_A_RUN
        portfolio = automatic_portfolio(sample, metric, self.effort, limit)
        # More rows settle the weights with fewer folds.
        few, many = (3, 2) if self.effort == "fast" else (5, 3)
        folds = few if len(sample) <= 2 * SMALL else many
        return Builder(portfolio, [], sample, metric, folds).models()[SELECTION]

    @without_autologging()
    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the ensemble. `fit_params` may hold `sample_weight`, `groups` and `time`."""
        classify, started = is_classifier(self), time.monotonic()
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
        deadlines = Deadlines(self.time_limit and started + TRIAL_SHARE * self.time_limit)
        runner = Runner(Compute(self.n_jobs))
        result = evaluate(candidates, everything, runner, deadlines)[SELECTION]
        for warning in runner.warnings:
            warnings.warn(warning, stacklevel=3)
        if result.error:
            raise ValueError(f"The ensemble cannot be fitted. {result.error}")
        self.ensemble_, self.weights_ = result.model, result.model.combiner_.weights_
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return np.asarray(self.ensemble_.predict(X))

    def _checked(self, X: Any) -> Any:
        """Check an array's width. A DataFrame's columns are found later by name, in any order."""
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            return X
        return validate_data(self, X, reset=False, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class AutoEnsembleRegressor(RegressorMixin, AutoEnsemble):
    """A regressor that tries several learners suited to the table, and combines the best.

    It takes a DataFrame with numbers, categories, free text, dates and gaps, or an array.

    Parameters
    ----------
    scoring : str or callable, optional
        A metric's name, a scorer, or a function of (actual, predicted). By default, RMSE.
    n_jobs : int, optional
        How many processes fit at once. By default, one for each core.
    effort : {"fast", "default", "best"}, default="default"
        How much time to spend on accuracy.
    time_limit : float, optional
        Roughly the most seconds to take. Learners that would not finish are left out, and
        `effort="best"` tries more learners to fill the time.

    Attributes
    ----------
    weights_ : dict
        The share of each learner that was chosen.
    ensemble_ : estimator
        The fitted ensemble itself.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(400, noise=0.5, random_state=0)
    >>> model = AutoEnsembleRegressor(effort="fast").fit(X[:300], y[:300])
    >>> model.score(X[300:], y[300:]) > 0.9
    True
    """


class AutoEnsembleClassifier(ClassifierMixin, AutoEnsemble):
    """A classifier that tries several learners suited to the table, and combines the best.

    It takes a DataFrame with numbers, categories, free text, dates and gaps, or an array.

    Parameters
    ----------
    scoring : str or callable, optional
        A metric's name, a scorer, or a function of (actual, predicted). By default, log loss.
    n_jobs : int, optional
        How many processes fit at once. By default, one for each core.
    positive : label, optional
        The class that recall, precision, F1 and thresholds are about.
    costs : dict, optional
        `{actual: {predicted: cost}}`. The model then predicts the label of least expected cost.
    effort : {"fast", "default", "best"}, default="default"
        How much time to spend on accuracy.
    time_limit : float, optional
        Roughly the most seconds to take. Learners that would not finish are left out, and
        `effort="best"` tries more learners to fill the time.

    Attributes
    ----------
    weights_ : dict
        The share of each learner that was chosen.
    ensemble_ : estimator
        The fitted ensemble itself.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AutoEnsembleClassifier(effort="fast").fit(X, y)
    >>> model.predict([[5.0, 3.4, 1.5, 0.2]]).tolist()
    [0]
    """

    def __init__(
        self,
        scoring: Scoring = None,
        n_jobs: int | None = None,
        positive: Any = None,
        costs: dict[Any, dict[Any, float]] | None = None,
        *,
        effort: Effort = "default",
        time_limit: float | None = None,
    ) -> None:
        super().__init__(scoring, n_jobs, effort=effort, time_limit=time_limit)
        self.positive = positive
        self.costs = costs

    @property
    def threshold_(self) -> float | None:
        """The positive class's threshold, where the metric or the costs call for one."""
        return threshold_of(self.ensemble_)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return np.asarray(self.ensemble_.predict_proba(X))
