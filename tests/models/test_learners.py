import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score

from ensembles.models.combiners import HardVote, ScoreWeighted, Selection
from ensembles.models.sample import Sample
from ensembles.studies.catalogue import LEARNERS
from tests.support import build, mixed, numbers, spied, spy

SMALL = {
    "random_forest": {"n_estimators": 10},
    "extra_trees": {"n_estimators": 10},
    "mlp": {"solver": "lbfgs", "max_iter": 20},
}


def model_of(X, y, learner, ensemble=None):
    _, candidates = build(X, y, {"one": learner}, ensemble and {"many": ensemble})
    return candidates["many" if ensemble else "one"].estimator


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in LEARNERS if name != "constant"])
def test_every_catalogue_learner_learns_from_a_mixed_table(name):
    frame = mixed(400)
    X, labels = frame.drop(columns="label"), frame["label"]
    spec = {
        "model": name,
        "params": SMALL.get(name, {"alpha": 0.01} if name in ("lasso", "elastic_net") else {}),
    }
    targets = [labels] * bool(LEARNERS[name].classifier)
    targets += [labels.map({"01": 0.0, "=2+2": 1.0, "None": 2.0})] * bool(LEARNERS[name].regressor)
    for y in targets:
        model = model_of(X, y, spec).fit(X[:300], y[:300])
        assert model.score(X[300:], y[300:]) > (0.2 if y.dtype.kind == "f" else 0.5)


def test_takes_columns_in_any_order_new_categories_and_other_dtypes():
    frame = mixed()
    X, y = frame.drop(columns="label"), frame["label"]
    model = model_of(X, y, "logistic").fit(X, y)
    altered = X.iloc[:, ::-1].astype(
        {"цвет": "category", "count[n]": float, "when": str, "zip": int}
    )
    np.testing.assert_array_equal(model.predict_proba(altered), model.predict_proba(X))
    assert set(model.predict(X.assign(цвет="mauve"))) == {"01", "=2+2", "None"}
    with pytest.raises(ValueError, match="missing: zip"):
        model.predict(X.drop(columns="zip"))
    with pytest.raises(ValueError, match=r"'count\[n\]' holds 'many'"):
        model.predict(X.assign(**{"count[n]": "many"}))


def test_a_column_with_hundreds_of_categories_is_learnt_and_does_not_leak():
    random = np.random.default_rng(0)
    shop, noise = random.integers(0, 200, 3000), random.integers(0, 1500, 3000)
    X = pd.DataFrame({"shop": shop.astype(str), "noise": noise.astype(str)})
    y = pd.Series(random.normal(size=200)[shop] + random.normal(0, 0.5, 3000))
    model = model_of(X, y, "ridge").fit(X[:2400], y[:2400])
    assert model.score(X[2400:], y[2400:]) > 0.7


def test_a_bootstrap_repeats_rows_and_adds_noise_to_features_only(tmp_path):
    X, y = numbers()
    model_of(X, y, {**spy(tmp_path / "log"), "bootstrap": 1, "noise": 1e-6}).fit(X, y)
    seen = np.array(spied(tmp_path / "log")[0]["rows"])
    gaps = np.abs(seen[:, None] - X["a"].to_numpy())
    assert len(seen) == 300 and 0 < gaps.min(axis=1).max() < 1e-5
    assert 170 < len(set(gaps.argmin(axis=1))) < 210


@pytest.mark.parametrize(
    ("settings", "rows", "distinct_columns", "left_out"),
    [
        ({}, 300, 5, True),
        ({"rows": 0.5, "replace_rows": False}, 150, 5, True),
        ({"columns": 0.6, "replace_rows": False}, 300, 3, False),
        ({"rows": 0.5, "columns": 0.6}, 150, 3, True),
    ],
)
def test_bags_draw_what_they_are_told(tmp_path, settings, rows, distinct_columns, left_out):
    X, y = numbers()
    model = model_of(X, y, spy(tmp_path / "log"), {"kind": "bagging", "learner": "one", **settings})
    model.fit(X, y)
    assert [len(fit["rows"]) for fit in spied(tmp_path / "log")] == [rows] * 10
    assert {len(set(places)) for _, places in model.members_} == {distinct_columns}
    assert bool(len(model.out_of_bag(Sample.of(X, y, False))[0])) == left_out


def test_out_of_bag_rows_were_really_left_out():
    X, y = numbers()
    noise = pd.Series(np.random.default_rng(1).normal(size=len(y)))
    model = model_of(X, noise, "decision_tree", {"kind": "bagging", "learner": "one"}).fit(X, noise)
    rows, output = model.out_of_bag(Sample.of(X, noise, False))
    assert model.score(X, noise) > 0.6 and r2_score(noise[rows], output) < 0


def test_a_search_finds_the_better_setting_and_clones():
    X, y = numbers()
    model = model_of(X, y, {"model": "ridge", "search": {"grid": {"alpha": [1e5, 1.0, 1e4]}}})
    assert clone(model).fit(X, y).best_params_ == {"alpha": 1.0}


def test_class_weights_go_by_the_users_labels():
    X, y = numbers(classes=2)
    model = model_of(X, y, {"model": "logistic", "params": {"class_weight": {"mid": 1000}}})
    assert (model.fit(X, y).predict(X) == "mid").mean() > 0.75


def test_combiners_on_sums_worked_out_on_paper():
    sample = Sample.of(np.zeros((2, 1)), [0.0, 2.0], False)
    high, low, far = np.array([1.0, 3.0]), np.array([-3.0, -1.0]), np.array([9.0, 9.0])
    outputs = {"high": high, "low": low, "far": far}
    assert Selection("rmse").fit(outputs, sample).weights_ == {"high": 0.75, "low": 0.25}
    assert Selection("rmse", min_weight=0.3).fit(outputs, sample).weights_ == {"high": 1.0}
    assert ScoreWeighted("mae").fit({"high": high, "low": low}, sample).weights_ == pytest.approx(
        {"high": 0.75, "low": 0.25}
    )
    votes = {"a": np.array([[0.6, 0.4]]), "b": np.array([[0.0, 1.0]]), "c": np.array([[0.1, 0.9]])}
    assert HardVote([3, 1, 1]).fit(votes, sample).combine(votes, None).tolist() == [[0.6, 0.4]]
