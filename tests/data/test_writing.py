import csv

import pandas as pd
import pytest

from ensembles.data.sources import read_cells
from ensembles.data.spec import ReadOptions
from ensembles.data.writing import beside, check_destination, write_table
from ensembles.errors import UserError


def write(source, added, out):
    """In two chunks."""
    table = beside(read_cells(source, ReadOptions()).columns, pd.DataFrame(added))
    write_table([table[:1], table[1:]], out)


def written(source, added, out):
    write(source, added, out)
    with out.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if out.suffix == ".tsv" else ","))


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text('Title\nid;n;prediction\n007;1,50;"é ""x"""\n;;\n008;-1;NA\n', "cp1252")
    return path


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_cells_stay_as_written(source, name):
    assert written(
        source, {"prediction": [-1, 2], "p": [0.1 + 0.2, 1.0]}, source.parent / name
    ) == [
        ["id", "n", "prediction_input", "prediction", "p"],
        ["007", "1,50", 'é "x"', "-1", "0.30000000000000004"],
        ["008", "-1", "NA", "2", "1.0"],
    ]
    assert {path.name for path in source.parent.iterdir()} == {"in.csv", name}


def test_parquet(source, tmp_path):
    out = tmp_path / "out.parquet"
    write(source, {"prediction": ["=a", "b"]}, out)
    assert pd.read_parquet(out).iloc[0].tolist() == ["007", "1,50", 'é "x"', "=a"]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-2+3", " +a", "-1e-3", "+5"]})
    rows = written(frame, {"prediction": ["-a", "-1"] * 3}, tmp_path / "out.csv")
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'@x", "'-2+3", "' +a", "-1e-3", "+5"]
    assert [row[1] for row in rows[1:3]] == ["'-a", "-1"]


def test_typed_cells_are_spelled_as_in_python(tmp_path):
    frame = pd.DataFrame(
        {"n": pd.array([1, None]), "day": pd.to_datetime(["2024-01-02", None]), "x": [0.5, None]}
    )
    assert written(frame, {"prediction": [True, False]}, tmp_path / "out.csv")[1:] == [
        ["1", "2024-01-02", "0.5", "True"],
        ["", "", "", "False"],
    ]


def test_bad_destinations(source, tmp_path):
    (tmp_path / "link.csv").symlink_to(source)
    for name, message in [
        ("out.xlsx", ".csv, .tsv or .parquet"),
        ("absent/out.csv", "not a folder"),
        ("link.csv", "is the input"),
    ]:
        with pytest.raises(UserError, match=message):
            check_destination(source, tmp_path / name)
    for table in (tmp_path, tmp_path / "*.csv"):
        with pytest.raises(UserError, match="would be read as part"):
            check_destination(table, tmp_path / "out.csv")
