"""The `ensembles` command. Options are checked before anything slow is imported."""

import atexit
import gc
import io
import logging
import sys
import traceback
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from .data.locations import with_query
from .errors import UserError

ABOVE_ZERO = click.FloatRange(0, min_open=True)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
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
query = option("--query", metavar="SQL", help="What to read, where the table is a database.")
new_inputs = option("--allow-new-inputs", is_flag=True, help="Let a winner need more columns.")
accept = option("--accept", metavar="A,B", help="Columns to keep although a check objects.")
reason = option("--reason", help="Why; the history keeps it.")
study_options = _options(
    option("--study", metavar="NAME|FILE", help="aimo-score, weakest-link or a YAML file."),
    option("--data", metavar="TABLE", help="A file, folder, URL or database, or a study's folder."),
    query,
    option("--target", metavar="COLUMN", help="What to predict, with an automatic study."),
    option("--name", metavar="MODEL", help="The registered model. [default: the study's name]"),
    option("--task", type=click.Choice(["regression", "classification"]), help="If not obvious."),
    option("--drop", metavar="A,B", help="Columns to leave out."),
    accept,
    option("--group", metavar="COLUMN", help="Keep each group on one side of every split."),
    option("--time", metavar="COLUMN", help="Always train on the past."),
    option("--weight", metavar="COLUMN", help="Sample weights."),
    option("--test", metavar="TABLE", help="The holdout. [default: 20% of the rows]"),
    option("--test-query", metavar="SQL", help="The holdout, from a database."),
    option("--metric", help="What to test. [default: the champion's, or rmse or log_loss]"),
    option(
        "--positive", metavar="LABEL", help="The class that recall, precision and F1 are about."
    ),
    option(
        "--effort", type=click.Choice(["fast", "default", "best"]), help="The automatic study's."
    ),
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
    option("--refresh-margin", type=ABOVE_ZERO, help="Demand that a refresh lose less."),
    option("--no-promote", is_flag=True, help="Leave a winner in Staging for `promote`."),
    option("--dry-run", is_flag=True, help="Give the verdict, but register and spend nothing."),
    new_inputs,
)


def version(default: str) -> Decorator:
    return option("--version", type=click.IntRange(1), help=f"[default: the {default}]")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
def verbs() -> None:
    """Train ensembles, test them against the registered champion, and promote only on a real win.

    MLFLOW_TRACKING_URI chooses the store; the default is mlflow.db in this folder.
    """


def _planned(verb: str, given: dict[str, Any]) -> tuple[Any, Any]:
    """The studies and options of a command line."""
    from .workflow.options import Options, make_plans

    options = Options.typed(verb, given)
    # A challenge can take its study from the training run.
    recorded = verb == "challenge" and (options.run or options.name)
    plans = [] if recorded and not (options.study or options.target) else make_plans(options)
    if options.model and len(plans) > 1:
        raise UserError("Say whom --model challenges, with --name, --study or --target.")
    return plans, options


def _perform(verb: str, *arguments: Any, function: str | None = None) -> None:
    """Import the verb's file in `workflow/`, which is slow, and call its function."""
    module = import_module(f"{__package__}.workflow.{verb}")
    # MLflow sets its logger's level as it is imported, so this comes afterwards.
    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    getattr(module, function or verb)(*arguments)


@verbs.command()
@_options(study_options, gate_options, fit_options)
def run(**given: Any) -> None:
    """Baseline if there is no champion, then train, then challenge or refresh.

    With no --study and no --target, runs both squat studies; with no --data, on synthetic rows.
    """
    _perform("run", *_planned("run", given))


@verbs.command()
@_options(study_options, fit_options)
def baseline(**given: Any) -> None:
    """Train the study's baseline and register it in Production."""
    _perform("baseline", *_planned("baseline", given))


@verbs.command()
@_options(study_options, fit_options)
def train(**given: Any) -> None:
    """Log every learner and ensemble."""
    _perform("train", *_planned("train", given))


