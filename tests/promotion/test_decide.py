"""`decide` on made-up cases. No store is opened."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from ensembles.data.provenance import Provenance
from ensembles.errors import UserError
from ensembles.evaluation.candidate import Candidate
from ensembles.evaluation.engine import evaluate
from ensembles.evaluation.folds import Folds
from ensembles.evaluation.pools import Compute
from ensembles.evaluation.result import Result
from ensembles.evaluation.runner import OUT_OF_TIME, Runner
from ensembles.promotion.case import Case
from ensembles.promotion.decide import decide
from ensembles.studies.schema import GateSpec
from ensembles.tracking.contract import Contract
from ensembles.workflow.arguments import problem_from_arrays
from tests.support import numbers

X, y = numbers(600)
STUMP = DecisionTreeRegressor(max_depth=1)
MODELS = {
    "ridge": Ridge(),
    "knn": KNeighborsRegressor(),
    "stump": STUMP,
    "constant": DummyRegressor(),
    "broken": KNeighborsRegressor(999),
}
NO_TERMS = dict.fromkeys(["metric", "positive", "costs", "group", "time", "weight"])
PROBLEM = problem_from_arrays("m", X, y, False, 0.2, 5, [], **NO_TERMS)


def evaluated(estimator, folds=PROBLEM.folds):
    return evaluate({"": Candidate(estimator, PROBLEM.sample)}, folds, Runner(Compute(1)))[""]


@pytest.fixture(scope="module")
def results():
    return {name: evaluated(model) for name, model in MODELS.items()}


def champion(features=X, target=y, model=STUMP, **changes):
    """What `decide` reads of a registered model of ours."""
    fitted = type(model)(**model.get_params()).fit(features, target)
    known = {
        "estimator": fitted,
        "predictor": fitted,
        "columns": list(features),
        "provenance": Provenance.of(features, {}),
        "about": {"format": 1},
        "served": None,
        "number": 1,
        "flavor": "sklearn",
        "sklearn_version": None,
        "read": lambda name: None,
    }
    return SimpleNamespace(**known | changes)


def case(results, *names, objections=(), gate=None, retrained=STUMP, **changes):
    gate = GateSpec(**gate or {})
    given = {
        "problem": PROBLEM,
        "gate": gate,
        "challengers": {name: results[name] for name in names},
        "champion": champion(),
        "refit": results["stump"],
        "objection": lambda name: f"{name} is unwelcome" if name in objections else None,
        "retrain": lambda train, test: evaluated(retrained, Folds(train, test, [], "shuffled")),
        "contract": Contract.of(PROBLEM, gate, set()),
    }
    return Case(**given | changes)


@pytest.mark.parametrize(
    ("names", "objections", "outcome", "chosen"),
    [
        (["knn", "ridge"], [], "better", "ridge"),
        (["knn", "ridge"], ["ridge"], "better", "knn"),
        (["knn", "ridge"], ["ridge", "knn"], "blocked", "ridge"),
        (["constant", "ridge"], ["ridge"], "blocked", "ridge"),
        (["broken", "knn"], [], "better", "knn"),
        (["constant", "stump"], [], "worse", "constant"),
        (["stump"], [], "inconclusive", None),
    ],
)
def test_the_best_winner_that_nothing_objects_to_goes(results, names, objections, outcome, chosen):
    ruling = decide(case(results, *names, objections=objections))
    assert (ruling.verdict.outcome, ruling.verdict.challenger) == (outcome, chosen)
    assert ruling.verdict.passed == (outcome == "better") and ruling.refresh is None


def test_a_tie_with_oneself_is_neither_a_test_nor_a_rival(results):
    assert decide(case(results, "stump")).verdict.comparison == "none"
    alone, beside = (decide(case(results, *names)).verdict for names in (["knn"], ["knn", "stump"]))
    assert alone.p_adjusted == beside.p_adjusted


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (lambda: {"champion": champion(columns=["a", "z"])}, "'z', which the table lacks"),
        (lambda: {"champion": champion(X, y > 0, LogisticRegression())}, "not made for regression"),
        (lambda: {"champion": champion(flavor="xgboost")}, "no row is new to both"),
        (lambda: {"champion": champion(flavor="xgboost", provenance=None)}, "ensembles adopt"),
        (lambda: {"champion": champion(*numbers(5000, 1), provenance=None)}, "on 5,000 rows"),
        (lambda: {"champion": champion(X[:595], y[:595], flavor="xgboost")}, "new to both"),
        (lambda: {"as_logged": champion(provenance=None)}, "--trained-on"),
        (lambda: {"refit": Result(error="ValueError: no")}, "fails to refit (ValueError: no)"),
        (lambda: {"refit": Result(error=OUT_OF_TIME)}, "time limit"),
        (lambda: {"challengers": {"slow": Result(error=OUT_OF_TIME)}}, "Allow more time"),
        (lambda: {"inherited": Contract("profit")}, "metric 'profit', which this run cannot"),
        (lambda: {"inherited": Contract("rmse", time="day")}, "--time"),
        (lambda: {"gate": {"guardrails": {"max_size_mb": 1}}}, "its size"),
        (lambda: {"objections": ["ridge"]}, "ridge is unwelcome"),
    ],
)
def test_each_reason_for_a_block(results, changes, reason):
    verdict = decide(case(results, "ridge", **changes())).verdict
    assert verdict.outcome == "blocked" and not verdict.passed and reason in verdict.reason


@pytest.mark.parametrize("fault", [UserError("The store is down."), AttributeError("a bug")])
def test_an_error_is_no_verdict(results, fault):
    def fail(name):
        raise fault

    with pytest.raises(type(fault)):
        decide(replace(case(results, "ridge"), objection=fail))


def test_a_changed_term_shows_in_the_verdict(results):
    contract = Contract.of(PROBLEM, GateSpec(), {"metric"})
    verdict = decide(case(results, "ridge", contract=contract, inherited=Contract("mae"))).verdict
    assert verdict.passed and "metric from 'mae' to 'rmse'" in verdict.reason


@pytest.mark.parametrize(
    ("old_rows", "changes", "refreshed", "reason"),
    [
        (400, {}, True, "200 new rows"),
        (400, {"gate": {"refresh": False}}, False, "own recipe"),
        (400, {"gate": {"refresh_margin": 1e-6}}, False, "not shown to lose less"),
        (400, {"gate": {"refresh_margin": 5}}, True, "shown to lose less than 5"),
        (400, {"retrained": DummyRegressor(strategy="constant", constant=9)}, False, "worse"),
        (400, {"retrained": KNeighborsRegressor(999)}, False, "cannot be retrained"),
        (400, {"objections": ["champion"]}, False, "champion is unwelcome"),
        (580, {}, False, "waits for 50 new rows; there are 20"),
    ],
)
def test_a_refresh_passes_unless_something_objects(results, old_rows, changes, refreshed, reason):
    older = champion(X[:old_rows], y[:old_rows])
    verdict = decide(case(results, "stump", champion=older, **changes)).verdict
    assert verdict.passed == refreshed and reason in verdict.reason


def test_a_winner_comes_before_a_refresh_and_a_loser_does_not_stop_one(results):
    older = champion(X[:400], y[:400])
    assert decide(case(results, "ridge", champion=older)).refresh is None
    ruling = decide(case(results, "constant", champion=older))
    assert ruling.challenge.outcome == "worse" and ruling.verdict.comparison == "refresh"
    assert ruling.verdict.passed


def test_a_table_without_the_champions_rows_must_win(results):
    elsewhere = champion(*numbers(600, seed=1))
    verdict = decide(case(results, "stump", champion=elsewhere)).verdict
    assert not verdict.passed and "had to win" in verdict.reason
