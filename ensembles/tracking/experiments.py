"""Naming, creating and searching experiments, alike on every kind of tracking store."""

import os

from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from ..errors import UserError
from .connection import unless_denied

_DESCRIPTION = "mlflow.note.content"
# Without it the UI opens the experiment in its view for generative models.
_CLASSIC_MODELS = {"mlflow.experimentKind": "custom_model_development"}
_MOST_OWNERS = 200


def experiment_id(client: MlflowClient, name: str, description: str) -> str:
    """Return the ID of the experiment for the model `name`, which is created if there is none.

    MLFLOW_EXPERIMENT_NAME names it, or else it is called after the model.
    """
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or name
    experiment = _get_or_create(client, name, description)
    if experiment.lifecycle_stage != "active":
        raise UserError(
            f"The experiment {experiment.name!r} is deleted. Restore it, or set "
            "MLFLOW_EXPERIMENT_NAME to another."
        )
    return str(experiment.experiment_id)


def searchable(client: MlflowClient, name: str, current: str | None) -> list[str]:
    """Return the IDs of the experiments in which to look for the runs of the model `name`.

    Databricks searches at most 100 at once, and a workspace has thousands, so there they are the
    `current` one and the model's own.
    """
    if _on_databricks(client):
        own = client.get_experiment_by_name(_path(client, name))
        return sorted({one for one in (current, own and own.experiment_id) if one})
    found = page = client.search_experiments()
    while page.token:
        page = client.search_experiments(page_token=page.token)
        found += page
    return [experiment.experiment_id for experiment in found]


def create_keeper_run(
    client: MlflowClient, experiment: str, name: str, description: str, tags: dict[str, str]
) -> str:
    """Create a finished run that only keeps something for the registry, and return its ID.

    Where there are permissions, an experiment belongs to whoever created it. So the run goes to
    the first of `experiment`, `experiment-2`, ... that this user may write to.
    """
    about = "What ensembles keeps for registered models. Do not delete it or its runs."
    for number in range(1, _MOST_OWNERS + 1):
        title = experiment if number == 1 else f"{experiment}-{number}"
        with unless_denied():
            found = _get_or_create(client, title, about)
            if found.lifecycle_stage != "active":
                client.restore_experiment(found.experiment_id)
            described = {**tags, _DESCRIPTION: f"{description} Do not delete this run."}
            run = client.create_run(found.experiment_id, tags=described, run_name=name)
            # `set_terminated` would print the tracking URI on standard output.
            client.update_run(run.info.run_id, status="FINISHED")
            return str(run.info.run_id)
    raise UserError(f"You may neither write to the experiment {experiment!r} nor create one.")


def _get_or_create(client: MlflowClient, name: str, description: str) -> Experiment:
    path = _path(client, name)
    if found := client.get_experiment_by_name(path):
        return found
    try:
        tags = {**_CLASSIC_MODELS, _DESCRIPTION: description}
        return client.get_experiment(client.create_experiment(path, tags=tags))
    except MlflowException:
        # Somebody else may have created it meanwhile.
        if found := client.get_experiment_by_name(path):
            return found
        raise


def _path(client: MlflowClient, name: str) -> str:
    # Databricks names an experiment by its absolute path in the workspace.
    return f"/Shared/{name}" if _on_databricks(client) and not name.startswith("/") else name


def _on_databricks(client: MlflowClient) -> bool:
    return str(client.tracking_uri).startswith("databricks")
