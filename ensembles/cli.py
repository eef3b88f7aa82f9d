"""The `ensembles` command. Options are checked before anything slow is imported."""

import atexit
import gc
import io
import logging
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from .errors import UserError

TABLE = click.Path(exists=True, dir_okay=False)
ABOVE_ZERO = click.FloatRange(0, min_open=True)
Decorator = Callable[[Any], Any]


def _options(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


option = click.option
as_json = option("--json", is_flag=True, help="Print results as JSON lines.")
model_name = option("--name", required=True, metavar="MODEL", help="The registered model.")
reason = option("--reason", help="Why; the history keeps it.")
study_options = _options(
    option("--study", metavar="NAME|FILE", help="aimo-score, weakest-link or a YAML file."),
    option("--data", type=click.Path(exists=True), help="A table, or a study's folder of tables."),
    option("--target", metavar="COLUMN", help="What to predict, with an automatic study."),
    option("--name", metavar="MODEL", help="The registered model. [default: the study's name]"),
    option("--task", type=click.Choice(["regression", "classification"]), help="If not obvious."),
    option("--drop", metavar="A,B", help="Columns to leave out."),
    option("--accept", metavar="A,B", help="Columns to keep although the audit objects."),
    option("--group", metavar="COLUMN", help="Keep each group on one side of every split."),
    option("--time", metavar="COLUMN", help="Always train on the past."),
    option("--weight", metavar="COLUMN", help="Sample weights."),
    option("--test", type=TABLE, help="The holdout. [default: 20% of the rows]"),
    option("--metric", help="What to test. [default: rmse or log_loss]"),
    option("--folds", type=click.IntRange(2, 100), help="[default: by the table's size]"),
    option("--repeats", type=click.IntRange(1, 100), help="[default: by the table's size]"),
)
fit_options = _options(
    option("--jobs", type=click.IntRange(-1), help="Processes. [default: one for each core]"),
    option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster."),
    option("--time-limit", type=ABOVE_ZERO, metavar="SECONDS", help="Drop what is not done."),
    as_json,
)
gate_options = _options(
    option("--margin", type=click.FloatRange(0), help="The least gain worth a promotion."),
    option("--refresh-margin", type=ABOVE_ZERO, help="Accept a retrained champion within this."),
    option("--no-promote", is_flag=True, help="Leave a winner in Staging for `promote`."),
)


def version(default: str) -> Decorator:
    return option("--version", type=click.IntRange(1), help=f"[default: the {default}]")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
def verbs() -> None:
    """Train ensembles, test them against the registered champion, and promote only on a real win.

    MLFLOW_TRACKING_URI chooses the store; the default is mlflow.db in this folder.
    """


def _perform(verb: str, given: dict[str, Any]) -> None:
    started = time.monotonic()
    from .workflow.options import Options, make_plans

    options = Options(**given)
    # A challenge can take its study from the training run.
    recorded = verb == "challenge" and (options.run or options.name)
    plans = [] if recorded and not (options.study or options.target) else make_plans(options)
    if options.model and len(plans) > 1:
        raise UserError("Say whom --model challenges, with --name, --study or --target.")
    from .workflow.verbs import perform

    _quieten()
    perform(verb, options, plans, started)


@verbs.command()
@_options(study_options, gate_options, fit_options)
def run(**given: Any) -> None:
    """Baseline if there is no champion, then train, then challenge.

    With no --study and no --target, runs both squat studies; with no --data, on synthetic rows.
    """
    _perform("run", given)


@verbs.command()
@_options(study_options, fit_options)
def baseline(**given: Any) -> None:
    """Train the study's baseline and register it in Production."""
    _perform("baseline", given)


@verbs.command()
@_options(study_options, fit_options)
def train(**given: Any) -> None:
    """Log every learner and ensemble."""
    _perform("train", given)


@verbs.command()
@option("--run", metavar="ID", help="The training run. [default: the model's latest]")
@option("--model", metavar="URI", help="Any logged model, in place of a training run.")
@option("--trained-on", type=TABLE, help="What --model was trained on; it is then not refitted.")
@_options(study_options, gate_options, fit_options)
def challenge(**given: Any) -> None:
    """Test challengers against the champion; promote on a win."""
    if given["trained_on"] and not given["model"]:
        raise UserError("--trained-on describes a --model. Add that, or use `ensembles adopt`.")
    _perform("challenge", given)


@verbs.command()
@study_options
@option("--out", type=click.Path(dir_okay=False), help="[default: NAME.yaml]")
def init(out: str | None, **given: Any) -> None:
    """Audit a table and write the study that `run` would use."""
    from .workflow.options import Options, make_plans

    if not (given["study"] or given["target"]):
        raise UserError("`init` needs --data and --target, or a --study to spell out.")
    (plan,) = make_plans(Options(**given))
    from .workflow.initialising import write_study
    from .workflow.preparing import prepare

    prepared, screen, path = prepare(plan), _screen(), Path(out or f"{plan.study.name}.yaml")
    screen.findings(prepared.problem)
    write_study(prepared, path)
    screen.say(f"Wrote {path}.")


@verbs.command()
@model_name
@option("--data", required=True, type=TABLE, help="The rows to predict.")
@option("--out", default="predictions.csv", show_default=True, help="A .csv, .tsv or .parquet.")
@option("--probabilities", is_flag=True, help="Add a column for each class.")
@version("champion")
def predict(name: str, data: str, out: str, probabilities: bool, version: int | None) -> None:
    """Write every row of a table, with its prediction."""
    from .tracking.connection import connect
    from .tracking.registry import Registry
    from .workflow import predicting

    screen, registry = _screen(), Registry(connect(), name)
    used, rows = predicting.predict(registry, version, data, Path(out), probabilities)
    screen.say(f"Wrote {rows:,} predictions by version {used.number} of {name} to {out}.")


@verbs.command()
@_options(model_name, as_json)
def history(name: str, json: bool) -> None:
    """Show every challenge, promotion and rollback."""
    from .workflow import steering

    steering.history(name, _screen(json))


@verbs.command()
@_options(model_name, version("challenger"), reason, as_json)
@option("--force", is_flag=True, help="Override the gate. Needs --reason.")
def promote(name: str, version: int | None, force: bool, reason: str | None, json: bool) -> None:
    """Approve a challenger that won under --no-promote."""
    from .workflow import steering

    steering.promote(name, version, force, reason, _screen(json))


@verbs.command()
@_options(model_name, reason, as_json)
def rollback(name: str, reason: str | None, json: bool) -> None:
    """Restore the previous champion."""
    from .workflow import steering

    steering.rollback(name, reason, _screen(json))


@verbs.command()
@_options(model_name, version("champion"))
@option("--trained-on", required=True, type=TABLE, help="The table that it was trained on.")
@option("--target", metavar="COLUMN", help="Needed if the model does not name its inputs.")
@option("--group", metavar="COLUMN", help="Remember its groups too.")
def adopt(
    name: str, version: int | None, trained_on: str, target: str | None, group: str | None
) -> None:
    """Record what an existing model was trained on."""
    from .tracking.connection import connect
    from .tracking.registry import Registry
    from .tracking.runs import Tracker
    from .workflow import adopting

    screen, client = _screen(), connect()
    tracker, registry = Tracker(client, name), Registry(client, name)
    adopted, rows = adopting.adopt(tracker, registry, trained_on, version, target, group)
    screen.say(f"Version {adopted.number} of {name} is known to have trained on {rows:,} rows.")


def _screen(as_json: bool = False) -> Any:
    from .workflow.screen import Screen

    _quieten()
    return Screen(as_json)


def _quieten() -> None:
    """MLflow sets its logger's level as it is imported, so this comes afterwards."""
    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)


def main(arguments: Sequence[str] | None = None) -> None:
    # Importing the scientific libraries makes millions of objects and no garbage.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not fail a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        verbs.main(arguments, prog_name="ensembles")
    except Exception as error:
        # With MLflow not yet imported there are no credentials to hide, and no time to lose.
        connection = sys.modules.get(f"{__package__}.tracking.connection")
        expected = isinstance(error, UserError | OSError) or bool(
            connection and connection.is_store_error(error)
        )
        text = f"Error: {error}" if expected else traceback.format_exc()
        from .report.text import printable

        click.echo(printable(connection.redact(text) if connection else text), err=True)
        raise SystemExit(1) from None
