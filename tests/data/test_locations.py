import subprocess
import sys

import pytest

from ensembles.data.locations import absolute, expanded, relative, short_name, stem, storable
from ensembles.data.spec import DataSpec
from ensembles.errors import UserError


@pytest.mark.parametrize(
    ("location", "name", "short"),
    [
        ("data/sales.v2.csv", "sales.v2.csv", "sales.v2"),
        ("data/sales.csv.gz", "sales.csv.gz", "sales"),
        ("data/sales/", "sales", "sales"),
        ("data/sales-*.csv", "sales-*.csv", "sales-*"),
        ("s3://bucket/sales/*/*.parquet", "sales/*/*.parquet", "sales"),
        ("https://me:pw@host/my%20sales.csv?sig=a/b.c", "my sales.csv", "my sales"),
        ("postgresql://me:p/w@host/shop?sslmode=require", "shop", "shop"),
        ("postgresql://me:pw@host", "host", "host"),
        ("$WAREHOUSE", "$WAREHOUSE", "$WAREHOUSE"),
    ],
)
def test_names(location, name, short):
    assert (short_name(location), stem(location)) == (name, short)


@pytest.mark.parametrize(
    ("location", "whole"),
    [
        ("t.csv", "/base/t.csv"),
        ("parts/*.parquet", "/base/parts/*.parquet"),
        ("$5 deals.csv", "/base/$5 deals.csv"),
        ("file:///t.csv", "/t.csv"),
        ("sqlite:///shop.db", "sqlite:////base/shop.db"),
        *((same, same) for same in ("sqlite:////shop.db", "s3://b/t.csv", "$URL", "${DIR}/t.csv")),
    ],
)
def test_only_local_locations_become_absolute(location, whole):
    assert absolute(location, "/base") == whole


def test_a_study_names_its_tables_from_its_folder_and_without_credentials():
    secret = "postgresql://me:pw@h/db"
    join = [{"file": secret, "query": "q", "key": "k"}, {"query": "q", "key": "k"}]
    spec = DataSpec(target="y", file="/base/t.csv", test=secret, join=join)
    stored = spec.with_locations(lambda location: relative(location, "/base/studies"))
    assert (stored.file, stored.test) == ("../t.csv", "postgresql://***@h/db")
    assert [join.file for join in stored.join] == [stored.test, None]


def test_variables_are_filled_in_only_for_reading(monkeypatch):
    location = "postgresql://me:${SECRET}@h/db"
    with pytest.raises(UserError, match="environment variable SECRET"):
        expanded(location)
    monkeypatch.setenv("SECRET", "pw")
    assert expanded(storable(location)) == "postgresql://me:pw@h/db"
    assert expanded("$SECRET/a$SECRET.csv") == "pw/a$SECRET.csv"


@pytest.mark.parametrize("url", ["postgresql://me:pw@h/db", "https://h/t.csv?sig=abc&dl=1"])
def test_a_location_that_lost_its_credentials_asks_for_them(url):
    with pytest.raises(UserError, match=r"without its credentials.*--data"):
        expanded(storable(url))


def test_locations_load_no_heavy_library():
    code = "import sys, ensembles.data.locations; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
