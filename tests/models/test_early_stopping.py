import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor
from xgboost.callback import EarlyStopping

from ensembles.evaluation.jobs import fit, standardised
from ensembles.models.early_stopping import stops_early, with_validation
from ensembles.models.sample import Sample
from ensembles.models.splits import Layout
from tests.support import build, numbers

pytestmark = pytest.mark.filterwarnings("ignore:.*eval_set.*deprecated")
X, y = numbers()
MANY = {"n_estimators": 500, "learning_rate": 0.5}
LIGHTGBM = LGBMRegressor(early_stopping_rounds=3, verbose=-1, **MANY)


def rounds(booster):
    if isinstance(booster, XGBRegressor):
        return booster.get_booster().num_boosted_rounds()
    return booster.n_iter_


@pytest.mark.parametrize("weights", [None, np.arange(1, 301)])
@pytest.mark.parametrize(
    "booster",
    [
        LIGHTGBM,
        XGBRegressor(early_stopping_rounds=3, **MANY),
        XGBRegressor(callbacks=[EarlyStopping(rounds=3)], **MANY),
    ],
)
def test_a_booster_stops_early_alone_and_deep_inside_others(booster, weights, capfd):
    sample = Sample.of(X, y, False, weights)
    assert rounds(fit(standardised(booster), sample)) < 100
    vote = VotingRegressor([("only", make_pipeline(StandardScaler(), booster))])
    vote = pickle.loads(pickle.dumps(fit(standardised(vote), sample)))
    assert rounds(vote.estimators_[0][-1]) < 100 and vote.score(X, y) > 0.7
    assert not capfd.readouterr().out


def test_text_labels_and_a_part_that_sees_only_some_rows():
    _, labels = numbers(classes=3)
    booster = LGBMClassifier(n_iter_no_change=3, verbose=-1, **MANY)
    model = fit(standardised(CalibratedClassifierCV(booster, cv=2)), Sample.of(X, labels, True))
    assert all(rounds(one.estimator) < 100 for one in model.calibrated_classifiers_)
    assert model.score(X, labels) > 0.6


def test_a_study_learner_stops_early():
    spec = {"model": "xgboost", "params": {"early_stopping_rounds": 3, **MANY}}
    learner = clone(build(X, y, {"one": spec})[1]["one"].estimator)
    assert rounds(learner.fit(X, y).estimator_) < 100


def test_other_boosters_keep_all_their_rows():
    assert not any(map(stops_early, [XGBRegressor(), LGBMRegressor(early_stopping_round=0)]))


def sides(estimator, target, layout):
    rows = pd.DataFrame({"row": np.arange(layout.size)})
    train, _, arguments = with_validation(estimator, rows, target, layout, {})
    return train["row"].to_numpy(), arguments["eval_set"][0][0]["row"].to_numpy()


def test_the_split_respects_time_and_groups():
    train, test = sides(LIGHTGBM, y, Layout(300, time=np.arange(300)[::-1]))
    assert test.max() < train.min() and len(train) + len(test) == 300
    train, test = sides(LIGHTGBM, y, Layout(300, groups=np.arange(300) % 30))
    assert len(test) and not set(train % 30) & set(test % 30)


def test_a_class_is_never_only_in_the_validation_rows():
    labels = np.array([0, 1] * 49 + [2, 3])
    train, test = sides(LGBMClassifier(), labels, Layout(100, labels, time=np.arange(100)))
    assert set(labels[train]) == {0, 1, 2, 3} and set(labels[test]) == {0, 1}
