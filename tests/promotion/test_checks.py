import json
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

from ensembles.errors import UserError
from ensembles.models.prediction import Prediction
from ensembles.models.sample import Sample
from ensembles.models.table import as_frame
from ensembles.promotion.checks import check_rows
from ensembles.promotion.checks_profile import Profile

OLD, BATCH = 1000, slice(1300, 1600)
LOAD = "load, (kW)"


def table(seed=0, classes=0, rows=1900):
    """Ten rows a day: 1,000 to train on, and three batches of 300."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({LOAD: random.normal(50, 10, rows), "temp": random.normal(15, 4, rows)})
    X["idle"] = random.normal(size=rows)
    y = 0.3 * X[LOAD] + 0.6 * X["temp"] + random.normal(size=rows)
    if classes:
        y = pd.qcut(y, classes, labels=list("abcd")[:classes]).astype(str)
    return X.assign(y=y, day=pd.Timestamp("2024-01-01") + pd.to_timedelta(X.index // 10, "D"))


def as_sample(frame, form=lambda X: X):
    X = form(frame.drop(columns=["y", "day"]))
    return Sample.of(X, frame["y"], frame["y"].dtype.kind != "f", time=frame["day"])


class Champion:
    def __init__(self, frame, form=lambda X: X, model=None):
        self.form, sample = form, as_sample(frame[:OLD], form)
        self.model = model or (
            Ridge() if sample.classes is None else LogisticRegression(solver="newton-cholesky")
        )
        self.model.fit(self.floats(sample.table.raw()), sample.y)
        own = np.arange(OLD), self.predict(sample.table.raw())
        stored = json.dumps(Profile.of(sample, self.predict, own).to_dict(), allow_nan=False)
        self.profile = Profile.from_dict(json.loads(stored))

    @staticmethod
    def floats(X):
        return np.nan_to_num(np.asarray(as_frame(X), dtype=float))

    def predict(self, X):
        method = getattr(self.model, "predict_proba", self.model.predict)
        return Prediction.of(method(self.floats(X)))

    def check(self, frame, seen=OLD, labels=True, **options):
        sample = as_sample(frame, self.form)
        rows, seen = sample if labels else sample.table, np.arange(len(frame)) < seen
        return check_rows(self.profile, rows, self.predict, seen, **options)


def spoilt(frame, column, change, rows=BATCH):
    frame = frame.copy()
    frame.iloc[rows, frame.columns.get_loc(column)] = change(frame[column].to_numpy()[rows])
    return frame


def shuffled(values):
    return np.random.default_rng(1).permutation(values)


def swapped(values):
    return pd.Series(values).replace({"a": "b", "b": "a"}).to_numpy()


def found(findings):
    return [(one.kind, *one.columns) for one in findings]


FAULTS = [
    (0, "y", shuffled, "labels"),
    (2, "y", shuffled, "labels"),
    (2, "y", swapped, "labels"),
    (4, "y", swapped, "labels"),
    (2, "y", lambda y: "a", "constant"),
    (0, "y", lambda y: y * 1000, "units"),
    (0, "y", lambda y: y / 2.2, "units"),
    (0, "temp", lambda x: x * 1.8 + 32, "units"),
    (0, "temp", lambda x: x + 273.15, "units"),
    (2, LOAD, lambda x: x * 1.609, "units"),
    (0, "idle", lambda x: x / 100, "units"),
    (0, LOAD, lambda x: np.nan, "empty"),
    (2, LOAD, lambda x: 0.0, "constant"),
]


@pytest.mark.parametrize(("classes", "column", "change", "kind"), FAULTS)
def test_a_spoilt_batch_is_found_among_clean_ones_until_it_is_accepted(
    classes, column, change, kind
):
    frame = table(classes=classes)
    champion, frame = Champion(frame), spoilt(frame, column, change)
    for end in (1600, 1900):
        assert found(champion.check(frame[:end])) == [(kind, column)]
    assert champion.check(frame, accepted=[column.upper()]) == []


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_clean_batches_pass(classes):
    champion = Champion(table(classes=classes))
    assert not any(champion.check(table(seed, classes), seen=0) for seed in range(1, 5))


def test_a_finding_names_the_period_and_an_option_that_a_shell_can_take():
    frame = table()
    champion, frame = Champion(frame), spoilt(frame, LOAD, lambda x: x * 1000)
    (dated,), (numbered,) = champion.check(frame, times=frame["day"]), champion.check(frame)
    assert "from 2024-05-10 to 2024-06-08" in dated.message
    assert "from row 1,301 to row 1,600" in numbered.message
    assert "1,000 times larger" in dated.message
    option = dated.message[dated.message.index("--accept") : -1]
    assert shlex.split(option) == ["--accept", f'"{LOAD}"']


def test_a_new_season_and_real_drift_are_no_faults():
    frame = table()
    champion, new = Champion(frame), slice(OLD, None)
    summer = spoilt(spoilt(frame, "temp", lambda x: x + 15, new), "y", lambda y: y + 9, new)
    other_cause = spoilt(frame, "y", lambda y: 24 + 4 * frame["idle"][new], new)
    growth = frame.assign(y=frame["y"] * np.exp(np.maximum(frame.index - OLD, 0) / 700))
    assert [champion.check(one) for one in (summer, other_cause, growth)] == [[], [], []]


def test_a_step_that_the_labels_or_the_features_bear_out_is_no_fault():
    frame, new = table(), slice(OLD, None)
    doubled = spoilt(frame, LOAD, lambda x: x * 2.2, new)
    doubled["y"] += 0.3 * (doubled[LOAD] - frame[LOAD])
    assert Champion(frame).check(doubled) == []
    centred = frame.assign(y=frame["y"] - 24)
    wider = spoilt(centred, "y", lambda y: y + 8 * frame["idle"][new], new)
    assert Champion(centred).check(wider) == []


def test_a_new_mix_of_known_codes_is_no_fault():
    random = np.random.default_rng(0)
    frame = table().assign(idle=random.choice([1.0, 2.0, 5.0], 1900))
    mixed = spoilt(frame, "idle", lambda x: random.choice([1, 2, 5], 300, p=[0.8, 0.17, 0.03]))
    assert Champion(frame).check(mixed) == []


def seasonal(seed):
    """A table whose `idle` column swings by a factor of three, and is rounded."""
    frame, random = table(seed), np.random.default_rng(seed)
    level = 0.55 * np.sin(frame.index / 150) + random.normal(0, 0.15, len(frame))
    return frame.assign(idle=(50 * np.exp(level)).to_numpy().round(1))


@pytest.mark.parametrize("seed", range(3))
def test_a_rounded_conversion_is_told_from_a_larger_seasonal_swing(seed):
    frame = seasonal(seed)
    champion = Champion(frame)
    assert champion.check(frame) == []
    for factor in 2.2, 1 / 2.2:
        converted = spoilt(frame, "idle", lambda x, by=factor: (x * by).round(1), slice(OLD, None))
        assert found(champion.check(converted)) == [("units", "idle")]


def test_a_step_like_a_columns_own_is_held_only_if_the_labels_confirm_it():
    level = np.repeat([1, 1.5, 1, 1.5, 1, 2.3, 2.3, 2.3, 2.3, 2.3], 200)[:1900]
    noise = np.random.default_rng(0).lognormal(0, 0.3, 1900)
    frame = table().assign(idle=(50 * level * noise).round())
    assert Champion(frame).check(frame) == []
    relied_on = frame.assign(y=frame["y"] + 0.3 * frame["idle"] / np.where(level > 2, 2.3, 1))
    assert found(Champion(relied_on).check(relied_on)) == [("units", "idle")]


def test_a_batch_from_a_later_season_is_no_fault_although_it_does_not_follow_on():
    frame = seasonal(0)
    champion = Champion(frame)
    assert not any(champion.check(frame[start:], seen=0) for start in range(OLD, 1700, 100))


def test_no_row_is_predicted_twice_and_answers_at_hand_are_used():
    frame = table()[::-1]
    champion, sample, asked = Champion(table()), as_sample(frame), []

    def predict(X):
        asked.append(len(X))
        return champion.predict(X)

    seen = frame.index.to_numpy() < OLD
    predicted = champion.predict(sample.table.take(np.flatnonzero(~seen)).raw())
    assert check_rows(champion.profile, sample, predict, seen, predicted=predicted) == []
    assert asked == [OLD]


@pytest.mark.parametrize("classes", [0, 4])
def test_a_sorted_batch_is_no_fault_and_a_sorted_table_hides_none(classes):
    frame = table(classes=classes).assign(day=0)
    old, new = frame[:OLD], frame[OLD:]
    assert Champion(frame).check(pd.concat([old, new.sort_values("y")])) == []
    frame = pd.concat([old.sort_values("temp"), new.sort_values("temp")])
    champion = Champion(frame)
    assert champion.check(frame) == []
    converted = spoilt(frame, "temp", lambda x: x * 100, slice(OLD, None))
    assert found(champion.check(converted)) == [("units", "temp")]


def test_a_few_dozen_like_rows_among_many_are_no_constant_column():
    frame = table()
    assert Champion(frame).check(spoilt(frame, LOAD, lambda x: 50.0, slice(1300, 1340))) == []


def test_accepting_a_column_lets_no_shuffled_labels_through():
    frame = table()
    both = spoilt(spoilt(frame, "idle", lambda x: x * 1000), "y", shuffled)
    assert found(Champion(frame).check(both, accepted=["idle"])) == [("labels", "y")]


def test_a_column_that_does_not_matter_may_go_empty():
    frame = table()
    assert Champion(frame).check(spoilt(frame, "idle", lambda x: np.nan)) == []


def test_other_units_show_in_the_steps_between_values_without_labels():
    frame = table().round({"temp": 0})
    champion = Champion(frame)
    frame = spoilt(frame, "temp", lambda x: x * 1.609)
    assert found(champion.check(frame, labels=False)) == [("units", "temp")]


@pytest.mark.parametrize(("change", "kind"), [(shuffled, "labels"), (lambda y: y * 100, "units")])
@pytest.mark.parametrize("rows", [slice(200, 500), slice(None)])
def test_rewritten_labels_of_seen_rows_are_found(change, kind, rows):
    frame = table()[:OLD]
    assert found(Champion(frame).check(spoilt(frame, "y", change, rows))) == [(kind, "y")]


@pytest.mark.parametrize("change", [shuffled, lambda y: y * 100])
def test_a_fault_that_the_champion_was_trained_on_is_not_found_again(change):
    frame = spoilt(table(), "y", change, slice(200, 500))
    assert Champion(frame).check(frame[:OLD]) == []


def test_a_column_converted_in_every_row_is_found_although_no_row_looks_seen():
    frame = table()
    converted = spoilt(frame, "temp", lambda x: x * 10, slice(None))
    assert found(Champion(frame).check(converted, seen=0)) == [("units", "temp")]


def test_a_champion_without_a_profile_is_not_held_to_what_it_memorised():
    frame = table(classes=2)
    noisy = spoilt(frame, "y", shuffled, slice(None, None, 2))
    champion = Champion(noisy, model=KNeighborsClassifier(1))
    champion.profile = None
    assert champion.check(noisy) == []
    assert found(champion.check(spoilt(noisy, LOAD, lambda x: x * 1000))) == [("units", LOAD)]
    for change in swapped, shuffled:
        assert found(champion.check(spoilt(noisy, "y", change, slice(None)))) == [("labels", "y")]


@pytest.mark.parametrize(
    ("form", "name"), [(lambda X: X.to_numpy("float32"), "x0"), (pl.from_pandas, LOAD)]
)
def test_arrays_and_polars_frames_are_checked(form, name):
    frame = table()
    findings = Champion(frame, form).check(spoilt(frame, LOAD, lambda x: x * 2.2))
    assert found(findings) == [("units", name)]


def test_a_profile_holds_no_cell_and_refuses_a_newer_format():
    frame = table()
    stored = Champion(frame).profile.to_dict()
    text = json.dumps(stored)
    assert not any(repr(cell)[:12] in text for cell in frame[LOAD].tolist())
    with pytest.raises(UserError, match="newer release"):
        Profile.from_dict(stored | {"format": 2})


def test_rare_low_readings_with_more_decimals_are_not_other_units():
    random = np.random.default_rng(0)
    frame = table().assign(idle=random.choice([10.0, 9.0, 6.0], 1900, p=[0.96, 0.02, 0.02]))
    fog = spoilt(frame, "idle", lambda x: random.uniform(0.2, 6, 60).round(2), slice(1300, 1360))
    assert Champion(frame).check(fog) == []
