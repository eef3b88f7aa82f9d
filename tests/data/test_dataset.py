import numpy as np
import pandas as pd
import pytest

from ensembles.data.dataset import load
from ensembles.data.spec import DataSpec
from ensembles.errors import UserError


def table(size=60, seed=0, **columns):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(size, 3)), columns=["a", "b", "y"])
    return frame.assign(**{name: np.resize(values, size) for name, values in columns.items()})


def loaded(source, **spec):
    return load(DataSpec(**{"target": "y", **spec}), source)


def said(dataset, kind):
    return " ".join(finding.message for finding in dataset.findings if finding.kind == kind)


@pytest.fixture
def save(tmp_path):
    def save(frame, name="table.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["01", "02"], ["01", "02"]),
        (["1.50", "2.25"], ["1.50", "2.25"]),
        (["1.5", "2.5"], [1.5, 2.5]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["True", "False", ""], [True, False]),
        (["3", "5", "", "NA", "7"], [3, 5, 7]),
        (["1", "0", "1", "1.0"], [1, 0]),
        (["None", "Mild"], ["None", "Mild"]),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"]),
        (["yes", "NA", "no"], ["yes", "no"]),
        (["Yes", "No", "Yes", "No", "yes ", "NO"], ["Yes", "No"]),
        (["imL", "imS", "imU"], ["imL", "imS", "imU"]),
    ],
)
def test_labels_come_back_as_written(save, written, labels):
    dataset = loaded(save(table(y=written)))
    assert dataset.task == "classification"
    assert list(map(repr, dataset.frame.y.drop_duplicates().tolist())) == list(map(repr, labels))


@pytest.mark.parametrize("labels", [["1", "2"], [1.0, 2.0], [1, 2], [True, False]])
def test_labels_of_a_frame_keep_their_type(labels):
    assert repr(loaded(table(y=labels)).frame.y[:2].tolist()) == repr(labels)


def test_short_labels_that_differ_in_case_need_a_decision():
    frame = table(y=["AA", "Aa", "aa"])
    with pytest.raises(UserError, match="--accept y"):
        loaded(frame)
    assert set(loaded(frame, accept=["y"]).frame.y) == {"AA", "Aa", "aa"}


def test_task_follows_the_target_unless_given():
    assert loaded(table()).task == "regression"
    assert loaded(table(y=np.arange(40))).task == "regression"
    assert "only 4 whole numbers" in said(loaded(table(y=[3, 4, 5, 6])), "task")
    assert loaded(table(y=[3, 4, 5, 6]), task="regression").task == "regression"


@pytest.mark.parametrize(
    ("frame", "spec", "message"),
    [
        (table(), {"target": "yy"}, "Did you mean 'y'"),
        (table(), {"drop": ["aa"]}, "no column 'aa'.*Did you mean 'a'"),
        (table(), {"drop": ["a", "b"]}, "No column is left"),
        (table(), {"features": ["a", "y"]}, "cannot be a feature"),
        (table(), {"group": "y"}, "is the target"),
        (table(y=[1]), {}, "nothing to learn"),
        (table(y=[1.5, np.inf]), {}, "infinite"),
        (table(y=["p", "q"]), {"task": "regression"}, "needs numbers"),
        (table(5), {}, "5 rows"),
        (table(300, y=[f"c{n}" for n in range(300)]), {}, "300 classes"),
        (table(t=["soon", "late"]), {"time": "t"}, "dates or numbers"),
        (table(w=[1, -1]), {"weight": "w"}, "negative"),
        (table(g=["p", "q"]), {"group": "g"}, "too few to split"),
    ],
)
def test_bad_studies(frame, spec, message):
    with pytest.raises(UserError, match=message):
        loaded(frame, **spec)


