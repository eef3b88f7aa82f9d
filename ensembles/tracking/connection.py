"""Connecting to MLflow, and telling its failures apart: unreachable, forbidden or missing."""

import os
import re
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import mlflow
import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from ..data import credentials
from ..errors import UserError
from .private import ask_once

TIMEOUT = 5
# With MLflow's own settings a request waits four minutes for a dead server, and twenty for one
# that hangs. Each has here its value for a server that is there, and for one that is not.
_PATIENCE = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": ("2", "0"),
    "MLFLOW_HTTP_REQUEST_TIMEOUT": ("30", "1"),
}
_MISSED_PROBES = 3


@contextmanager
def connected() -> Iterator[MlflowClient]:
    """Connect for the length of a block, in which a lost server or a refusal is a UserError."""
    client = connect()
    servers = {uri for uri in (client.tracking_uri, mlflow.get_registry_uri()) if is_server(uri)}
    try:
        with _limited_patience(servers):
            yield client
    except Exception as error:
        if is_denied(error):
            raise UserError(
                "MLflow denied permission. Reading needs READ, and a change needs EDIT, on the "
                "registered model and on the experiment. Ask their owner for that; "
                "MLFLOW_EXPERIMENT_NAME chooses an experiment of your own."
            ) from None
        # A failed download or upload comes in many wrappings, so ask the server itself.
        if lost := _lost(servers):
            raise UserError(
                f"Lost the MLflow server {redact(lost)}. Run the same command again when it is "
                "back: a rerun resumes, with the fits that were finished."
            ) from None
        raise


@contextmanager
def _limited_patience(servers: set[str]) -> Iterator[None]:
    """Shorten MLflow's waits, unless the user has set them.

    While a server is silent they are all but none, or each step that tidies up after a failed
    request would wait as long again.
    """
    names = [name for name in _PATIENCE if servers and name not in os.environ]
    done = threading.Event()

    def watch() -> None:
        missed = 0
        while not done.wait(TIMEOUT):
            missed = missed + 1 if _lost(servers) else 0
            wait_as_for(missed >= _MISSED_PROBES)

    def wait_as_for(silent: bool) -> None:
        with changing:
            if not done.is_set():
                os.environ.update({name: _PATIENCE[name][silent] for name in names})

    changing = threading.Lock()
    if names:
        wait_as_for(silent=False)
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        with changing:
            done.set()
            for name in names:
                del os.environ[name]


def _lost(servers: set[str]) -> str | None:
    """A server that does not answer as MLflow does, with the cause."""
    for uri in servers:
        try:
            _probe_server(uri)
        except UserError as cause:
            return f"{uri}: {cause}"
    return None


def connect() -> MlflowClient:
    """Return a client whose tracking store and registry both answer."""
    tracking, registry = mlflow.get_tracking_uri(), mlflow.get_registry_uri()
    uri = tracking
    try:
        for uri in dict.fromkeys([tracking, registry]):
            _probe(uri)
        uri = tracking
        return MlflowClient(tracking, registry)
    except Exception as error:  # Each driver, plugin and transport has its own error types.
        variable = "MLFLOW_TRACKING_URI" if uri == tracking else "MLFLOW_REGISTRY_URI"
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        message = (
            f"Cannot use the MLflow store {uri}: {cause}. Set {variable} to a running server "
            "(http://HOST:PORT) or a database (sqlite:///mlflow.db), or unset it."
        )
        # Not chained, because the original message may hold credentials.
        raise UserError(redact(message)) from None


def redact(text: str) -> str:
    """Return `text` without the credentials of any URL in it, nor MLflow's in any spelling."""
    return credentials.redact(text, mlflow.get_tracking_uri(), mlflow.get_registry_uri())


def is_store_error(error: Exception) -> bool:
    """Whether the store refused or went away, which is no fault of the code."""
    return isinstance(error, MlflowException | sqlalchemy.exc.SQLAlchemyError)


