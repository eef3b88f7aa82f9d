import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from ensembles.models.forest import ForestRegressor
from ensembles.models.learner import Learner
from ensembles.models.levels import Effects, TargetMeans
from ensembles.models.net import NetRegressor
from ensembles.models.sample import Sample

random = np.random.default_rng(0)
SHOP, YEAR = random.integers(0, 100, 2500), random.normal(size=2500)
X = pd.DataFrame({"shop": [f"s{n}" for n in SHOP], "year": YEAR})
# Each shop has its own trend, which its mean does not show.
SALES = random.normal(size=100)[SHOP] * YEAR + random.normal(size=100)[SHOP]


def score(learner, X, y):
    return learner.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])


@pytest.mark.parametrize(
    ("estimator", "usual", "own"),
    [(ForestRegressor(30), "codes", "effects"), (NetRegressor(decay=0.3), "clipped", "embedded")],
)
def test_each_level_of_a_crowded_column_can_be_told_apart(estimator, usual, own):
    better = Learner(estimator, encoding=own)
    assert score(better, X, SALES) > max(0.85, score(Learner(estimator, encoding=usual), X, SALES))
    strangers = better.predict(pd.DataFrame({"shop": ["new", "other", None], "year": 0.0}))
    assert np.ptp(strangers) < 1e-9 and abs(strangers[0]) < 1


def test_a_levels_effect_leaves_out_what_the_other_columns_explain():
    size, effect = SHOP / 10 + random.normal(size=2500), random.normal(size=100)
    sample = Sample.of(X, 3 * size + effect[SHOP], False)
    others = ((size - size.mean()) / size.std())[:, None]
    effects = Effects(SHOP[:, None].astype(float), others, sample)
    found = effects.transform(np.arange(101.0)[:, None])
    assert np.corrcoef(found[:100, 0], effect)[0, 1] > 0.95
    assert found[100].tolist() == [0, 0]


def test_a_table_of_one_crowded_column_is_fitted():
    y = random.normal(size=100)[SHOP]
    assert score(Learner(ForestRegressor(10), encoding="effects"), X[["shop"]], y) > 0.95
    assert score(Learner(NetRegressor(), encoding="embedded"), X[["shop"]], y) > 0.95


def test_the_words_of_a_title_that_training_never_saw_are_used():
    ranks = {"Junior": 0, "Senior": 2, "Chief": 5}
    trades = [f"{a}{b}ist".title() for a in "bdfgklmnpr" for b in "aeiouy"]
    rank, trade = random.choice(list(ranks), 600), random.choice(trades, 600)
    titles = pd.DataFrame({"title": [f"{a} {b}" for a, b in zip(rank, trade, strict=True)]})
    model = Learner(Ridge()).fit(titles, [float(ranks[one]) for one in rank])
    junior, chief = model.predict(pd.DataFrame({"title": ["Junior Pilot", "Chief Pilot"]}))
    assert model.columns_.titled == ("title",) and chief - junior > 1.5


@pytest.mark.parametrize("many", [False, True])
def test_target_means_are_looked_up_as_scikit_learn_does(many):
    hashes = np.column_stack([SHOP, SHOP % 7]).astype(float)
    y, means = SHOP % 3 if many else SALES, TargetMeans()
    means.fit_transform(hashes, y, many, list(KFold().split(y)))
    theirs = TargetEncoder(target_type="multiclass" if many else "continuous").fit(hashes, y)
    later = np.array([[3, 6], [-1, 2], [50.5, 99], [1000, 0]])
    np.testing.assert_array_equal(means.transform(later), theirs.transform(later))
