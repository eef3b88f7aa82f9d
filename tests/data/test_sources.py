import bz2
import gc
import gzip
import lzma
import random
import zipfile
from datetime import datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet

from ensembles.data import chunks, limits, records
from ensembles.data.reading import read_table
from ensembles.data.sources import fetch, read_cells, read_chunks
from ensembles.data.spec import ReadOptions
from ensembles.errors import UserError

TABLE = pd.DataFrame(
    {
        "code": ["007", "008", "009", "010"],
        "city": ["Zürich", "Oslo", None, "Oslo"],
        "day": pd.date_range("2024-01-13", periods=4, unit="us"),
        "amount": [0.1, 2.0, None, 1e-9],
        "count": [1, 20, 3, 7],
        "ok": [True, False, True, True],
    }
)
CSV = TABLE.to_csv(index=False).encode()
JSON_LINES = TABLE.to_json(orient="records", lines=True, date_format="iso").encode()


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


WRITERS = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "t.CSV.BZ2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "t.tsv.xz": lambda path: path.write_bytes(lzma.compress(CSV.replace(b",", b"\t"))),
    "t.csv.zst": lambda path: path.write_bytes(pa.compress(CSV, "zstd")),
    "t.csv.lz4": lambda path: path.write_bytes(pa.compress(CSV, "lz4")),
    "t.zip": lambda path: zipped(path, {"in/t.csv": CSV, "__MACOSX/._t.csv": b"\0"}),
    "t.jsonl": lambda path: path.write_bytes(b"\xef\xbb\xbf" + JSON_LINES + b"\r\n"),
    "t.ndjson.gz": lambda path: path.write_bytes(gzip.compress(JSON_LINES)),
    "t.feather": TABLE.to_feather,
    "polars.arrow": lambda path: (
        pl.from_pandas(TABLE).cast({"city": pl.Categorical}).write_ipc(path)
    ),
    "indexed.parquet": TABLE.set_index("code").to_parquet,
    "shuffled index.parquet": TABLE.set_axis([5, 1, 9, 2]).to_parquet,
    "t [1].csv": lambda path: path.write_bytes(CSV),
}


@pytest.fixture
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 3)
    monkeypatch.setattr(records, "_BATCH_BYTES", 1)


def rows_of(source, **keywords):
    found = list(read_chunks(source, ReadOptions(), **keywords))
    assert len({pa.table(chunk.columns).schema for chunk in found}) == 1
    return [
        (chunk.place(number), list(row.values()))
        for chunk in found
        for number, row in enumerate(pa.table(chunk.columns).to_pylist())
    ]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name, tiny_chunks):
    WRITERS[name](tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), TABLE, check_exact=True)


@pytest.mark.parametrize(
    ("suffix", "pattern"), [("parquet", ""), ("parquet", "part-*"), ("csv.gz", "*.csv.gz")]
)
def test_files_are_stacked_by_number_and_their_columns_matched_by_name(tmp_path, suffix, pattern):
    for number, part in ((2, TABLE[:2]), (10, TABLE[2:].iloc[:, ::-1])):
        save = part.to_parquet if suffix == "parquet" else part.to_csv
        save(tmp_path / f"part-{number}.{suffix}", index=False)
    for marker in ("_SUCCESS", f".part-2.{suffix}", "README.md"):
        (tmp_path / marker).write_text("not a table")
    assert_frame_equal(read_table(tmp_path / pattern), TABLE)
    assert rows_of(tmp_path / pattern)[3][0].endswith(f" of part-10.{suffix}")


def test_partitions_are_columns_and_later_files_may_grow(tmp_path):
    files = {
        "month=9/shop=007": {"a": [1], "b": [None], "c": [1]},
        "month=10/shop=A%2FB": {"a": [2.5], "b": ["x"], "c": ["many"], "new": [True]},
        "month=__HIVE_DEFAULT_PARTITION__/shop=8": {"a": [3], "b": ["y"], "c": [2]},
    }
    for folder, columns in files.items():
        (tmp_path / folder).mkdir(parents=True)
        parquet.write_table(pa.table(columns), tmp_path / folder / "0.parquet")
    for source in (tmp_path, tmp_path / "month=*"):
        assert [row for _, row in rows_of(source)] == [
            [1.0, None, "1", 9, "007", None],
            [2.5, "x", "many", 10, "A/B", True],
            [3.0, "y", "2", None, "8", None],
        ]


def test_unusual_stored_types_become_plain_ones(tmp_path):
    columns = {"list": [[1], None], "bytes": [b"ok", b"\xff"], "exact": [Decimal("1.50"), None]}
    parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").iloc[0].tolist() == ["[1]", "ok", 1.5]
    TABLE.set_axis(pd.RangeIndex(10, 18, 2, name="row")).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").row.tolist() == [10, 12, 14, 16]