def is_server(uri: str) -> bool:
    """Whether `uri` is the address of an MLflow server, and not of a database or of Databricks."""
    return uri.startswith(("http:", "https:"))


def is_missing(error: Exception) -> bool:
    """Whether the store answered that there is no such thing. No other failure means that."""
    # Unity Catalog also uses the shorter code.
    return getattr(error, "error_code", None) in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")


def is_denied(error: Exception) -> bool:
    """Whether the store refused for want of permission."""
    return getattr(error, "error_code", None) == "PERMISSION_DENIED"


def unless_missing(read: Callable[..., Any], *args: Any) -> Any:
    """Return `read(*args)`, or None if the store has no such thing."""
    try:
        return read(*args)
    except MlflowException as error:
        if is_missing(error):
            return None
        raise


@contextmanager
def unless_denied() -> Iterator[None]:
    """Leave the block quietly if the store refuses for want of permission."""
    try:
        yield
    except MlflowException as error:
        if not is_denied(error):
            raise


def _probe(uri: str) -> None:
    scheme = re.split("[:+]", uri)[0]
    if is_server(uri):
        _probe_server(uri)
    elif scheme == "sqlite":
        _probe_sqlite(uri)
    elif scheme in ("postgresql", "mysql", "mssql"):
        _probe_database(uri, "timeout" if scheme == "mssql" else "connect_timeout")
    elif scheme == "uc":
        raise UserError("open-source Unity Catalog has neither aliases nor stages")
    elif scheme == "file" or not (":" in uri or scheme.startswith("databricks")):
        raise UserError("a folder cannot hold a registry safely")
    elif not scheme.startswith("databricks"):
        try:
            MlflowClient(uri, uri).search_registered_models(max_results=1)
        except MlflowException as error:
            if "unsupported URI" not in error.message:
                raise
            raise UserError(f"MLflow knows no scheme {scheme!r}") from None


def _probe_server(uri: str) -> None:
    try:
        response = ask_once(uri, TIMEOUT)
    except MlflowException as error:
        problem = (
            "its TLS handshake failed" if "SSLError" in error.message else "it does not answer"
        )
        raise UserError(problem) from None
    status = response.status_code
    if status == 401:
        raise UserError(
            "it wants a valid MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, "
            "or MLFLOW_TRACKING_TOKEN"
        )
    if status == 403 and "Host header" in response.text:
        raise UserError("its --allowed-hosts does not list this host name")
    # That this one experiment is private or gone says nothing against the server.
    speaks_json = "json" in response.headers.get("Content-Type", "")
    if status != 403 and not (speaks_json and (response.ok or "error_code" in response.text)):
        raise UserError(f"its answer (HTTP {status}) is not MLflow's")
    if status >= 500:
        raise UserError(f"it is failing (HTTP {status})")


def _probe_database(uri: str, timeout_option: str) -> None:
    try:
        engine = sqlalchemy.create_engine(
            uri, poolclass=sqlalchemy.NullPool, connect_args={timeout_option: TIMEOUT}
        )
    except ImportError as error:
        raise UserError(f"its driver, {error.name}, is not installed") from None
    engine.connect().close()


def _probe_sqlite(uri: str) -> None:
    url = sqlalchemy.make_url(uri)
    if url.database in (None, "", ":memory:"):
        raise UserError("it names no file")
    if url.query.get("uri"):
        _probe_database(uri, "timeout")
        return
    path = Path(str(url.database)).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=20)) as database:
        if _is_empty(database):
            _create_tables(database)


def _is_empty(database: sqlite3.Connection) -> bool:
    return not database.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()


def _create_tables(database: sqlite3.Connection) -> None:
    """Build the store aside and copy it in whole, so that no rival or kill meets half of one."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        draft = Path(folder, "draft.db")
        MlflowClient(sqlalchemy.URL.create("sqlite", database=str(draft)).render_as_string())
        # In this mode the lock outlives the transaction, and is held until the file is closed.
        database.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; ROLLBACK")
        if _is_empty(database):
            with closing(sqlite3.connect(draft)) as source:
                source.backup(database)
