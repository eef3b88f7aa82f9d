import time

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble as reference
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensembles.evaluation import pools
from ensembles.evaluation.engine import Deadlines, fit_again
from ensembles.evaluation.folds import NO_ROWS
from ensembles.evaluation.pools import Compute
from ensembles.evaluation.runner import OUT_OF_TIME, Runner
from ensembles.evaluation.scoring import fold_scores
from ensembles.models.combiners import Average
from ensembles.models.metrics import get_metric
from tests.support import build, evaluated, numbers, spied, spy

TREE = {"model": "decision_tree", "params": {"max_depth": 3}}
MEMBERS = ["linear", "tree", "knn"]


def learners(classify):
    return {"linear": "logistic" if classify else "ridge", "tree": TREE, "knn": "knn"}


def their_learners(classify):
    linear, tree, knn = (
        (LogisticRegression(max_iter=1000), DecisionTreeClassifier, KNeighborsClassifier())
        if classify
        else (Ridge(), DecisionTreeRegressor, KNeighborsRegressor())
    )
    return [
        ("linear", make_pipeline(StandardScaler(), linear)),
        ("tree", tree(max_depth=3, random_state=42)),
        ("knn", make_pipeline(StandardScaler(), knn)),
    ]


def every_kind(classify, members=MEMBERS):
    kinds = ["average", "weighted_average", "selection", "stacking", "blending"]
    ensembles = {
        kind: {"kind": kind, "members": members} for kind in kinds + ["hard_vote"] * classify
    }
    ensembles["passthrough"] = {"kind": "stacking", "members": members, "passthrough": True}
    return ensembles | {"bagging": {"kind": "bagging", "learner": members[0], "bags": 3}}


@pytest.mark.parametrize(
    ("classes", "kind", "weights"),
    [
        (0, "average", None),
        (0, "average", [3, 1, 2]),
        (2, "soft_vote", None),
        (3, "soft_vote", [3, 1, 2]),
        (3, "hard_vote", None),
        (4, "hard_vote", [2, 1, 1]),
    ],
)
def test_votes_equal_scikit_learns(classes, kind, weights):
    X, y = numbers(classes=classes)
    spec = {"kind": kind, "members": MEMBERS, "weights": weights}
    sample, candidates = build(X, y, learners(classes), {"vote": spec})
    folds, results = evaluated(sample, candidates)
    theirs = reference.VotingRegressor(their_learners(False), weights=weights)
    if classes:
        theirs = reference.VotingClassifier(their_learners(True), voting=kind[:4], weights=weights)
    for (train, test), ours in zip(folds.splits, results["vote"].folds, strict=True):
        theirs.fit(X.iloc[train], sample.y[train])
        np.testing.assert_allclose(ours.point, theirs.predict(X.iloc[test]))
        if kind == "soft_vote":
            np.testing.assert_allclose(ours.proba, theirs.predict_proba(X.iloc[test]), atol=1e-9)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("passthrough", [False, True])
def test_stacks_equal_scikit_learns_on_the_same_inner_folds(classes, passthrough):
    X, y = numbers(classes=classes)
    meta = {"model": "logistic" if classes else "ridge", "encoding": "onehot"}
    spec = {"kind": "stacking", "members": MEMBERS, "meta": meta, "passthrough": passthrough}
    sample, candidates = build(X, y, learners(classes), {"stack": spec})
    folds, results = evaluated(sample, candidates)
    kind = reference.StackingClassifier if classes else reference.StackingRegressor
    for number, (train, test) in enumerate(folds.splits):
        place = pd.Index(train).get_indexer
        inner = [(place(a), place(b)) for a, b in folds.inner(number, np.inf)]
        final = LogisticRegression(max_iter=1000) if classes else Ridge()
        theirs = kind(their_learners(classes), final, cv=inner, passthrough=passthrough)
        theirs.fit(X.iloc[train], y.iloc[train])
        expected = (theirs.predict_proba if classes else theirs.predict)(X.iloc[test])
        np.testing.assert_allclose(results["stack"].folds[number].output, expected, atol=1e-6)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("layout", ["plain", "groups", "time"])
