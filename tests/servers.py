"""Real services on loopback for tests: PostgreSQL and `mlflow server`."""

import importlib.util
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests


def unavailable(reason):
    """Skip the test, or fail it where every service is meant to be installed."""
    if os.environ.get("ENSEMBLES_REQUIRE_SERVICES") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def postgres():
    """Yields the URI of an empty database."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb or not importlib.util.find_spec("psycopg2"):
        unavailable("needs PostgreSQL's initdb, and psycopg2")
    programs = Path(initdb).resolve().parent
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="ensembles-postgres-") as folder:
        options = {"cwd": folder}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        create = "-D data -U tester -A trust -E UTF8 --locale=C --no-sync"
        subprocess.run(
            [programs / "initdb", *create.split()], check=True, stdout=subprocess.DEVNULL, **options
        )
        port = free_port()
        serve = f"-D data -h 127.0.0.1 -p {port} -F -c unix_socket_directories= -c jit=off"
        ping = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "tester"]
        with service(
            [programs / "postgres", *serve.split()],
            Path(folder, "postgres.log"),
            lambda: subprocess.run(ping).returncode == 0,
            signal.SIGQUIT,
            **options,
        ):
            yield f"postgresql+psycopg2://tester@127.0.0.1:{port}/postgres"


@contextmanager
def mlflow_server(folder, store=None, admin_password=None):
    """Yields the URL of a server that proxies artifacts, which it keeps in `folder`.

    `store` is a database URI, by default `folder`/mlflow.db: copy `empty_store` there to save time.
    With `admin_password` it has basic auth, and every user may read everything.
    """
    folder, port = Path(folder), free_port()
    url = f"http://127.0.0.1:{port}"
    command = [
        *(sys.executable, "-m", "mlflow", "server", "--workers", "1"),
        *("--host", "127.0.0.1", "--port", str(port)),
        *("--backend-store-uri", store or f"sqlite:///{folder / 'mlflow.db'}"),
        *("--artifacts-destination", str(folder / "artifacts")),
    ]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW_", "PYTEST_"))}
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
    if admin_password:
        command += ["--app-name", "basic-auth"]
        (folder / "auth.ini").write_text(
            "[mlflow]\ndefault_permission = READ\ndatabase_uri = sqlite:///auth.db\n"
            f"admin_username = admin\nadmin_password = {admin_password}\n"
            # Or each request would hash a password.
            "auth_cache_ttl_seconds = 600\n"
        )
        settings |= {
            "MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini"),
            "MLFLOW_FLASK_SERVER_SECRET_KEY": "for tests",
        }
    log = folder / "server.log"
    with service(
        command, log, answers(f"{url}/health"), signal.SIGKILL, cwd=folder, env=inherited | settings
    ):
        yield url


def answers(url):
    def ready():
        with suppress(requests.ConnectionError):
            return requests.get(url, timeout=60).ok

    return ready


@contextmanager
def service(command, log, ready, stop, **options):
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        deadline = time.monotonic() + 180
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        process.wait()
