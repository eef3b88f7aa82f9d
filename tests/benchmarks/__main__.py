"""python -m tests.benchmarks --data FOLDER [--autogluon VENV] [NAME ...]; prints JSON lines."""

import argparse
import json
from importlib import import_module
from pathlib import Path

from . import tables

BENCHMARKS = """
pool tables text costs intervals learners lifetime lifetime_checks
fit_once squat_accuracy large end_to_end interfaces predicting
""".split()  # noqa: SIM905

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
parser.add_argument(
    "--data",
    type=lambda path: Path(path).resolve(),
    required=True,
    help="has aimo/, tables/, pool/",
)
parser.add_argument("--autogluon", help="AutoGluon's own virtual environment, built if absent")
parser.add_argument("--peer-folds", type=int, help="give AutoGluon only this many squat folds")
parser.add_argument("--split", type=int, default=0, help="the seed of the tables' test rows")
parser.add_argument("--other-tables", action="store_true", help="those with no reference figure")
parser.add_argument("--plot", help="where to draw the tables' time against error")
settings = parser.parse_args()

for name in settings.names or BENCHMARKS:
    rows = []
    for row in import_module(f"{__package__}.{name}").measure(settings):
        print(json.dumps({"benchmark": name, **row}), flush=True)
        rows.append(row)
    if name == "tables" and settings.autogluon:
        print(json.dumps({"benchmark": name, **tables.summarise(rows)}), flush=True)
        if settings.plot:
            tables.plot(rows, settings.plot)
