import pytest
from mlflow import MlflowClient

from ensembles.errors import UserError
from ensembles.tracking.experiments import create_keeper_run, experiment_id, searchable


def test_an_experiment_is_created_once_with_its_description(client):
    first = experiment_id(client, "churn", "About churn.")
    assert experiment_id(client, "churn", "Other words.") == first
    assert client.get_experiment(first).tags["mlflow.note.content"] == "About churn."
    assert sorted(searchable(client, "churn", None)) == ["0", first]
    client.delete_experiment(first)
    with pytest.raises(UserError, match="MLFLOW_EXPERIMENT_NAME"):
        experiment_id(client, "churn", "")


def test_the_environment_chooses_the_experiment(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    assert client.get_experiment(experiment_id(client, "churn", "")).name == "mine"


def test_databricks_gets_absolute_paths_and_a_narrow_search(client, monkeypatch):
    monkeypatch.setattr(MlflowClient, "tracking_uri", "databricks://profile")
    own, chosen = (experiment_id(client, name, "") for name in ("a.b.churn", "/Users/me/x"))
    kept = client.get_run(create_keeper_run(client, "history", "churn", "", {})).info.experiment_id
    names = [client.get_experiment(one).name for one in (own, chosen, kept)]
    assert names == ["/Shared/a.b.churn", "/Users/me/x", "/Shared/history"]
    assert searchable(client, "a.b.churn", chosen) == [own, chosen]
    assert searchable(client, "unknown", None) == []
