"""The three efforts against AutoGluon `medium` and `best`, on tables that tuning never saw.

AutoGluon's figures are read from peer_results.jsonl. With --autogluon, those that the file lacks
are measured and added to it. --other-tables takes the tuning tables instead.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from . import peers
from .verdicts import run_over_fit

RECORD = Path(__file__).with_name("peer_results.jsonl")
# Each effort, and the preset that it is held against.
RIVALS = {"fast": "medium", "default": "best", "best": "best"}
# These two are measured on the smallest table alone.
LARGER_TIME_LIMIT, LAYOUTS = 180, ("time", "group")


def catalogue(settings):
    """Every third table is set aside. Those with free text or a time order are left out."""
    listed = json.loads((settings.data / "pool" / "pool.json").read_text())
    return [
        about
        for place, about in enumerate(listed)
        if (place % 3 == 2) != settings.other_tables and not (about["text"] or about["time"])
    ]


def measure(settings):
    tables, rows = catalogue(settings), []
    for about in tables:
        rows.append(measure_table(settings, about, about is min(tables, key=lambda t: t["rows"])))
        yield rows[-1]
    yield summarise(rows)


def measure_table(settings, about, at_length):
    frame = pd.read_parquet(settings.data / "pool" / about["file"])
    train, test = peers.split(frame, settings.split)
    problem = train, test, about["target"], about["task"]
    row = {"table": about["file"], "autogluon": peer_results(settings, about["file"], problem)}
    for effort in RIVALS:
        row[effort] = peers.scored(peers.ours, *problem, effort=effort)
    row["run"] = run_over_fit(frame, about["target"], about["task"])
    if at_length:
        row["longer"] = peers.scored(
            peers.ours, *problem, effort="best", time_limit=LARGER_TIME_LIMIT
        )
        for layout in LAYOUTS:
            row[f"run_by_{layout}"] = run_over_fit(frame, about["target"], about["task"], layout)
    return row


def peer_results(settings, table, problem):
    lines = map(json.loads, RECORD.read_text().splitlines() if RECORD.exists() else [])
    known = {
        line["preset"]: line
        for line in lines
        if line["table"] == table and line.get("split", 0) == settings.split and "error" in line
    }
    for preset in peers.PRESETS:
        if preset not in known and settings.autogluon:
            fit = peers.sides(settings, peers.PRESETS[preset])["autogluon"]
            about = {"table": table, "preset": preset, "split": settings.split}
            known[preset] = about | peers.scored(fit, *problem)
            with RECORD.open("a") as file:
                print(json.dumps(known[preset]), file=file)
    return known


def summarise(rows):
    """Errors are ours over AutoGluon's; speed-ups are AutoGluon's time over ours."""

    def ratios(effort, preset, key):
        both = [row for row in rows if preset in row["autogluon"]]
        return np.array([row[effort][key] / row["autogluon"][preset][key] for row in both])

    summary = {}
    for effort, preset in RIVALS.items():
        if len(errors := ratios(effort, preset, "error")):
            summary[f"{effort}_against_{preset}"] = {
                "tables": len(errors),
                "won": int((errors < 1).sum()),
                "error_geometric_mean": np.exp(np.log(errors).mean()),
                "error_worst": errors.max(),
                "fit_speedup": _spread(1 / ratios(effort, preset, "fit_s")),
            }
    for key in ("batch_s", "row_ms"):
        if len(times := ratios("default", "medium", key)):
            summary[f"{key}_speedup_against_medium"] = _spread(1 / times)
    for step in ("run", "refresh"):
        summary[f"{step}_over_fit"] = _spread([row["run"][f"{step}_over_fit"] for row in rows])
    (smallest,) = [row for row in rows if "longer" in row]
    for layout in LAYOUTS:
        summary[f"run_over_fit_by_{layout}"] = smallest[f"run_by_{layout}"]["run_over_fit"]
    summary["longer_over_best_error"] = smallest["longer"]["error"] / smallest["best"]["error"]
    return summary


def _spread(values):
    return {"least": min(values), "median": np.median(values), "most": max(values)}
