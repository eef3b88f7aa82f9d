"""`AutoEnsemble*` against AutoGluon `medium`: error, fitting time and prediction time."""

import json

import numpy as np
import pandas as pd

from . import peers


def catalogue(settings):
    return json.loads((settings.data / "tables" / "tables.json").read_text())


def measure(settings):
    """The tables with a reference figure or, with --other-tables, the rest. Splits are by row."""
    for about in catalogue(settings):
        if ("autogluon_medium" in about) == settings.other_tables:
            continue
        path, target, task = (
            settings.data / "tables" / about["file"],
            about["target"],
            about["task"],
        )
        read = {"engine": "calamine"} if path.suffix == ".xlsx" else about["read_kwargs"]
        frame = (pd.read_excel if path.suffix == ".xlsx" else pd.read_csv)(path, **read)
        frame = frame.drop(columns=about["drop"]).dropna(subset=target)
        train, test = peers.split(frame, settings.split)
        row = {"table": path.stem, "split": settings.split}
        for side, fit in peers.sides(settings, peers.PRESETS["medium"]).items():
            row[side] = peers.scored(fit, train, test, target, task)
        yield row


def summarise(rows):
    """Ours over AutoGluon's for the error; theirs over ours for each time."""

    def ratios(key):
        return np.array([row["ours"][key] / row["autogluon"][key] for row in rows])

    return {
        "error_geometric_mean": np.exp(np.log(ratios("error")).mean()),
        "error_worst": ratios("error").max(),
        "fit_speedup_least": 1 / ratios("fit_s").max(),
        **{
            f"{key}_speedup_median": np.median(1 / ratios(key))
            for key in ("fit_s", "row_ms", "batch_s")
        },
    }


def plot(rows, path):
    from matplotlib.figure import Figure

    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        ours, theirs = row["ours"], row["autogluon"]
        seconds, errors = [ours["fit_s"], theirs["fit_s"]], [ours["error"] / theirs["error"], 1]
        axes.plot(seconds, errors, color="0.8", zorder=1)
        marks = [
            axes.scatter(x, y, color=c, zorder=2)
            for x, y, c in zip(seconds, errors, ["C0", "C1"], strict=True)
        ]
        axes.annotate(
            row["table"],
            (seconds[0], errors[0]),
            (0, -12),
            textcoords="offset points",
            ha="center",
            size=8,
        )
    axes.legend(marks, ["AutoEnsemble", "AutoGluon medium"], frameon=False, loc="lower right")
    axes.set(xscale="log", xlabel="Seconds to fit", ylabel="Test error, relative to AutoGluon's")
    axes.margins(y=0.1)
    axes.set_xlim(left=min(row["ours"]["fit_s"] for row in rows) / 1.6)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
