"""`compare`: the gate for any scikit-learn estimators, with nothing logged."""

from collections.abc import Mapping
from typing import Any

from ..evaluation.choosing import Scoring
from ..evaluation.engine import evaluate
from ..evaluation.pools import Compute
from ..evaluation.runner import Runner
from ..gate.verdict import Verdict
from ..promotion.case import rule_of
from ..promotion.fairness import recipe_of, why_no_refit
from ..promotion.judging import judge_refits
from ..studies.files import validated
from ..studies.schema import CHAMPION, GateSpec
from ..tracking.connection import connected
from ..tracking.isolation import without_autologging
from ..tracking.loading import LoggedModel, pull
from . import arguments


def _fetched(uri: str) -> LoggedModel:
    with connected() as client:
        return pull(client, uri)


@without_autologging()
def compare(
    challenger: Any,
    champion: Any,
    X: Any,
    y: Any,
    *,
    scoring: Scoring = None,
    positive: Any = None,
    costs: Mapping[Any, Mapping[Any, float]] | None = None,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    alpha: float = 0.05,
    margin: float = 0.0,
    equivalence: float | None = None,
    n_jobs: int | None = None,
) -> Verdict:
    """Refit both sides on the same folds, and test whether a challenger is really better.

    Parameters
    ----------
    challenger : estimator or dict of str to estimator
        Copies are fitted, with unset seeds at 42 and one thread each.
    champion : estimator or str
        The model to beat, or its address in MLflow, such as ``"models:/churn@champion"``.
    X, y : array-like
        The rows and their target.
    scoring : str or callable, optional
        A metric's name, a scorer, or a function of (actual, predicted) where higher is better.
        By default RMSE or log loss; accuracy where the champion or
        every challenger has no probabilities.
    positive : label, optional
        The class that recall, precision and F1 are about. By default 1, true or yes, or else the
        rarer class.
    costs : dict, optional
        ``{actual: {predicted: cost}}``. The test is then on the mean cost of a row.
    cv : int, splitter or list of splits, optional
        As in scikit-learn. Splits that cut a group or train on the future are refused.
    groups, sample_weight : array-like, optional
        As in scikit-learn. Without groups, times or a splitter, many exact copies of rows stay on
        one side of each fold.
    time : array-like, optional
        A sortable value for each row. Models then train on the past only.
    alpha : float, default=0.05
        The level of the test.
    margin : float, default=0.0
        The least gain that counts as a win, in the metric's units.
    equivalence : float, optional
        A gain shown to lie within this much of zero gives the outcome ``equivalent``.
    n_jobs : int, optional
        Processes to fit in. By default one for each core.

    Returns
    -------
    Verdict
        On the best challenger, with every challenger's figures in ``tests``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> compare(Ridge(0.1), DecisionTreeRegressor(), X, y, n_jobs=1).outcome
    'better'
    """
    challengers = arguments.named_estimators(challenger)
    settings = {"alpha": alpha, "margin": margin, "equivalence": equivalence}
    rule = rule_of(validated(GateSpec, settings, "compare"))
    logged = _fetched(champion) if isinstance(champion, str) else None
    if logged and (why := why_no_refit(logged)):
        return Verdict.blocked(f"Nothing was tested, as {champion} {why}.")
    champion = logged.estimator if logged else champion
    models = {**challengers, CHAMPION: champion}
    problem = arguments.problem_from_arrays(
        "",
        X,
        y,
        arguments.are_classifiers(models),
        0,
        cv,
        [],
        metric=scoring if scoring or costs else arguments.default_scoring(challengers, champion),
        positive=positive,
        costs=costs,
        group=groups,
        time=time,
        weight=sample_weight,
    )
    if refusal := arguments.refuse_unrefittable(models):
        return refusal
    candidates, runner = arguments.as_candidates(models, problem), Runner(Compute(n_jobs))
    if logged:
        candidates[CHAMPION] = recipe_of(problem, logged)
    results = evaluate(candidates, problem.folds, runner, final=False)
    arguments.pass_on_warnings(runner)
    refit = results.pop(CHAMPION)
    return judge_refits(problem, rule, results, refit)
