import os
import socket
import threading
import time
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import mlflow
import pytest

from ensembles.errors import UserError
from ensembles.tracking import connection
from ensembles.tracking.connection import connect, connected, is_missing, redact
from tests.servers import free_port
from tests.tracking.registries import FORK, forked


@pytest.fixture
def use(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda uri: monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)


@contextmanager
def answering(status, kind, body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_the_chosen_stores_are_used_and_the_environment_is_left_alone(client, monkeypatch):
    with answering(200, "application/json", "{}") as server:
        registry = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
        before = dict(os.environ)
        found = connect()
    assert (found.tracking_uri, found._registry_uri) == (client.tracking_uri, registry)
    assert server.requests == 1
    assert dict(os.environ) == before


def test_two_processes_can_create_the_default_store_at_once(tmp_path, monkeypatch):
    (folder := tmp_path / "a b").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    start = FORK.Barrier(2)

    def work(name):
        start.wait()
        connect().create_registered_model(name)

    with forked(work, "a") as first, forked(work, "b") as second:
        first.join(120)
        second.join(120)
        assert first.exitcode == second.exitcode == 0
    assert [model.name for model in connect().search_registered_models()] == ["a", "b"]
    assert (folder / "mlflow.db").is_file()


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("http://me:hunter22@127.0.0.1:{port}", "does not answer"),
        ("postgresql+psycopg2://me:hunter22@127.0.0.1:{port}/db", "refused|not installed"),
        ("mysql+pymysql://127.0.0.1:{port}/db?password=hunter22", "refused|not installed"),
        ("htp://me:hunter22@127.0.0.1:{port}", "no scheme 'htp'"),
        ("uc:http://127.0.0.1:{port}", "neither aliases nor stages"),
        ("./mlruns", "folder"),
        ("sqlite:///.", "unable to open"),
        ("sqlite:///notes.txt", "not a database"),
        ("sqlite:///notes.txt/mlflow.db", "notes.txt"),
        ("sqlite://", "names no file"),
    ],
)
def test_an_unusable_store_is_named_without_its_password(use, tmp_path, uri, cause):
    (tmp_path / "notes.txt").write_text("Not a database. " * 20)
    use(uri.format(port=free_port()))
    with pytest.raises(UserError, match=f"({cause}).*Set MLFLOW_TRACKING_URI") as caught:
        connect()
    assert "hunter22" not in "".join(traceback.format_exception(caught.value))


def test_an_unreachable_registry_is_told_from_the_tracking_store(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(UserError, match="Set MLFLOW_REGISTRY_URI"):
        connect()


def test_a_server_that_never_replies_times_out(use, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use(f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(UserError, match="does not answer"):
            connect()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, "text/plain", ""), "MLFLOW_TRACKING_PASSWORD"),
        ((403, "text/plain", "Invalid Host header"), "--allowed-hosts"),
        ((200, "text/html", "<p>Sign in"), "not MLflow's"),
        ((503, "application/json", '{"error_code": "TEMPORARILY_UNAVAILABLE"}'), "failing"),
    ],
)
def test_a_wrong_answer_is_explained_without_retries(use, answer, cause):
    with answering(*answer) as server:
        use(f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(UserError, match=cause):
            connect()
    assert server.requests == 1


@pytest.mark.parametrize("status", [403, 404])
def test_a_private_or_missing_default_experiment_is_no_obstacle(use, status):
    with answering(status, "application/json", '{"error_code": "ANY"}') as server:
        use(f"http://127.0.0.1:{server.server_port}")
        assert connect().tracking_uri == mlflow.get_tracking_uri()


def test_a_server_that_goes_away_is_reported_after_few_retries(use, monkeypatch):
    pauses = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", pauses.append)
    with answering(200, "application/json", "{}") as server:
        use(f"http://me:hunter22@127.0.0.1:{server.server_port}")
        before = dict(os.environ)
        with pytest.raises(UserError, match="rerun resumes") as caught, connected() as client:
            server.shutdown()
            server.server_close()
            client.search_experiments()
    assert "hunter22" not in "".join(traceback.format_exception(caught.value))
    assert 3 < sum(pauses) < 15
    assert dict(os.environ) == before


def test_requests_hardly_wait_while_the_server_is_silent(use, monkeypatch):
    def comes_to(retries):
        for _ in range(3000):
            if os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] == retries:
                return True
            time.sleep(0.01)

    with answering(200, "application/json", "{}") as server:
        use(f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(connection, "connect", mlflow.MlflowClient)
        monkeypatch.setattr(connection, "TIMEOUT", 0.1)
        with connected():
            server.shutdown()  # Its socket still accepts.
            assert comes_to("0")
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            assert comes_to("2")
    assert "MLFLOW_HTTP_REQUEST_MAX_RETRIES" not in os.environ


def test_other_errors_and_the_users_own_retries_pass_through_a_connection(use, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "9")
    with answering(200, "application/json", "{}") as server:
        use(f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(KeyError), connected():
            assert os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] == "9"
            raise KeyError
    assert os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] == "9"


@pytest.mark.parametrize(
    ("answer", "missing"),
    [
        ((404, "application/json", '{"error_code": "RESOURCE_DOES_NOT_EXIST"}'), True),
        ((404, "text/html", "A proxy's page"), False),
        ((403, "text/plain", "Permission denied"), False),
    ],
)
def test_only_mlflows_own_answer_means_missing(answer, missing):
    with answering(*answer) as server, pytest.raises(mlflow.MlflowException) as caught:
        mlflow.MlflowClient(f"http://127.0.0.1:{server.server_port}").get_run("abc")
    assert is_missing(caught.value) == missing


@pytest.mark.parametrize(
    ("uri", "text", "clean"),
    [
        ("https://me:p%40ssword@h/x", "at {uri}/api: p@ssword", "at https://h/x/api: ***"),
        ("https://a-token@h", "{uri}", "https://h"),
        ("postgresql://me:a/b c@d@h/db", "({uri})", "(postgresql://h/db)"),
        ("postgresql://h/db?password=a@b&x=1", "{uri}", "postgresql://h/db?password=***&x=1"),
        ("http://me:a@h", "a table from {uri}", "a table from http://h"),
        ("sqlite:////a@b/m.db", "{uri} models:/m@champion", "{uri} models:/m@champion"),
    ],
)
def test_redaction_removes_credentials_and_nothing_else(use, uri, text, clean):
    use(uri)
    assert redact(text.format(uri=uri)) == clean.format(uri=uri)
