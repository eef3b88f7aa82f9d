import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from ensembles.data.dataset import load
from ensembles.data.spec import DataSpec
from ensembles.errors import UserError
from ensembles.workflow.options import Options, make_plans


def noise(size, seed):
    values = np.random.default_rng(seed).lognormal(size=(size, 8))
    return pd.DataFrame(values, columns=list("abcdefgh"))


def single(values):
    return values.astype("float32").astype(float)


def six_digits(values):
    return values.map(lambda value: float(f"{value:g}"))


def district(frame):
    """A number from 0 to 15 whose last bit says whether `a` is large."""
    return 2 * (frame.b * 1000 % 8).astype(int) + (frame.a > 1)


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
    "single-precision mean": lambda f: (
        single(900 + (f.a + f.b) / 2),
        {"a": single(900 + f.a), "b": single(900 + f.b)},
    ),
    "single-precision difference": lambda f: (
        f.a - f.b,
        {"a": single(900 + f.a), "b": single(900 + f.b)},
    ),
    "six-digit ratio": lambda f: (
        six_digits(f.a / f.b),
        {"a": six_digits(f.a), "b": six_digits(f.b)},
    ),
    "product in cents": lambda f: ((100 * f.a * f.b).round(2), {"a": f.a, "b": f.b}),
    "finer code": lambda f: (f.a > 1, {"a": "D" + district(f).astype(str)}),
    "finer number": lambda f: (f.a > 1, {"a": 400 + district(f)}),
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


def test_a_code_with_thousands_of_values_is_found():
    postcodes = np.random.default_rng(0).integers(2000, size=20_000)
    frame = noise(20_000, 0).assign(a=[f"P{n}" for n in postcodes], y=postcodes % 3)
    with pytest.raises(UserError, match="each value of 'a' belongs to one class"):
        load(DataSpec(target="y"), frame)


def test_subjects_and_repeated_rows_are_no_codes():
    subject = np.arange(200) % 20
    frame = noise(200, 0).assign(age=20 + subject * 7 % 40, y=subject % 2)
    towns = frame.assign(town=[f"t{n}" for n in subject], who=subject)
    for table, spec in [
        (frame.assign(height=subject**0.5), {}),
        (towns, {"group": "who"}),
        (pd.concat([towns[:20]] * 10), {}),
    ]:
        assert "age" in load(DataSpec(target="y", **spec), table).features


def test_twenty_honest_rows_are_not_stopped_but_a_perfect_order_is_reported():
    reported = 0
    for loader in (datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer):
        frame = loader(as_frame=True).frame
        for seed in range(6):
            dataset = load(DataSpec(target="target"), frame.sample(20, random_state=seed))
            reported += any(finding.kind == "possible_leak" for finding in dataset.findings)
    assert reported


@pytest.mark.parametrize("name", ["copy", "rescaled", "relabelled", "sum", "product"])
def test_twenty_rows_still_show_an_exact_leak(name):
    frame = noise(20, seed=1)
    target, leaking = LEAKS[name](frame)
    with pytest.raises(UserError, match="given away"):
        load(DataSpec(target="y"), frame.assign(y=target, **leaking))


@pytest.mark.parametrize("name", ["sales tax", "tax, net", 'the "tax"', "it's $5; (net)", "-tax"])
def test_advice_works_as_pasted(name):
    frame = noise(50, 0).rename(columns={"a": name})
    frame["y"] = frame[name] + frame.b
    with pytest.raises(UserError) as error:
        load(DataSpec(target="y"), frame)
    _, typed = shlex.split(re.search(r"Pass (.*) or, if", str(error.value))[1])
    for drop in (typed, *[f"b,{name}"] * ("," in name)):
        [plan] = make_plans(Options(data="t.csv", target="y", drop=drop))
        assert load(plan.study.data, frame).features == list("cdefgh")