def test_json_lines_may_show_a_key_or_its_type_late(tmp_path, tiny_chunks):
    lines = ['{"a": 1, "b": null}', "", "{}", '{"a": 2.5, "b": "x"}', '{"c": {"d": 1}, "b": 3}']
    (tmp_path / "t.jsonl").write_text("\n".join(lines))
    assert rows_of(tmp_path / "t.jsonl") == [
        ("row 1", [1.0, None, None]),
        ("row 2", [None, None, None]),
        ("row 3", [2.5, "x", None]),
        ("row 4", [None, "3", "{'d': 1}"]),
    ]


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_chunks_hold_each_row_once_wherever_the_file_turns_irregular(
    tmp_path, tiny_chunks, seed, keep
):
    draw = random.Random(seed)
    odd = [
        (",,", ["", ""]),
        ("-,-,", ["-", "-"]),
        ("---,---,", None),
        ("", None),
        ("1,short", ["1", "short"]),
        ('2, "spaced",', ["2", "spaced"]),
        ('3,"two\nlines",', ["3", "two\nlines"]),
    ]
    lines = [(f"{n},plain text,", [str(n), "plain text"]) for n in range(40)]
    for line in draw.sample(odd, 3):
        lines.insert(draw.randrange(1, 40), line)
    text, expected = "a,b,\n", []
    for line, row in lines:
        if row and (keep or row[0].isdigit()):
            expected.append((f"line {text.count(chr(10)) + 1}", row))
        text += line + "\n"
    (tmp_path / "t.csv").write_text(text)
    assert rows_of(tmp_path / "t.csv", keep_blank_rows=keep) == expected
    if not keep:
        assert read_cells(tmp_path / "t.csv", ReadOptions()).place(39) == expected[39][0]


def test_blank_rows_are_kept_at_the_top_in_one_column_and_in_a_sheet(tmp_path):
    (tmp_path / "top.csv").write_text("a,b\n,\n1,2\n")
    (tmp_path / "one.csv").write_text('a\n1\n\n""\n-\n2\n\n')
    pd.DataFrame({"a": [1, None, 3], "b": [2, None, 4]}).to_excel(tmp_path / "t.xlsx", index=False)
    for name, column in [
        ("top.csv", ["", "1"]),
        ("one.csv", ["1", "", "", "-", "2"]),
        ("t.xlsx", [1, None, 3]),
    ]:
        assert [row[0] for _, row in rows_of(tmp_path / name, keep_blank_rows=True)] == column


def test_a_column_without_a_name_is_kept_if_any_row_fills_it(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,,\n" + "1,2,,\n" * 300 + "3,4,,late\n")
    assert list(read_table(tmp_path / "t.csv")) == ["a", "b", "column_4"]


def test_only_a_whole_table_has_a_size_limit(tmp_path, monkeypatch):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 1000))
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match="limit"):
        read_table(path)
    assert sum(len(chunk.columns["a"]) for chunk in read_chunks(path, ReadOptions())) == 1000


def test_a_copy_lasts_as_long_as_its_cells(tmp_path):
    WRITERS["t.csv.gz"](tmp_path / "t.csv.gz")
    table = fetch(tmp_path / "t.csv.gz")
    copy, cells = table.parts[0].path, read_cells(table, ReadOptions())
    del table
    gc.collect()
    assert cells.place(1) == "line 3"
    del cells
    gc.collect()
    assert not copy.parent.exists()


def as_parquet(frame):
    return frame.to_parquet()


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({"t.csv": gzip.compress(CSV)}, "t.csv", "If it is compressed"),
        ({"t.csv.gz": gzip.compress(CSV)[:-20]}, "t.csv.gz", "cannot be decompressed"),
        ({"t.csv.zst": CSV}, "t.csv.zst", "cannot be decompressed"),
        ({"t.feather": CSV}, "t.feather", "cannot be read"),
        ({"t.jsonl": b'{"a": 1}\n\n{"a": 2'}, "t.jsonl", "line 3: .* is not a JSON object"),
        ({"t.json": b'[{"a": 1}]'}, "t.json", "one row a line"),
        ({"t.jsonl": b""}, "t.jsonl", "no rows"),
        ({"t.csv": CSV}, "", "folder without Parquet files"),
        ({}, "*.csv", "no file that matches"),
        ({"1.csv": CSV, "2.csv": b"code,x\n1,2\n"}, "*.csv", "2.csv and 1.csv differ in 'amount'"),
        ({"1.csv": CSV, "2.jsonl": JSON_LINES}, "*", "matches 2 files"),
        ({"1.pq": as_parquet(TABLE), "2.pq": as_parquet(TABLE[["ok"]])}, "", "different tables"),
        ({"1.parquet": as_parquet(TABLE), "2.parquet": b""}, "", "2.parquet cannot be read"),
        ({"1.parquet": as_parquet(TABLE), "_delta_log/0.json": b""}, "", "deleted rows"),
        ({"t.csv": b"a,b\n1,2\n" + b"x" * 200_000 + b",3\n"}, "t.csv", "line 3: a cell has over"),
    ],
)
def test_bad_sources_are_refused_by_name(tmp_path, files, source, message):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / source)


def test_an_archive_of_several_files_says_how_to_choose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zipped("both.zip", {"t.csv": CSV, "other.csv": b"a\n1\n"})
    with pytest.raises(UserError, match=r"zip://FILE::both\.zip"):
        read_table("both.zip")
    assert read_table("zip://t.csv::both.zip").day[0] == datetime(2024, 1, 13)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("seed", range(8))
def test_a_chunk_never_ends_inside_a_quoted_cell(tmp_path, tiny_chunks, seed, end):
    draw = random.Random(seed)
    written = {
        "x": "x",
        '5" nail': '5" nail',
        f'"a{end}1,2{end}"': f"a{end}1,2{end}",
        '"é"""': 'é"',
    }
    rows = [["x", "x"]] * 12 + [draw.choices(list(written), [9, 1, 1, 1], k=2) for _ in range(30)]
    text = "".join(",".join(row) + end for row in [["a", "b"], *rows])
    (tmp_path / "t.csv").write_bytes(text.encode("utf-16"))
    found = [row for _, row in rows_of(tmp_path / "t.csv")]
    assert found == [[written[cell] for cell in row] for row in rows]