def test_the_final_model_clones_and_refits_to_the_composed_predictions(classes, layout):
    X, y = numbers(classes=classes)
    extras = {} if layout == "plain" else {layout: np.arange(len(y)) // 6}
    sample, candidates = build(X, y, learners(classes), every_kind(bool(classes)), **extras)
    folds, results = evaluated(sample, candidates)
    training = {key: values[folds.train] for key, values in extras.items()}
    for result in results.values():
        refit = clone(result.model).fit(X.iloc[folds.train], y.iloc[folds.train], **training)
        for model in (result.model, refit):
            output = (model.predict_proba if classes else model.predict)(X.iloc[folds.holdout])
            np.testing.assert_allclose(output, result.holdout.output, atol=1e-9)


def test_each_learner_is_fitted_once_on_each_set_of_rows(tmp_path):
    X, y = numbers()
    ensembles = every_kind(False, ["spy", "tree"])
    del ensembles["blending"], ensembles["bagging"]
    sample, candidates = build(
        X, y, {"spy": spy(tmp_path / "log"), "twin": spy(tmp_path / "log"), "tree": TREE}, ensembles
    )
    evaluated(sample, candidates, Runner(Compute(2)), repeats=3)
    fits = [frozenset(fit["rows"]) for fit in spied(tmp_path / "log")]
    # For each repeat five outer fits and ten inner ones, and then the final fit.
    assert len(fits) == len(set(fits)) == 3 * (5 + 10) + 1


@pytest.mark.parametrize(("rows", "inner_fits"), [(300, 10), (4000, 5), (13_000, 3)])
def test_a_selection_needs_fewer_inner_fits_on_more_rows(rows, inner_fits):
    selection = {"kind": "selection", "members": ["ridge", "constant"]}
    members = {"ridge": "ridge", "constant": "constant"}
    sample, candidates = build(*numbers(rows), members, {"selection": selection})
    runner = Runner(Compute(1))
    evaluated(sample, candidates, runner, repeats=1)
    assert runner.tally.fitted == len(members) * (5 + inner_fits + 1)


@pytest.mark.parametrize("layout", ["plain", "groups", "time"])
def test_fitting_all_rows_after_an_evaluation_fits_each_chosen_member_once(tmp_path, layout):
    X, y = numbers()
    extras = {} if layout == "plain" else {layout: np.arange(len(y)) // 6}
    selection = {"kind": "selection", "members": ["spy", "constant"], "min_weight": 0.3}
    members = {"spy": spy(tmp_path / "log"), "constant": "constant"}
    sample, candidates = build(X, y, members, {"selection": selection}, **extras)
    runner = Runner(Compute(1))
    folds, _ = evaluated(sample, candidates, runner)
    before = runner.tally.fitted
    result = fit_again(candidates["selection"], folds, runner, np.arange(len(y)), NO_ROWS)
    assert runner.tally.fitted == before + 1
    assert spied(tmp_path / "log")[-1]["rows"] == X["a"].tolist()
    np.testing.assert_allclose(result.model.predict(X[:100]), result.holdout.point)


def test_a_trial_fit_learns_its_weights_without_the_rows_that_it_is_tested_on():
    X, y = numbers()
    tested = np.arange(len(y)) >= len(y) // 2
    # Ridge follows the signal in the first half, and nothing can in the far wilder second half.
    y = np.where(tested, np.random.default_rng(0).normal(0, 1000, len(y)), y)
    weighted = {"kind": "weighted_average", "members": ["ridge", "constant"]}
    sample, candidates = build(
        X, y, {"ridge": "ridge", "constant": "constant"}, {"both": weighted}, time=np.arange(len(y))
    )
    runner = Runner(Compute(1))
    folds, _ = evaluated(sample, candidates, runner)
    before = runner.tally.fitted
    trial = fit_again(candidates["both"], folds, runner, *np.split(np.arange(len(y)), 2))
    assert runner.tally.fitted == before + 2
    assert trial.model.combiner_.weights_["ridge"] > 0.55
    np.testing.assert_allclose(trial.model.predict(X[tested]), trial.holdout.point)


@pytest.mark.parametrize("layout", ["groups", "time"])
def test_a_combiner_learns_only_from_its_folds_training_rows(layout):
    X, y = numbers()
    marks = np.arange(len(y)) // 5
    sample, candidates = build(X, y, learners(False), **{layout: marks})
    folds, _ = evaluated(sample, candidates)
    checked = 0
    for number, (outer, _) in enumerate(folds.splits):
        for train, test in folds.inner(number, np.inf) + folds.inner(number, 0):
            assert {*train, *test} <= set(outer) and not set(marks[train]) & set(marks[test])
            assert layout == "groups" or marks[train].max() < marks[test].min()
            checked += 1
    assert checked >= 20


def test_sample_weights_reach_members_bags_and_the_meta_learner(tmp_path):
    X, y = numbers()
    X["a"] = weights = np.arange(1.0, 301)
    ensembles = every_kind(False, ["spy", "knn"])
    ensembles["stacking"]["meta"] = spy(tmp_path / "meta")
    sample, candidates = build(
        X, y, {"spy": spy(tmp_path / "log"), "knn": "knn"}, ensembles, sample_weight=weights
    )
    _, results = evaluated(sample, candidates)
    assert not any(result.error for result in results.values())
    assert {fit["rows"] == fit["weights"] for fit in spied(tmp_path / "log")} == {True}
    assert {len(fit["weights"]) == len(fit["rows"]) for fit in spied(tmp_path / "meta")} == {True}


def test_no_model_beats_chance_on_shuffled_labels():
    X, y = numbers(500, classes=2)
    y = pd.Series(np.random.default_rng(0).permutation(y))
    memorisers = {
        "linear": {"model": "decision_tree", "bootstrap": 1},
        "tree": "decision_tree",
        "knn": "knn",
    }
    sample, candidates = build(X, y, memorisers, every_kind(True))
    folds, results = evaluated(sample, candidates)
    for result in results.values():
        scores = fold_scores(get_metric("accuracy"), sample, folds, result)
        # Three standard errors above a half, on 400 rows.
        assert np.mean(scores) < 0.575


def test_classes_of_one_two_and_three_rows_keep_their_columns():
    X, y = numbers(classes=2)
    y[:6] = ["a single", "b pair", "b pair", "z trio", "z trio", "z trio"]
    boosted = {"model": "xgboost", "params": {"n_estimators": 10}}
    sample, candidates = build(
        X, y, {"linear": "lda", "tree": boosted, "knn": "knn"}, every_kind(True)
    )
    folds, results = evaluated(sample, candidates)
    for result in results.values():
        assert result.error is None
        for prediction in result.folds:
            assert prediction.proba.shape[1] == 5
            np.testing.assert_allclose(prediction.proba.sum(axis=1), 1)
        assert np.mean(fold_scores(get_metric("accuracy"), sample, folds, result)) > 0.7


def test_a_failed_learner_fails_its_ensembles_and_nothing_else():
    X, y = numbers()
    broken = {"model": "knn", "params": {"n_neighbors": 1000}}
    _, results = evaluated(*build(X, y, {"ridge": "ridge", "broken": broken}))
    assert results["ridge"].error is None
    assert "n_neighbors" in results["all"].error and not results["all"].folds


def test_a_selection_goes_on_without_a_failed_member_unless_it_must_be_whole():
    members = {"ridge": "ridge", "broken": {"model": "knn", "params": {"n_neighbors": 1000}}}
    built = build(*numbers(), members, {"one": {"kind": "selection", "members": [*members]}})
    assert list(evaluated(*built)[1]["one"].model.members) == ["ridge"]
    assert evaluated(*built, deadlines=Deadlines(drop_members=False))[1]["one"].error


def test_an_error_that_is_no_learners_own_is_raised(monkeypatch):
    def broken(*_):
        raise ValueError("a fault in the combiner")

    monkeypatch.setattr(Average, "combine", broken)
    with pytest.raises(ValueError, match="a fault in the combiner"):
        evaluated(*build(*numbers(), {"ridge": "ridge"}))


def test_a_deadline_stops_slow_learners_and_a_selection_goes_on_without_them(tmp_path):
    X, y = numbers()
    ensembles = {
        kind: {"kind": kind, "members": ["ridge", "slow"]} for kind in ("selection", "average")
    }
    sample, candidates = build(
        X, y, {"ridge": "ridge", "slow": spy(tmp_path / "log", pause=600)}, ensembles
    )
    _, results = evaluated(sample, candidates, deadlines=Deadlines(time.monotonic() + 3, None))
    assert results["slow"].error == results["average"].error == OUT_OF_TIME
    assert list(results["selection"].model.members) == ["ridge"]
    whole = Deadlines(time.monotonic() + 1, None, drop_members=False)
    assert evaluated(sample, candidates, deadlines=whole)[1]["selection"].error == OUT_OF_TIME


def test_spawned_workers_give_what_this_process_gives(monkeypatch):
    sample, candidates = build(*numbers(), learners(False), every_kind(False))
    _, here = evaluated(sample, candidates)
    monkeypatch.setattr(pools, "CAN_FORK", False)
    _, there = evaluated(sample, candidates, Runner(Compute(2)))
    for name, result in here.items():
        np.testing.assert_allclose(there[name].holdout.point, result.holdout.point)


def test_workers_start_where_the_streams_are_not_files(capsys, monkeypatch):
    # As outside pytest, where the pool switches the fault handler on by itself.
    monkeypatch.setattr("faulthandler.is_enabled", lambda: False)
    _, results = evaluated(*build(*numbers(), {"ridge": "ridge"}), Runner(Compute(2)))
    assert len(results["ridge"].folds) == 5
