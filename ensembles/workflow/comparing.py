"""`compare`: the gate for any scikit-learn estimators, with no MLflow."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import is_classifier

from ..auto import AutoEnsemble
from ..errors import UserError
from ..evaluation.engine import Candidate, evaluate
from ..evaluation.jobs import standardised
from ..evaluation.pools import Compute
from ..evaluation.runner import Runner
from ..evaluation.scoring import Scoring
from ..gate.verdict import Verdict
from ..studies.files import validated
from ..studies.schema import CHAMPION, GateSpec
from .fidelity import why_not_refittable
from .judging import judge_refits, with_usable_metric
from .problem import Problem, problem_from_arrays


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

    `challenger` is an estimator, or a dict of them by name. `scoring`, `cv`, `groups` and
    `sample_weight` are scikit-learn's; `time` orders the rows so that models train on the past.
    """
    challengers = named_estimators(challenger)
    models = {**challengers, CHAMPION: champion}
    first = one_task(models)
    rule = {"alpha": alpha, "margin": margin, "equivalence": equivalence}
    problem = problem_from_arrays(
        first,
        X,
        y,
        name="",
        holdout=0,
        gate=validated(GateSpec, rule, "compare"),
        scoring=scoring,
        cv=cv,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
    )
    if verdict := refuse_unrefittable(models):
        return verdict
    candidates = as_candidates(models, problem)
    results = evaluate(candidates, problem.folds, Runner(Compute(n_jobs)), final=False)
    problem = with_usable_metric(problem, [r.folds[0] for r in results.values() if r.folds])
    return judge_refits(problem, {name: results[name] for name in challengers}, results[CHAMPION])


def named_estimators(given: Any) -> dict[str, Any]:
    named = given if isinstance(given, Mapping) else {"challenger": given}
    if not named or CHAMPION in named:
        raise UserError(f"Give at least one challenger, under any name but {CHAMPION!r}.")
    return {str(name): estimator for name, estimator in named.items()}


def one_task(models: dict[str, Any]) -> Any:
    """Any one of the models, after checking that they are all estimators of one kind."""
    for name, model in models.items():
        if isinstance(model, type) or not hasattr(model, "__sklearn_tags__"):
            raise UserError(f"{name} is {model!r:.60}. Pass a scikit-learn estimator.")
    if len({is_classifier(model) for model in models.values()}) > 1:
        raise UserError("Classifiers and regressors cannot be compared. Pass models of one kind.")
    return next(iter(models.values()))


def refuse_unrefittable(models: dict[str, Any]) -> Verdict | None:
    for name, model in models.items():
        if why := why_not_refittable(model):
            return Verdict.blocked(
                f"Nothing was tested, as {name} {why}; log the fitted model and compare it on "
                "unseen rows with `ensembles challenge --model URI --trained-on TABLE`."
            )
    return None


def as_candidates(models: dict[str, Any], problem: Problem) -> dict[str, Candidate]:
    training = problem.sample.take(problem.folds.train)
    return {
        name: Candidate(
            model.recipe(training) if isinstance(model, AutoEnsemble) else standardised(model),
            problem.sample,
        )
        for name, model in models.items()
    }