@verbs.command()
@option("--run", metavar="ID", help="The training run. [default: the model's latest]")
@option("--model", metavar="URI", help="Any logged model, in place of a training run.")
@option(
    "--trained-on", metavar="TABLE", help="What --model was trained on; it is then not refitted."
)
@option("--trained-on-query", metavar="SQL", help="The same, from a database.")
@_options(study_options, gate_options, fit_options)
def challenge(**given: Any) -> None:
    """Test challengers against the champion; promote on a win."""
    if given["trained_on"] and not given["model"]:
        raise UserError("--trained-on describes a --model. Add that, or use `ensembles adopt`.")
    _perform("challenge", *_planned("challenge", given), function="challenge_studies")


@verbs.command()
@_options(study_options, as_json)
@option("--out", type=click.Path(dir_okay=False), help="[default: NAME.yaml]")
def init(out: str | None, **given: Any) -> None:
    """Audit a table and write the study that `run` would use."""
    if not (given["study"] or given["target"]):
        raise UserError("`init` needs --data and --target, or a --study to spell out.")
    (plan,), options = _planned("init", given)
    _perform("init", plan, Path(out or f"{plan.study.name}.yaml"), _screen(options.json))


@verbs.command()
@model_name
@option("--data", required=True, metavar="TABLE", help="The rows to predict.")
@option("--out", default="predictions.csv", show_default=True, help="A .csv, .tsv or .parquet.")
@option("--probabilities", is_flag=True, help="Add a column for each class.")
@option("--threshold", type=click.FloatRange(0, 1), help="For the positive class's probability.")
@option("--interval", type=SHARE, help="Add bounds that cover this share of outcomes.")
@_options(query, version("champion"), as_json)
def predict(
    name: str,
    data: str,
    query: str | None,
    out: str,
    version: int | None,
    json: bool,
    **params: Any,
) -> None:
    """Write every row of a table, with its prediction."""
    _perform("predict", name, version, with_query(data, query), Path(out), params, _screen(json))


@verbs.command()
@model_name
@option("--data", required=True, metavar="TABLE", help="Rows that came after the training.")
@option("--target", metavar="COLUMN", help="Needed only for somebody else's champion.")
@_options(query, accept, as_json)
def evaluate(
    name: str, data: str, query: str | None, target: str | None, accept: str | None, json: bool
) -> None:
    """Score the served models on later rows, and advise."""
    from .workflow.options import column_names

    given = with_query(data, query), target, column_names(accept or "")
    _perform("evaluate", name, *given, _screen(json), function="evaluate_table")


@verbs.command()
@_options(model_name, as_json)
def history(name: str, json: bool) -> None:
    """Show every challenge, promotion and rollback."""
    _perform("history", name, _screen(json))


@verbs.command()
@_options(model_name, version("challenger"), reason, new_inputs, as_json)
@option("--force", is_flag=True, help="Override the gate. Needs --reason.")
def promote(
    name: str,
    version: int | None,
    force: bool,
    reason: str | None,
    json: bool,
    allow_new_inputs: bool,
) -> None:
    """Approve a version that passed and waits in Staging."""
    _perform("promote", name, version, force, reason, _screen(json), allow_new_inputs)


@verbs.command()
@_options(model_name, reason, as_json)
def rollback(name: str, reason: str | None, json: bool) -> None:
    """Restore the previous champion."""
    _perform("rollback", name, reason, _screen(json))


@verbs.command()
@_options(model_name, version("champion"), query, as_json)
@option("--trained-on", required=True, metavar="TABLE", help="The table that it was trained on.")
@option("--target", metavar="COLUMN", help="Needed if the model does not name its inputs.")
@option("--group", metavar="COLUMN", help="Remember its groups too.")
def adopt(
    name: str,
    version: int | None,
    trained_on: str,
    target: str | None,
    group: str | None,
    query: str | None,
    json: bool,
) -> None:
    """Record what an existing model was trained on."""
    _perform("adopt", name, with_query(trained_on, query), version, target, group, _screen(json))


def _screen(as_json: bool) -> Any:
    from .report.screen import Screen

    return Screen(as_json)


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
        from .data.credentials import redact
        from .report.text import printable

        click.echo(printable(connection.redact(text) if connection else redact(text)), err=True)
        raise SystemExit(1) from None
