"""How long each way in keeps people waiting."""

import signal
import sys

import requests

from tests.servers import answers, free_port, service
from tests.support import ROOT, mixed

from .commands import cold_start
from .stopwatch import median_seconds


def measure(settings):
    with cold_start() as timed:
        yield {
            "help_s": median_seconds(lambda: timed("ensembles", "--help"), 5),
            "option_error_s": median_seconds(
                lambda: timed("ensembles", "run", "--metric", "x", fails=True), 5
            ),
        }
        seconds, results = timed("mlflow", "run", ROOT, "--env-manager", "local", "-P", "json=true")
        yield {"demo_s": seconds, "outcomes": [result["verdict"]["outcome"] for result in results]}
    with cold_start() as timed:
        frame = mixed(30_000)
        frame.to_csv(timed.folder / "t.csv", index=False)
        run = "ensembles", "run", "--data", "t.csv", "--target", "label", "--name", "m", "--json"
        for limit in (10, 20):
            seconds, (result,) = timed(*run, "--time-limit", limit)
            finished = [entry["name"] for entry in result["leaderboard"] if not entry["error"]]
            yield {"time_limit_s": limit, "took_s": seconds, "finished": finished}
        port = free_port()
        url, rows = f"http://127.0.0.1:{port}", frame.drop(columns="label")
        serve = (
            f"-m mlflow models serve -m models:/m@champion -p {port} --env-manager local".split()
        )
        options = {"cwd": timed.folder, "env": timed.environment}
        with service(
            [sys.executable, *serve],
            timed.folder / "log",
            answers(f"{url}/ping"),
            signal.SIGKILL,
            **options,
        ):

            def seconds_for(count):
                request = {
                    "data": rows[:count].to_csv(index=False).encode(),
                    "headers": {"Content-Type": "text/csv"},
                }
                return median_seconds(
                    lambda: requests.post(f"{url}/invocations", **request).raise_for_status(), 7
                )

            yield {
                "served_row_ms": 1000 * seconds_for(1),
                "served_30000_rows_s": seconds_for(30_000),
            }
