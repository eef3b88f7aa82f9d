from dataclasses import replace

import numpy as np
import pytest

from ensembles.evaluation.result import Result
from ensembles.gate.verdict import Rule
from ensembles.models.prediction import Prediction
from ensembles.promotion.judging import judge_refits
from ensembles.workflow.arguments import problem_from_arrays

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(1500, 2)), RNG.normal(size=(2, 1500))
NO_TERMS = dict.fromkeys(["metric", "positive", "costs", "group", "time", "weight"])


def problem_of(y, **terms):
    problem = problem_from_arrays("m", X, y, y.dtype == bool, 0.2, None, [], **NO_TERMS | terms)
    return problem.for_a_run(dry=False)


def result(problem, output):
    folds = [Prediction.of(output[test]) for _, test in problem.folds.splits]
    return Result(folds=folds, holdout=Prediction.of(output[problem.folds.holdout]))


def test_the_holdout_counts_only_where_it_is_tested_and_both_sides_predicted_it():
    problem = problem_of(X[:, 0], metric="mae")
    spoilt = X[:, 0] + 0.5 + 5 * np.isin(np.arange(1500), problem.folds.holdout)
    ours, theirs = result(problem, spoilt), result(problem, X[:, 0] + 1)
    verdict = judge_refits(problem, Rule(), {"a": ours}, theirs)
    assert (verdict.gain, verdict.champion_score) == pytest.approx((-0.5, 1))
    untested = replace(problem, folds=replace(problem.folds, holdout_is_tested=False))
    assert untested.folds.digest == problem.folds.digest
    for verdict in (
        judge_refits(untested, Rule(), {"a": ours}, theirs),
        judge_refits(problem, Rule(), {"a": ours}, replace(theirs, holdout=None)),
    ):
        assert verdict.gain == pytest.approx(0.5)


@pytest.mark.parametrize("terms", [{}, {"group": np.arange(1500) % 7}, {"time": np.arange(1500)}])
@pytest.mark.parametrize("positives", [10, 500])
def test_a_better_ranking_wins_on_any_folds_however_rare_the_class(terms, positives):
    y = np.arange(1500) % (1500 // positives) == 1
    problem = problem_of(y, metric="roc_auc", **terms)
    chances = 1 / (1 + np.exp(-NOISE - [[6], [-3]] * y))
    ours, theirs = (result(problem, np.column_stack([1 - p, p])) for p in chances)
    assert judge_refits(problem, Rule(), {"a": ours}, theirs).outcome == "better"
