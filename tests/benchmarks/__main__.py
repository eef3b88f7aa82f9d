"""python -m tests.benchmarks --data FOLDER [--autogluon VENV] [NAME ...]; prints JSON lines."""

import argparse
import json
from pathlib import Path

from . import end_to_end, fit_once, interfaces, large, squat_accuracy, tables

BENCHMARKS = {
    module.__name__.rpartition(".")[2]: module
    for module in (fit_once, tables, squat_accuracy, large, end_to_end, interfaces)
}

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
parser.add_argument(
    "--data", type=lambda path: Path(path).resolve(), required=True, help="holds aimo/ and tables/"
)
parser.add_argument("--autogluon", help="AutoGluon's own virtual environment, built if absent")
parser.add_argument("--peer-folds", type=int, help="give AutoGluon only this many squat folds")
parser.add_argument("--split", type=int, default=0, help="the seed of the tables' test rows")
parser.add_argument("--other-tables", action="store_true", help="those with no reference figure")
parser.add_argument("--plot", help="where to draw the tables' time against error")
settings = parser.parse_args()

for name in settings.names or BENCHMARKS:
    rows = []
    for row in BENCHMARKS[name].measure(settings):
        print(json.dumps({"benchmark": name, **row}), flush=True)
        rows.append(row)
    if name == "tables" and settings.autogluon:
        print(json.dumps({"benchmark": name, **tables.summarise(rows)}), flush=True)
        if settings.plot:
            tables.plot(rows, settings.plot)
