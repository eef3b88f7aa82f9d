"""Times `ensembles run`, from file to verdict, as a multiple of one fit on the same rows."""

import numpy as np

from . import peers
from .commands import cold_start
from .stopwatch import median_seconds


def run_over_fit(frame, target, task, layout=None):
    """A first run on four fifths of the rows. `layout` is None, "time" or "group".

    With no layout, a second run then gets all rows, and so refreshes the champion.
    """
    marks = {layout: np.arange(len(frame)) // 5} if layout else {}
    kind = "regression" if task == "regression" else "classification"
    words = ["--data", "t.parquet", "--target", target, "--task", kind, "--name", "m", "--json"]
    words += [f"--{layout}", layout] if layout else []
    sizes = {"run": len(frame) * 4 // 5} | ({} if layout else {"refresh": len(frame)})
    row = {}
    with cold_start() as timed:
        for step, size in sizes.items():
            table = frame.assign(**marks)[:size]
            table.to_parquet(timed.folder / "t.parquet", index=False)
            seconds, (result,) = timed("ensembles", "run", *words)
            fit_seconds = _fit_seconds(table, target, task, layout)
            row |= {
                f"{step}_s": seconds,
                f"{step}_over_fit": seconds / fit_seconds,
                f"{step}_fits": result["fits"]["fitted"],
                f"{step}_comparison": result["verdict"]["comparison"],
            }
    return row


def _fit_seconds(table, target, task, layout):
    X = table.drop(columns=[target, layout] if layout else target)
    marks = {"groups" if layout == "group" else "time": table[layout]} if layout else {}
    return median_seconds(lambda: peers.auto_ensemble(task).fit(X, table[target], **marks), 1)
