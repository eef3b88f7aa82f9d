import gzip
import importlib.util
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import fsspec
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ensembles.data.dataset import load
from ensembles.data.reading import read_table
from ensembles.data.spec import DataSpec
from ensembles.errors import UserError
from tests.servers import unavailable

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "y"])
CSV = TABLE.to_csv(index=False).encode()


@pytest.fixture(scope="module")
def s3_endpoint():
    if not all(map(importlib.util.find_spec, ("moto", "s3fs"))):
        unavailable("needs moto and s3fs")
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch, tmp_path):
    """An empty s3://tables. Every setting is given, so that no client asks another host."""
    for name, value in {
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_ENDPOINT_URL_S3": s3_endpoint,
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    system = fsspec.filesystem("s3", endpoint_url=s3_endpoint, skip_instance_cache=True)
    system.mkdir("tables")
    yield system
    system.rm("tables", recursive=True)


def test_files_folders_and_globs_on_s3(bucket):
    bucket.pipe("tables/my table [1].csv.gz", gzip.compress(CSV))
    bucket.pipe("tables/parts/month=1/0.parquet", TABLE[:10].to_parquet())
    assert_frame_equal(read_table("s3://tables/my table [1].csv.gz"), TABLE)
    assert_frame_equal(read_table(bucket.url("tables/my table [1].csv.gz")), TABLE)
    assert len(read_table("s3://tables/parts")) == 10
    bucket.pipe("tables/parts/month=2/0.parquet", TABLE[10:].to_parquet())
    for source in ("s3://tables/parts/", "s3://tables/parts/month=?/*.parquet"):
        assert_frame_equal(read_table(source), TABLE.assign(month=[1] * 10 + [2] * 20))
    with pytest.raises(UserError, match=r"no file or folder s3://tables/absent\.csv"):
        read_table("s3://tables/absent.csv")
    with pytest.raises(UserError, match="takes no credentials"):
        read_table("s3://dummy-key:dummy-secret@tables/t.csv")


def test_a_study_finds_its_other_tables_on_s3(bucket):
    keyed = TABLE.assign(key=np.arange(30) % 3)
    bucket.pipe("tables/study/main.csv", keyed.to_csv(index=False).encode())
    bucket.pipe("tables/study/more.jsonl", b'{"key": 0, "b": 5}\n{"key": 1, "b": 6}\n{"key": 2}')
    bucket.pipe("tables/test.parquet", keyed[:3].to_parquet())
    join = [{"file": "more.jsonl", "key": "key"}]
    spec = DataSpec(file="main.csv", target="y", join=join, test="s3://tables/test.parquet")
    for source in ("s3://tables/study", "s3://tables/study/main.csv"):
        dataset = load(spec, source)
        assert (dataset.features, dataset.test_size) == (["a", "key", "b"], 3)


@pytest.fixture
def web():
    """A server that gives the table to one signed request, and notes every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_response(200 if self.path == "/t.csv?pass=open%2Fsesame%3D" else 403)
            self.end_headers()
            self.wfile.write(CSV)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_signed_url_is_requested_once_and_as_written(web):
    dataset = load(
        DataSpec(file="t.csv", target="y"), f"http://{web.host}/t.csv?pass=open%2Fsesame%3D"
    )
    assert_frame_equal(dataset.frame, TABLE)
    assert len(web.requests) == 1
    assert "sesame" not in repr(dataset)


@pytest.mark.parametrize("in_variable", [False, True])
@pytest.mark.parametrize(
    "url",
    ["http://me:sesame@{}/t.csv", "http://sesame@{}/t.csv", "http://{}/t.csv?v=sesame%2F&x=1"],
)
def test_a_refusal_shows_no_credential(web, monkeypatch, url, in_variable):
    monkeypatch.setenv("TABLE", location := url.format(web.host))
    with pytest.raises(UserError, match="403") as error:
        read_table("$TABLE" if in_variable else location)
    assert "sesame" not in "".join(traceback.format_exception(error.value))
