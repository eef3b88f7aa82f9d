import sqlite3
import traceback
from contextlib import closing
from datetime import datetime

import pytest
import sqlalchemy

from ensembles.data import records
from ensembles.data.dataset import load
from ensembles.data.locations import Query
from ensembles.data.reading import read_table
from ensembles.data.sources import fetch
from ensembles.data.spec import DataSpec
from ensembles.errors import UserError
from tests.servers import free_port, postgres

SETUP = """
CREATE TABLE sales AS
SELECT n % 4 AS shop, sin(n) AS size, (n % 3 = 0)::int::numeric AS sold, n > 40 AS late
FROM generate_series(1, 50) n;
CREATE TABLE shops AS SELECT n AS shop, 'town ' || n AS town FROM generate_series(0, 3) n;
"""


@pytest.fixture(scope="module")
def database():
    with postgres() as url:
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
            connection.execute(sqlalchemy.text(SETUP))
        yield url.replace("+psycopg2://tester@", "://tester:sesame-1@")


def test_column_types_hold_across_batches(database, monkeypatch):
    monkeypatch.setattr(records, "_BATCH_ROWS", 1)
    sql = """SELECT * FROM (VALUES
      (NULL, 1.5, true, DATE '2024-01-31', TIMESTAMPTZ '2024-01-31 01:00+01',
       '5% :off', '{"a": 1}'::json, '\\xff'::bytea, INTERVAL '1 minute',
       'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid),
      (7, 1234.125, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
      (8, 'NaN', false, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    ) AS t(late, exact, flag, day, moment, note, nested, bytes, took, uid);"""
    frame = read_table(Query(database, sql))
    assert frame.late[1:].tolist() == [7, 8]
    assert frame.exact.dropna().tolist() == [1.5, 1234.125]
    day = datetime(2024, 1, 31)
    assert frame.iloc[0, 2:9].tolist() == [True, day, day, "5% :off", "{'a': 1}", "\\xff", 60]
    assert frame.uid[0].startswith("a0eebc99-")


def test_a_study_on_a_database_runs_each_query_once(database, monkeypatch):
    monkeypatch.setenv("SHOP_URL", database)
    spec = DataSpec(
        file="$SHOP_URL",
        query="SELECT shop, size, sold FROM sales WHERE NOT late",
        join=[{"query": "SELECT * FROM shops", "key": "shop"}],
        test_query="SELECT shop, size, sold FROM sales WHERE late",
        target="sold",
    )
    sent = []

    def note(connection, cursor, statement, *rest):
        sent.append(statement)

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", note)
    try:
        dataset = load(spec, None)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", note)
    assert [s for s in sent if "FROM s" in s] == [spec.query, spec.join[0].query, spec.test_query]
    assert (dataset.features, dataset.test_size) == (["shop", "size", "town"], 10)
    assert dataset.frame.sold[:3].tolist() == [0, 0, 1]
    assert "sesame" not in repr(dataset) + repr(load(spec, database))


def test_a_fetched_query_is_not_run_again(database):
    table = fetch(Query(database, "SELECT random() AS draw"))
    assert read_table(table).draw[0] == read_table(table).draw[0]


@pytest.mark.parametrize(
    ("old", "new", "sql", "message"),
    [
        ("", "", "SELECT * FROM absent", '"absent" does not exist'),
        ("", "", "SELECT * FROM sales, shops", "'shop' twice"),
        ("", "", "SELECT * FROM sales WHERE false", "no rows"),
        ("", "", None, "is a database.*--query"),
        ("/postgres", "/absent", "SELECT 1", '"absent" does not exist'),
        ("postgresql:", "postgresql+absent:", "SELECT 1", "absent"),
        ("-1@", "@sesame@", "SELECT 1", "%40"),
        ("/postgres", "?connect_timeout=1&password=sesame&odd=1", "SELECT 1", "odd"),
    ],
)
def test_failures_name_their_cause_and_no_credential(database, monkeypatch, old, new, sql, message):
    monkeypatch.setenv("SHOP_URL", url := new.join(database.rsplit(old, 1)) if old else database)
    for location in (url, "$SHOP_URL"):
        with pytest.raises(UserError, match=message) as error:
            read_table(Query(location, sql) if sql else location)
        assert "sesame" not in "".join(traceback.format_exception(error.value))


def test_a_server_that_is_down_is_reported():
    with pytest.raises(UserError, match=r"postgres://\*\*\*@127.0.0.1.*refused"):
        read_table(Query(f"postgres://me:sesame@127.0.0.1:{free_port()}/shop", "SELECT 1"))


def test_a_query_changes_nothing(database, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as file:
        file.executescript("CREATE TABLE shops AS VALUES (1), (2), (3), (4)")
    for location in (database, f"sqlite:///{tmp_path}/shop.db", str(tmp_path / "shop.db")):
        for sql in ("DROP TABLE shops", "DELETE FROM shops RETURNING *"):
            with pytest.raises(UserError, match="failed"):
                read_table(Query(location, sql))
        assert len(read_table(Query(location, "SELECT * FROM shops"))) == 4
    with pytest.raises(UserError, match="no database"):
        read_table(Query(f"sqlite:///{tmp_path}/absent.db", "SELECT 1"))
    assert not (tmp_path / "absent.db").exists()


def test_no_password_is_printed_or_stored_by_a_whole_run(database, command, tmp_path, monkeypatch):
    sql = "SELECT shop, size, size * 2 + cos(size * 99) AS y FROM sales"
    (tmp_path / "study.yaml").write_text(
        "{name: m, data: {target: y}, folds: 3, repeats: 1,"
        " learners: {line: {model: sklearn.linear_model.Ridge, challenger: true}}}"
    )
    table = ("--data", database, "--query", sql)
    said = command("run", "--study", "study.yaml", *table, "--jobs", 1)
    said += command("predict", "--name", "m", *table, "--out", "out.csv")
    said += command("init", "--target", "y", *table, "--out", "new.yaml")
    said += (refusal := command.error("challenge", "--name", "m", "--jobs", 1))
    assert "without its credentials" in refusal
    monkeypatch.setenv("SHOP_URL", database)
    said += command("challenge", "--name", "m", "--data", "$SHOP_URL", "--jobs", 1)
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert len(read_table("out.csv")) == 50
    assert b"postgresql://***@" in stored
    assert b"sesame" not in stored + said.encode()
