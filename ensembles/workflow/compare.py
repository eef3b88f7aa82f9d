"""`compare`: the gate for any scikit-learn estimators, with nothing logged."""

from typing import Any

from ..evaluation.choosing import Scoring
from ..evaluation.engine import evaluate
from ..evaluation.pools import Compute
from ..evaluation.runner import Runner
from ..gate.verdict import Verdict
from ..promotion.case import rule_of
from ..promotion.judging import judge_refits
from ..studies.files import validated
from ..studies.schema import CHAMPION, GateSpec
from . import arguments


def compare(
    challenger: Any,
    champion: Any,
    X: Any,
    y: Any,
    *,
    scoring: Scoring = None,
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
    champion : estimator
        The model to beat.
    X, y : array-like
        The rows and their target.
    scoring : str or callable, optional
        A metric's name or a scorer. By default RMSE or log loss; accuracy where the champion or
        every challenger has no probabilities.
    cv : int, splitter or list of splits, optional
        As in scikit-learn. Splits that cut a group or train on the future are refused.
    groups, sample_weight : array-like, optional
        As in scikit-learn.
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
    models = {**challengers, CHAMPION: champion}
    settings = {"alpha": alpha, "margin": margin, "equivalence": equivalence}
    rule = rule_of(validated(GateSpec, settings, "compare"))
    problem = arguments.problem_from_arrays(
        "",
        X,
        y,
        arguments.are_classifiers(models),
        holdout=0,
        scoring=scoring or arguments.default_scoring(challengers, champion),
        cv=cv,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
    )
    if refusal := arguments.refuse_unrefittable(models):
        return refusal
    candidates, runner = arguments.as_candidates(models, problem), Runner(Compute(n_jobs))
    results = evaluate(candidates, problem.folds, runner, final=False)
    refit = results.pop(CHAMPION)
    return judge_refits(problem, rule, results, refit)
