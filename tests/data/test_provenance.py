import numpy as np
import pandas as pd
import pytest

from ensembles.data.provenance import Provenance, row_hashes


def table(rows, width, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.lognormal(size=(rows, width))).add_prefix("x")
    frame = frame.mask(random.random(frame.shape) < 0.01 * (width > 2))
    return frame.assign(kind=random.choice(["a", "b"], rows))


@pytest.mark.parametrize(("width", "decimals"), [(1, 7), (3, 4), (30, 4), (300, 4)])
def test_rows_saved_with_fewer_digits_are_seen_and_new_rows_are_not(width, decimals):
    frame = table(1000, width, 0)
    provenance = Provenance.of(frame, {})
    assert provenance.has_seen(frame.round(decimals).iloc[:, ::-1], {}).all()
    assert provenance.has_seen(table(1000, width, 1), {}).mean() < 0.05
    assert not provenance.has_seen(frame.assign(kind="c"), {}).any()


def test_whole_numbers_must_match_exactly():
    counts = pd.DataFrame({"n": np.arange(0, 2_000_000, 2000)})
    provenance = Provenance.of(counts, {})
    assert provenance.has_seen(counts.astype(float), {}).all()
    assert not provenance.has_seen(counts + 1, {}).any()


def test_fingerprints_of_format_1_never_change(tmp_path):
    dates = pd.to_datetime(["2024-01-31", None, None])
    frame = pd.DataFrame({"n": [1, 2, 3], "x": [0.1, 0.7, None], "t": ["a", None, "b"], "d": dates})
    provenance = Provenance.of(frame[:2], {"id": pd.Series(["007"])})
    assert provenance.rows.tolist() == [358040046208841161, 7603404447330700796]
    assert row_hashes(frame[:1]).tolist() == [8095123534232530430]
    (tmp_path / "p.npz").write_bytes(provenance.to_bytes())
    stored = Provenance.load(tmp_path / "p.npz")
    resaved = frame.astype({"n": float, "x": "float32", "t": "category"})
    assert stored.has_seen(resaved, {}).tolist() == [True, True, False]
    assert stored.has_seen(resaved, {"id": pd.Series([8, 8, 7])}).all()


def test_a_row_is_new_once_it_outnumbers_its_copies_in_training():
    provenance = Provenance.of(pd.DataFrame({"n": [1, 1, 2]}), {})
    later = pd.DataFrame({"n": [1, 2, 3, 1, 2, 1]})
    assert provenance.is_new(later).tolist() == [False, False, True, False, True, True]


def test_a_row_is_seen_after_a_reader_has_made_a_gap_of_its_na():
    frame = pd.DataFrame({"n": [1, 2, 3], "region": ["NA", None, "EU"]})
    assert Provenance.of(frame, {}).has_seen(frame.replace("NA", None), {}).all()
