"""MLflow's entry points. Each hands its parameters to the verb of the same name."""

import os
import sys

from ensembles import cli

_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def launch(verb: str) -> None:
    """`mlflow run` passes the caller's folder, then every parameter as `--key value`."""
    folder, *words = sys.argv[1:]
    # MLflow starts us in the project, but relative paths mean the same as they do to the command.
    os.chdir(folder)
    options = cli.verbs.commands[verb].params
    flags = {option.opts[0] for option in options if getattr(option, "is_flag", False)}
    arguments = [verb]
    for key, value in zip(words[::2], words[1::2], strict=True):
        option = key.replace("_", "-")
        if option in flags and value.lower() in _TRUTH:
            arguments += [option] * _TRUTH[value.lower()]
        elif value:
            arguments.append(f"{option}={value}")
    cli.main(arguments)
