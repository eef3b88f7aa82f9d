"""Each public table, from the file as saved to predictions, with the automatic study."""

import yaml

from .commands import cold_start
from .tables import catalogue


def measure(settings):
    for about in catalogue(settings):
        table = settings.data / "tables" / about["file"]
        options = {key: about[key] for key in ("target", "group", "time")} | {
            "drop": ",".join(about["drop"])
        }
        words = [word for key, value in options.items() if value for word in (f"--{key}", value)]
        with cold_start() as timed:
            if names := about["read_kwargs"].get("names"):
                study = {"data": {"target": about["target"], "read": {"names": names}}}
                (timed.folder / "study.yaml").write_text(yaml.safe_dump(study))
                words += ["--study", "study.yaml"]
            seconds, (result,) = timed(
                "ensembles", "run", "--data", table, *words, "--name", "m", "--json"
            )
            predicting, _ = timed(
                "ensembles", "predict", "--name", "m", "--data", table, "--version", 1
            )
        verdict = result["verdict"]
        best = next(
            entry for entry in result["leaderboard"] if entry["name"] == verdict["challenger"]
        )
        yield {
            "table": about["file"],
            "design": result["design"],
            "run_s": seconds,
            "fit_cpu_s": result["fits"]["seconds"],
            "predict_s": predicting,
            "holdout": best["holdout"][result["metric"]],
            "promoted": verdict["promoted_version"],
            "reason": verdict["reason"],
        }
