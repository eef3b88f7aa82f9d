import io
import json
import pickle
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from ensembles.models.serving import Inputs
from ensembles.models.spelling import NUMBER, Spelling
from ensembles.models.table import Columns, as_frame

DAYS = pd.to_datetime(["2024-01-31 13:55", "2024-07-01 00:00", None])
ARROW = {
    "int8": pa.array([1, -2, None], pa.int8()),
    "float32": pa.array([0.1, 2, None], pa.float32()),
    "bool": pa.array([True, False, None]),
    "decimal": pa.array([Decimal("1.10"), Decimal("2.00"), None]),
    "date": pa.array([date(2024, 1, 31), date(2024, 2, 1), None]),
    "zoned": pa.array(DAYS.tz_localize("Europe/Oslo").as_unit("ms")),
    "time": pa.array([time(13, 55), time(0, 0, 1), None]),
    "duration": pa.array([timedelta(hours=26), timedelta(0), None]),
    "string": pa.array(["007", "TRUE", None]),
    "dictionary": pa.array(["1.10", "b", None]).dictionary_encode(),
}
PANDAS = {
    "int32": pd.Series([1, -2, 3], dtype="int32"),
    "uint64": pd.Series([1, 2, 2**63 + 1], dtype="uint64"),
    "float32": pd.Series([0.1, 2, None], dtype="float32"),
    "bool": pd.Series([True, False, True]),
    "Int64": pd.Series([1, -2, None], dtype="Int64"),
    "Float32": pd.Series([0.5, 2, None], dtype="Float32"),
    "boolean": pd.Series([True, False, None], dtype="boolean"),
    "sparse": pd.Series([0, 0, 1.5], dtype=pd.SparseDtype(float, 0)),
    "object booleans": pd.Series([True, False, None]),
    "decimals": pd.Series([Decimal("1.10"), Decimal(2), None]),
    "str": pd.Series(["1.10", "TRUE", None]),
    "string": pd.Series(["007", " padded ", None], dtype="string"),
    "object text": pd.Series(["u", "1", None], dtype=object),
    "only NA": pd.Series(["NA", "EU", "EU"]),
    "digit categories": pd.Series(pd.Categorical(["2", "1", None], ["2", "1", "3"], True)),
    "number categories": pd.Series(pd.Categorical([10, 20, None])),
    "date categories": pd.Series(pd.Categorical(DAYS)),
    "intervals": pd.Series(pd.cut([1, 5, 9], [0, 3, 6])),
    "seconds": pd.Series(DAYS.as_unit("s")),
    "zoned": pd.Series(DAYS.tz_localize("Europe/Oslo")),
    "dates": pd.Series([date(2024, 1, 31), date(2024, 2, 1), None]),
    "datetimes": pd.Series([datetime(2024, 1, 31, tzinfo=UTC)] * 2 + [None], dtype=object),
    "times": pd.Series([time(13, 55), time(0, 0, 1), None]),
    "durations": pd.Series(pd.to_timedelta(["26h", "0s", None])),
    "periods": pd.Series(pd.PeriodIndex(["2024Q1", "2024Q3", None], freq="Q")),
    "lists": pd.Series([["a", "b"], [], None]),
    **{f"arrow {name}": pd.Series(pd.arrays.ArrowExtensionArray(a)) for name, a in ARROW.items()},
}


def requests(rows):
    """The rows as they reach a model: directly, and by way of CSV and JSON."""
    yield rows
    yield pd.read_csv(io.StringIO(rows.assign(last=0).to_csv(index=False)))
    cells = rows.astype(object).where(rows.notna(), None).to_dict("records")
    yield pd.DataFrame(json.loads(json.dumps(cells, default=str)))


@pytest.mark.parametrize("name", PANDAS)
def test_an_estimator_gets_the_pandas_type_that_it_was_fitted_on(name):
    X = pd.DataFrame({"x": PANDAS[name]})
    inputs = pickle.loads(pickle.dumps(Inputs.of(X)))
    assert Columns.of(X).convert(X).shape == (3, 1)
    for rows in (X, X[:1], X[1:2], X[2:]):
        for request in requests(rows):
            typed = inputs.typed(request)
            assert_frame_equal(typed.set_axis(rows.index), rows, check_exact=True)


@pytest.mark.parametrize("container", [pa.table, lambda table: pl.DataFrame(pa.table(table))])
def test_an_estimator_gets_its_arrow_table_or_polars_frame_by_name(container):
    X = container(ARROW)
    if isinstance(X, pl.DataFrame):
        X = X.with_columns(enum=pl.Series(["lo", "hi", None], dtype=pl.Enum(["lo", "hi"])))
    inputs = pickle.loads(pickle.dumps(Inputs.of(X)))
    for rows in (X, X[:1], X[2:]):
        for request in requests(as_frame(rows).iloc[:, ::-1]):
            typed = inputs.typed(request)
            assert type(typed) is type(X) and typed.schema == X.schema
            assert pa.table(typed).to_pylist() == pa.table(rows).to_pylist()
    assert Columns.of(X).names == tuple(as_frame(X))


