"""Reaching MLflow, or saying within seconds why it cannot be reached."""

import re
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, unquote, unquote_plus

import mlflow
import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from ..errors import UserError

TIMEOUT = 5
_USERINFO = re.compile(r"(?<=://)[^\s/]*@")
_SECRET_PARAMETER = re.compile(
    r"(?i)(?<=[?&;])([\w.-]*(?:password|passwd|pwd|secret|token|key)=)([^&;\s'\"]+)"
)
# Shorter secrets are hidden inside URIs only: elsewhere they are likelier to be ordinary text.
_DISTINCTIVE = 6


def connect() -> MlflowClient:
    """A client whose tracking store and registry both answer."""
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
    """`text` without the user names and passwords of any URI in it, nor of MLflow's elsewhere."""
    for uri in {mlflow.get_tracking_uri(), mlflow.get_registry_uri()}:
        secrets = [value for _, value in _SECRET_PARAMETER.findall(uri)]
        # Taken whole, since an unescaped password may hold spaces and slashes.
        userinfo = _SECRET_PARAMETER.sub("", uri).partition("://")[2].rpartition("@")[0]
        if userinfo and not userinfo.startswith("/"):
            text = text.replace(f"://{userinfo}@", "://")
            secrets.append(userinfo.partition(":")[2])
        for secret in secrets:
            for spelling in (secret, unquote(secret), unquote_plus(secret), quote(secret, safe="")):
                if len(spelling) >= _DISTINCTIVE:
                    text = text.replace(spelling, "***")
    return _SECRET_PARAMETER.sub(r"\1***", _USERINFO.sub("", text))


def is_store_error(error: Exception) -> bool:
    """Whether the store refused or went away, which is no fault of the code."""
    return isinstance(error, MlflowException | sqlalchemy.exc.SQLAlchemyError)


def _probe(uri: str) -> None:
    scheme = re.split("[:+]", uri)[0]
    if scheme in ("http", "https"):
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
        response = http_request(
            get_default_host_creds(uri),
            "/api/2.0/mlflow/experiments/get",
            "GET",
            params={"experiment_id": "0"},
            max_retries=0,
            timeout=TIMEOUT,
            raise_on_status=False,
        )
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
