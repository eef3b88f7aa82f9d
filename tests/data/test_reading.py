from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ensembles.data import limits
from ensembles.data.reading import read, read_table
from ensembles.errors import UserError

PLAIN = """id,city,day,amount,count,ok
007,Zürich,2024-01-13,1234.5,1200,true
008,São Paulo,2024-02-01,-0.25,3,false
009,Köln,2024-03-05,,45000,true
"""
EXPECTED = pd.DataFrame(
    {
        "id": ["007", "008", "009"],
        "city": ["Zürich", "São Paulo", "Köln"],
        "day": [datetime(2024, 1, 13), datetime(2024, 2, 1), datetime(2024, 3, 5)],
        "amount": [1234.5, -0.25, np.nan],
        "count": [1200, 3, 45000],
        "ok": [True, False, True],
    }
)
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")


def with_days(*days):
    text = PLAIN
    for old, new in zip(("2024-01-13", "2024-02-01", "2024-03-05"), days, strict=True):
        text = text.replace(old, new)
    return text


SAME_TABLE = {
    "plain": PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("45000", "45.000"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": PLAIN.replace("1200", '"1,200"').replace("45000", '"45,000"'),
    "title": "Sales, by city\n\n" + PLAIN,
    "title with crlf": ("Sales\n\n" + PLAIN).replace("\n", "\r\n"),
    "padded title": "Sales,,,,,\nExported,2024-05-01,,,,\n,,,,,\n" + PLAIN,
    "sep line": "sep=;\n" + EUROPEAN,
    "blank rows": PLAIN.replace("008", ",,,,,\n\n   \n008") + ",,,,,\n",
    "rule under header": PLAIN.replace("007", "-,-,-,-,-,-\n007"),
    "empty column": PLAIN.replace("\n", ",\n"),
    "separator after one row": PLAIN.replace("false", "false,"),
    "spaces": PLAIN.replace(",", " , "),
    "quote after space": PLAIN.replace(",Köln", ', "Köln"'),
    "spreadsheet error": PLAIN.replace(",,", ",#DIV/0!,"),
    "missing word": PLAIN.replace(",,", ",n/a,"),
    "separate accents": PLAIN.replace("ü", "u\u0308"),
    "brackets": PLAIN.replace("-0.25", "(0.25)"),
    "minus sign": PLAIN.replace("-0.25", "−0.25"),
    "currency": PLAIN.replace("1234.5", '"$1,234.50"').replace("-0.25", "-$0.25"),
    "day first": with_days("13/01/2024", "01/02/2024", "05/03/2024"),
    "month first": with_days("1/13/2024", "2/1/2024", "3/5/2024"),
    "month names": with_days("13 Jan 2024", "1 Feb 2024", "5 Mar 2024"),
    "dots and times": with_days("13.01.2024 00:00", "01.02.2024", "05.03.2024 00:00:00"),
}


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize("name", SAME_TABLE)
def test_any_way_of_saving_gives_the_same_table(save, name):
    assert_frame_equal(read_table(save(SAME_TABLE[name])), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["Zürich", "°C", "µm", "£ or €", "é"])
@pytest.mark.parametrize("ascii_rows", [0, 4000])
def test_encodings(save, encoding, word, ascii_rows):
    frame = read_table(save("n,w\n" + "1,Rome\n" * ascii_rows + f"2,{word}\n", encoding))
    assert frame.iloc[-1].to_dict() == {"n": 2, "w": word}


def test_other_encodings_can_be_named(save):
    assert read_table(save("n,w\n1,Москва\n", "cp1251"), encoding="cp1251").w[0] == "Москва"


def test_workbook_parquet_and_frame(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["None"]}).to_excel(book, sheet_name="cover", index=False)
        EXPECTED.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "Sales"
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    for source in (tmp_path / "t.xlsx", tmp_path / "t.parquet", EXPECTED):
        assert_frame_equal(read_table(source), EXPECTED)
    assert list(read_table(tmp_path / "t.xlsx", sheet="cover")) == ["Notes"]


def test_unusual_frame_columns_become_plain_ones():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], "Int64"),
            "mixed": [1, " 2.5"],
            "category": pd.Categorical([1, 2]),
            "flag": [True, None],
            "zoned": pd.to_datetime(["2024-01-01 01:00+01:00", None]),
            "lists": [[1], [2]],
            "nothing": [None, None],
        }
    ).set_axis([7, 3])
    expected = {
        "0": [1, np.nan],
        "mixed": [1, 2.5],
        "category": ["1", "2"],
        "flag": [1, np.nan],
        "zoned": [datetime(2024, 1, 1), None],
        "lists": ["[1]", "[2]"],
        "nothing": [np.nan, np.nan],
    }
    assert_frame_equal(read_table(frame), pd.DataFrame(expected))


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}])
def test_floats_survive_saving_bit_for_bit(save, options):
    random = np.random.default_rng(0)
    values = random.normal(size=(700, 3)) * 10.0 ** random.integers(-30, 30, (700, 3))
    text = pd.DataFrame(values, columns=list("abc")).to_csv(index=False, **options)
    assert (read_table(save(text)).to_numpy() == values).all()