@pytest.mark.parametrize(
    "X",
    [
        np.array([[0.1, 2], [3, np.nan]], "float32"),
        np.array([["007", 1.5], ["b", 2.0]], object),
        np.array(["a review", "12"]),
    ],
)
def test_an_estimator_gets_its_array_by_place(X):
    for request in requests(pd.DataFrame(X)):
        typed = Inputs.of(X).typed(request.iloc[:, : X.ndim])
        assert typed.dtype == X.dtype
        np.testing.assert_array_equal(typed, X)


def test_a_frame_with_numbered_columns_and_a_series_come_back_as_they_were():
    X = pd.DataFrame({2019: [1, 2], 2020: ["a", "b"]})
    for request in (X.iloc[:, ::-1], pd.DataFrame(X.to_numpy())):
        assert_frame_equal(Inputs.of(X).typed(request), X)
    assert Inputs.of(X[2020]).typed(pd.DataFrame(["a", "b"])).equals(X[2020])


@pytest.mark.parametrize("name", ["int32", "Int64", "bool", "arrow int8", "arrow bool"])
def test_a_number_that_the_fitted_type_cannot_hold_is_not_rounded(name):
    inputs = Inputs.of(pd.DataFrame({"x": PANDAS[name]}))
    assert inputs.typed(pd.DataFrame({"x": [2.5, 1e12]}))["x"].tolist() == [2.5, 1e12]


def test_categories_match_whatever_their_case_unless_training_told_them_apart():
    inputs = Inputs.of(pd.DataFrame({"x": ["yes", "Zürich", "Aa", "AA", "1.1", "1.10"]}))
    request = pd.DataFrame({"x": ["Yes", "ZU\u0308RICH ", "AA", "aa", "1.10", "new", "new"]})
    assert inputs.typed(request)["x"].tolist() == [
        "yes",
        "Zürich",
        "AA",
        "aa",
        "1.10",
        "new",
        "new",
    ]
    assert inputs.unseen(request) == {"x": {"aa": 1, "new": 2}}
    with pytest.raises(ValueError, match=r"Column 'x' holds 1\.1, which could be '1\.1"):
        inputs.typed(pd.DataFrame({"x": [1.1]}))


def test_na_and_none_are_categories_apart_from_a_gap():
    X = pd.DataFrame({"x": ["NA", "None", None, "EU"]})
    assert len(np.unique(Columns.of(X).convert(Inputs.of(X).typed(X)))) == 4


def test_a_duration_is_a_number_of_seconds():
    X = pd.DataFrame({name: PANDAS[name] for name in ("durations", "arrow duration")})
    np.testing.assert_array_equal(Columns.of(X).convert(X).T, [[93600, 0, np.nan]] * 2)


@pytest.mark.parametrize(
    ("values", "own", "earlier", "cell", "meant"),
    [
        ([5, 9000], Spelling(NUMBER), Spelling(NUMBER, (), ",", "."), "8.883", 8883),
        ([5.5, 9000], Spelling(NUMBER), Spelling(NUMBER, (), ",", "."), "8.883", 8.883),
        ([5.5, 90], None, Spelling(NUMBER, decimal=",", unit="kg"), "1,234 kg", 1.234),
        ([5.5, 90], Spelling(NUMBER, unit="g"), Spelling(NUMBER, unit="kg"), "2 kg", 2000),
        ([0.5, 0.9], None, Spelling(NUMBER, unit="%"), "84%", 0.84),
        ([5.5, 90], None, Spelling(NUMBER, ("-999",)), -999, np.nan),
        ([5.5, -999], None, Spelling(NUMBER, ("-999",)), -999, -999),
    ],
)
def test_the_champions_spelling_holds_where_the_table_has_none(values, own, earlier, cell, meant):
    inputs = Inputs.of(pd.DataFrame({"x": values}), own and {"x": own}, {"x": earlier})
    np.testing.assert_allclose(inputs.typed(pd.DataFrame({"x": [cell]}))["x"], [meant])


def test_a_thousands_point_that_a_csv_reader_took_for_a_decimal_one():
    points = {"x": Spelling(NUMBER, decimal=",", thousands="."), "y": Spelling(NUMBER, decimal=",")}
    inputs = Inputs.of(pd.DataFrame({"x": [501, 8883, 3000, 4321], "y": [1, 2.5, 1.5, 2]}), points)
    misread = pd.DataFrame({"x": [8.883, 8.88, 3.0, 4.321, 640], "y": ["2,5"] * 3 + ["2"] * 2})
    assert inputs.typed(misread)["x"].tolist() == [8883, 8880, 3000, 4321, 640]
    assert inputs.typed(inputs.exact(misread))["x"].tolist() == misread["x"].tolist()
    for x, y in (8.883, 2.5), (8.883, "2.5"), (8.0, "2,5"), (640.5, "2,5"):
        with pytest.raises(ValueError, match=f"Column 'x'.*may have been {1000 * x:.0f}"):
            inputs.typed(pd.DataFrame({"x": [x], "y": [y]}))
    assert not inputs.columns["x"].needs_text
    assert Inputs.of(pd.DataFrame({"x": [8, 8883]}), points).columns["x"].needs_text