def test_roles_and_time_order():
    frame = table(t=[3, 1, 2], g=np.arange(60) // 6, w=[1, 2], same=[7], none=[np.nan])
    dataset = loaded(frame, target=" Y", time="T", group="g", weight="w", drop=["b"])
    assert dataset.features == ["a", "t"]
    assert dataset.frame.equals(frame.sort_values("t", kind="stable", ignore_index=True))
    assert dataset.times.tolist() == [1] * 20 + [2] * 20 + [3] * 20
    assert dataset.weights.tolist() == dataset.frame.w.tolist()
    assert dataset.groups.tolist() == pd.factorize(dataset.frame.g)[0].tolist()


def test_ids_are_left_out_but_measurements_stay():
    frame = table(
        row=np.arange(60),
        name=[f"n{n}" for n in range(60)],
        patientId=np.arange(60) // 2 * 13,
        region_id=[1, 2, 3],
        year=np.arange(1960, 2020),
        paid=np.arange(60) ** 2,
        day=pd.date_range("2024-01-01", periods=60),
    )
    dataset = loaded(frame)
    assert dataset.ids == ["row", "name", "patientId"]
    assert dataset.groups.tolist() == (np.arange(60) // 2).tolist()
    assert "row" in loaded(frame, accept=["row"]).features
    assert loaded(frame, id=[]).groups is None


def test_groups_chain_through_shared_ids():
    ids = [f"k{n}" for n in range(60)]
    ids[2], ids[5] = ids[1], None
    ids[7] = None
    groups = loaded(table(g=np.arange(60) // 2, key=ids), group="g", id=["key"]).groups
    assert groups[:8].tolist() == [0, 0, 0, 0, 1, 1, 2, 2]


def test_a_recurring_id_does_not_group_rows_in_time():
    dataset = loaded(table(200, shop_id=np.arange(25), t=np.arange(200) // 25), time="t")
    assert dataset.groups is None
    assert "--group shop_id to" in said(dataset, "groups")


def test_a_holdout_split_by_row_is_not_said_to_keep_ids_together():
    frame, spec = table(user_id=np.arange(30)), DataSpec(target="y")
    assert "one side of each split" in said(load(spec, frame), "groups")
    by_row = said(load(spec, frame, holdout_keeps_groups=False), "groups")
    assert "one side of each fold" in by_row and "holdout is split by row" in by_row


def test_free_text_is_a_feature_while_ids_stay_out():
    random = np.random.default_rng(0)
    words = ["the", "was", "not", "very", "good", "bad", "room", "staff", "food", "and", "but"]
    frame = table(
        review=[" ".join(random.choice(words, 12)) for _ in range(60)],
        token=[random.bytes(8).hex() for _ in range(60)],
        mail=[f"user{n}@example.org" for n in range(60)],
    )
    dataset = loaded(frame)
    assert (dataset.features, dataset.ids) == (["a", "b", "review"], ["token", "mail"])
    assert "'review'" in said(dataset, "text")


def test_constant_and_empty_columns_stay_in_the_frame_with_their_types(save):
    frame = table(
        n=[7], word=["same"], flag=[True], day=[pd.Timestamp("2024-01-31")], gone=[np.nan]
    )
    for source in (frame, save(frame)):
        dataset = loaded(source)
        assert dataset.features == ["a", "b"]
        pd.testing.assert_frame_equal(dataset.frame, frame)


def test_a_given_table_replaces_the_one_in_the_study(save, tmp_path):
    (parts := tmp_path / "parts").mkdir()
    table(25).to_parquet(parts / "0.parquet")
    for spec in ({}, {"file": "old.csv"}, {"file": "$UNSET_URL", "query": "SELECT 1"}):
        assert len(loaded(parts, **spec).frame) == 25
        assert len(loaded(save(table()), **spec).frame) == 60
    assert len(loaded(tmp_path, file="table.csv").frame) == 60
    with pytest.raises(UserError, match="not a database"):
        loaded(save(table()), query="SELECT * FROM t")


def test_a_class_that_yaml_read_as_a_boolean_is_a_label():
    assert DataSpec(target="y", positive=True).positive == "True"


def test_copies_of_rows_are_grouped_and_rows_that_repeat_by_chance_are_not():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200, 4)), columns=list("abcy"))
    groups = loaded(pd.concat([frame, frame[150:]])).groups
    assert len(set(groups)) == 200 and (groups[150:200] == groups[200:]).all()
    coarse = frame.round()
    assert loaded(coarse).groups is None
    assert loaded(coarse.assign(y=np.sin(coarse.a * coarse.b + coarse.c))).groups is None


def test_counts_in_the_findings():
    frame = table(y=["p", "q"], c=["Red", "red", "blue"])
    frame.loc[:2, "y"] = [None, "rare", "rare"]
    frame.loc[3, "a"] = np.inf
    dataset = loaded(pd.concat([frame, frame[-4:]]))
    assert "1 row without 'y'" in said(dataset, "no_target")
    assert "4 rows" in said(dataset, "duplicates")
    assert "'rare' (2)" in said(dataset, "rare_classes")
    assert "'Red', 'red'" in said(dataset, "spelling")
    assert dataset.frame.a.isna().sum() == 1


JOINED = {
    "file": "main.csv",
    "target": "worst",
    "join": [{"file": "scores.csv", "key": "key"}],
    "derive": {"worst": {"highest_of": ["knee", "Hip"]}},
}


@pytest.fixture
def scores(save):
    save(table(30, key=[f"{n:03}" for n in range(30)]), "main.csv")
    keys = [f"{n:03}" for n in range(32, 1, -1)]
    scores = pd.DataFrame({"KEY": keys, "knee": np.resize([0, 1, 2], 31), "hip": 1})
    save(pd.concat([scores, scores[-1:]]), "scores.csv")
    return scores


def test_join_and_derived_label(scores, tmp_path):
    spec = DataSpec(**JOINED)
    dataset = load(spec, tmp_path)
    assert dataset.frame.key.tolist() == [f"{n:03}" for n in range(2, 30)]
    assert dataset.frame.knee[:3].tolist() == [0, 2, 1]
    assert dataset.frame.worst[:3].tolist() == ["hip", "knee", "hip"]
    assert dataset.features == ["a", "b", "y"]
    assert "2 rows of main.csv and 3 rows of scores.csv" in said(dataset, "join")
    for same in (
        load(spec, None, tmp_path),
        load(spec, tmp_path / "main.csv"),
        load(spec, dataset.frame.drop(columns="worst")),
    ):
        assert same.frame.equals(dataset.frame)


def test_joins_that_would_be_guesses(scores, save, tmp_path):
    for right, message in [
        (pd.concat([scores, scores[:1].assign(hip=9)]), "disagree for KEY '032'"),
        (scores.assign(a=1), "both have 'a'"),
        (scores.assign(KEY="x" + scores.KEY), "No key in main.csv"),
    ]:
        save(right, "scores.csv")
        with pytest.raises(UserError, match=message):
            load(DataSpec(**JOINED), tmp_path)


def test_a_test_table_is_joined_too(scores, save, tmp_path):
    test = save(table(3, seed=1, key=["030", "031", "999"]), "test.csv")
    dataset = load(DataSpec(**JOINED, test=str(test)), tmp_path)
    assert dataset.test_size == 2
    assert dataset.frame.worst[-2:].tolist() == ["knee", "hip"]


def test_test_rows_come_last_and_overlap_is_reported(save):
    train = save(table(y=[0, 1], g=np.arange(60) // 6, t=np.arange(60) // 2, note=["x"]))
    test = table(4, seed=1, y=[1, 0], g=[9, 10, 11, 12], t=[40, 5, 41, 42])
    spec = {"group": "g", "time": "t", "drop": ["note"]}
    dataset = loaded(train, test=str(save(test.rename(columns=str.upper), "test.csv")), **spec)
    assert dataset.test_size == 4
    assert dataset.frame.t[-5:].tolist() == [29, 5, 40, 41, 42]
    assert dataset.frame.y[-4:].tolist() == [0, 1, 1, 0]
    assert "1 row with a value of 'g'" in said(dataset, "test_overlap")
    assert "1 row with a 't' before" in said(dataset, "test_overlap")
    for bad, message in [
        (test.drop(columns="a"), "lacks 'a'"),
        (test.assign(a="x"), "'x' in column 'a' is not a number"),
    ]:
        with pytest.raises(UserError, match=message):
            loaded(train, test=str(save(bad, "test.csv")), **spec)