NUMBERS = "a,b\n" + "".join(f"{n * n},{n % 7}.5\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NUMBERS + "\nabout 3,1\n", "line 33: 'about 3' in column 'a' is not a number.*`missing`"),
        (NUMBERS.replace("a,b\n", "a,b\nkg,m\n"), "line 2: 'kg' in column 'a'.*units"),
        (NUMBERS + "8555,100\n", "line 32: 8555 in column 'a' sums up"),
        ("k,a\nx,1\ny,2\nTotal,3\n", "line 4: 3 in column 'a' sums up"),
        (NUMBERS + "1,2,3\n", "line 32: 3 cells where the table has 2"),
        (NUMBERS + "1\n2,3\n", "line 32: 1 cells where the table has 2"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quoted cell is not closed"),
        ("a,b,a\n1,2,3\n", "2 columns called 'a'"),
        ("1,2.5,x\n2,3.5,y\n", "no header: line 1.*`names`"),
        ("red,yes\nred,no\nblue,yes\n", "no header"),
        ("d,a\n01/02/2024,1\n03/04/2024,2\n", "line 2: '01/02/2024'.*day first or month first"),
        ("d,a\n2024-01-02,1\n2024-01-03,5\nsoon,2\n", "line 4: 'soon'.*not a date"),
        ('a,b\n12,x\n"1,234",y\n', "line 3: '1,234'.*`decimal`"),
        ("a;b\n1.234;x\n", "line 2: '1.234'.*`decimal`"),
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("\0\1\2\3", "not text"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(save, text, message):
    with pytest.raises(UserError, match=message):
        read_table(save(text))


@pytest.mark.parametrize(
    ("text", "options", "column"),
    [
        ("a;b\n1.234;x\n", {"decimal": ","}, [1234]),
        ("a;b\n1.234;x\n", {"decimal": "."}, [1.234]),
        ("a\n01/02/2024\n", {"dates": {"A": "%d/%m/%Y"}}, [datetime(2024, 2, 1)]),
        ("a\n20240201\n", {"dates": {"a": "%Y%m%d"}}, [datetime(2024, 2, 1)]),
        ("a\n1\n2\nfew\n", {"text": ["a"]}, ["1", "2", "few"]),
        ("a\n1\n2\nfew\n99.0\n", {"missing": ["few", 99]}, [1, 2, None, None]),
        ("1,2\n3,4\n", {"names": ["a", "b"]}, [1, 3]),
        ("x,y\n3,4\n", {"names": ["a", "b"]}, [3]),
        ("c,a\n3,4\n", {"names": ["a", "b", "c"]}, [4]),
        ("a,2019,2020\nx,1,2\n", {"header": True}, ["x"]),
        ("p,q\na,b\nx,y\n", {"skip_rows": 1}, ["x"]),
        ("a:b\n1:2\n", {"separator": ":"}, [1]),
        ("b    a\n x  1.5\nyy\t2.5\n", {}, [1.5, 2.5]),
        ("a\nJohn Smith\nJane Doe\n", {}, ["John Smith", "Jane Doe"]),
        ('b,a\n1,"two\nlines"\n2,x\n', {}, ["two\nlines", "x"]),
        (",a\n0,x\n1,y\n", {}, ["x", "y"]),
        ("a\n" + "0\n1\n2\n3+\n" * 3, {}, ["0", "1", "2", "3+"] * 3),
        ("a\n12345678901234567890\n", {}, ["12345678901234567890"]),
        ("a\nNA\nNone\nx\n", {}, ["NA", "None", "x"]),
    ],
)
def test_options_and_special_columns(save, text, options, column):
    values = read_table(save(text), **options)["a"]
    assert [None if pd.isna(value) else value for value in values] == column


def test_bad_options_and_paths(save, tmp_path):
    with pytest.raises(UserError, match="Did you mean 'separator'"):
        read_table(save(PLAIN), seperator=";")
    with pytest.raises(UserError, match="cannot be read as klingon"):
        read_table(save(PLAIN), encoding="klingon")
    with pytest.raises(UserError, match="no file"):
        read_table(tmp_path / "absent.csv")
    for suffix in (".xlsx", ".parquet"):
        with pytest.raises(UserError, match="cannot be read"):
            read_table(save(PLAIN).rename(tmp_path / f"broken{suffix}"))


def test_a_code_is_missing_only_where_it_stands_apart():
    frame = pd.DataFrame(
        {
            "a": [-200, -200, 1, 2, 3, 4],
            "b": [5, 6, 8, 7, -200, -200],
            "balance": [-200, -350, -90, 10, 400, 20],
        }
    )
    table, reading = read(frame)
    assert table.isna().sum().tolist() == [2, 2, 0]
    assert "'-200' read as missing" in reading.describe()
    assert read(frame[:1], like=reading.spelling)[0].isna().iloc[0].tolist() == [True, False, False]
    assert read_table(frame, missing=[]).notna().all(axis=None)
    assert read_table(frame[["a", "balance"]]).notna().all(axis=None)


def test_a_fault_in_a_column_that_is_not_needed_leaves_it_as_text(save):
    frame, _ = read(save(NUMBERS + "few,1\n"), needed=lambda name: name == "b")
    assert frame.iloc[-1].tolist() == ["few", 1.0]


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(UserError, match="limit"):
        read_table(save(PLAIN))
