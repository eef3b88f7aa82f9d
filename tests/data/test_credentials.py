import random
from urllib.parse import quote

import pytest

from ensembles.data.credentials import masked, redact


@pytest.mark.parametrize(
    ("url", "text", "clean"),
    [
        ("https://me:p%40ssword@h/x", "at {url}/api: p@ssword", "at https://h/x/api: ***"),
        ("https://a-token@h", "{url}", "https://h"),
        ("postgresql://me:a/b c@d@h/db", "({url})", "(postgresql://h/db)"),
        ("postgresql://h/db?password=a@b&x=1", "{url}", "postgresql://h/db?password=***&x=1"),
        ("s3://id:first1/second@b/k", 'bad bucket "id:first1"', 'bad bucket "id:***"'),
        ("", "got https://h/t.csv?sv=1&sig=abc today", "got https://h/t.csv?sv=1&sig=*** today"),
        ("", "'https://h/t?X-Amz-Signature=abc'", "'https://h/t?X-Amz-Signature=***'"),
    ],
)
def test_text_loses_its_credentials(url, text, clean):
    assert redact(text.format(url=url), url) == clean


@pytest.mark.parametrize(
    ("url", "safe"),
    [
        (
            "postgresql://me:pw@h:5432/db?sslmode=require",
            "postgresql://***@h:5432/db?sslmode=require",
        ),
        ("mysql+pymysql://me:12/a?b=c@d@h/db", "mysql+pymysql://***@h/db"),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dx", "mssql+pyodbc:///?odbc_connect=***"),
        ("https://token@h/t.csv", "https://***@h/t.csv"),
        ("https://h/t.csv?code=abc&format=csv", "https://h/t.csv?code=***&format=csv"),
        ("https://h/t.csv?YWJj==", "https://h/t.csv?***"),
        ("zip://t.csv::ftp://me:pw@h/t.zip", "zip://t.csv::ftp://***@h/t.zip"),
    ],
)
def test_a_masked_url_shows_where_its_credentials_were(url, safe):
    assert masked(url) == masked(safe) == redact(safe) == safe


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me@h/db",
        "postgresql://me:${PASSWORD}@h/db",
        "https://h/t.csv?token=${TOKEN}",
        "https://h:8080/people/a@b.csv",
        "abfs://container@account.example/t.csv",
        "s3://bucket/year=202?/part-?.parquet",
        "sqlite:////a@b/m.db",
    ],
)
def test_a_url_without_credentials_stays_whole(url):
    assert masked(url) == redact(url, url) == url


def test_no_password_survives_whatever_it_holds():
    draw = random.Random(0)
    for _ in range(500):
        password = "Zq".join(["", *draw.choices("/@:?#&=;% '\"$", k=3), ""])
        for written in (password, quote(password, safe="")):
            url = f"{draw.choice(['https', 'postgresql', 'ftp'])}://me:{written}@host/db"
            assert "Zq" not in masked(url) + redact(f"Cannot use {url}: {password}.", url)
