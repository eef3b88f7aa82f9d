import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from ensembles.data.dataset import load
from ensembles.data.spec import DataSpec
from ensembles.errors import UserError


def noise(size, seed):
    values = np.random.default_rng(seed).lognormal(size=(size, 8))
    return pd.DataFrame(values, columns=list("abcdefgh"))


def grades(frame):
    return pd.qcut(frame.a, 3, labels=["low", "middle", "high"]).astype(str)


# Each gives the target, and the columns that give it away.
LEAKS = {
    "copy": lambda f: (f.a, {"a": f.a}),
    "rescaled": lambda f: (f.a * 1.8 + 32, {"a": f.a}),
    "rounded": lambda f: (f.a, {"a": f.a.round(1)}),
    "falling": lambda f: (1 / f.a, {"a": f.a}),
    "with gaps": lambda f: (f.a, {"a": f.a.where(f.b > 0.7)}),
    "relabelled": lambda f: (grades(f), {"a": grades(f).str[0]}),
    "cut": lambda f: (grades(f), {"a": f.a}),
    "cut at the tail": lambda f: (f.a > f.a.quantile(0.9), {"a": f.a}),
    "known for one class": lambda f: (
        f.a > 1,
        {"a": f.b.sample(frac=1, random_state=0, ignore_index=True).where(f.a > 1)},
    ),
    "sum": lambda f: (f.a + f.b, {"a": f.a, "b": f.b}),
    "difference": lambda f: (f.a, {"a": 50 * f.b + f.a, "b": f.b}),
    "rounded sum": lambda f: ((f.a + f.b).mul(10).round(2), {"a": f.a, "b": f.b}),
    "product": lambda f: (f.a * f.b, {"a": f.a, "b": f.b}),
}


@pytest.mark.parametrize("size", [100, 5000])
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_stops_the_run_until_it_is_dropped_or_accepted(name, size):
    frame = noise(size, seed=size)
    target, leaking = LEAKS[name](frame)
    frame = frame.assign(y=target, **leaking)
    with pytest.raises(UserError, match=f"--drop {','.join(leaking)} or"):
        load(DataSpec(target="y"), frame)
    assert "a" not in load(DataSpec(target="y", drop=list(leaking)), frame).features
    assert "a" in load(DataSpec(target="y", accept=list(leaking)), frame).features


def easy_tables():
    for loader in (datasets.load_iris, datasets.load_wine, datasets.load_digits):
        yield loader(return_X_y=True)
    for seed in range(20):
        size = 100 + 40 * seed
        yield datasets.make_blobs(size, centers=[[0, 0], [8, 1], [16, 5]], random_state=seed)
        yield datasets.make_blobs(size, centers=[[0, 0], [7, 7]], random_state=seed)
        yield datasets.make_regression(size, 12, noise=0.01 * seed, random_state=seed)
        yield datasets.make_regression(size, 3, noise=1, random_state=seed)
        yield datasets.make_classification(size, class_sep=3, flip_y=0, random_state=seed)


def test_easy_tables_pass():
    for x, y in easy_tables():
        frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
        assert len(load(DataSpec(target="y"), frame).features) == (x.std(axis=0) > 0).sum()
