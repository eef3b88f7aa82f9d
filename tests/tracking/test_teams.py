"""MLflow as teams run it: a server with users and permissions, and a registry of its own."""

import itertools
import json
import shutil

import mlflow
import pytest
from mlflow import MlflowClient
from mlflow.server.auth.client import AuthServiceClient

from ensembles.errors import UserError
from ensembles.tracking import lock
from ensembles.tracking.connection import connected
from ensembles.tracking.registry import Registry
from ensembles.tracking.sources import pinned
from tests.servers import mlflow_server
from tests.tracking.registries import (
    LOST,
    aliases,
    challenge,
    locks,
    register,
    save_adder,
    stages,
    story,
    trusting,
    with_champion,
)

PASSWORD = "only-for-these-tests"
NAMES = (f"model{number}" for number in itertools.count())


def sign_in(patch, user):
    patch.setenv("MLFLOW_TRACKING_USERNAME", user)
    patch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_store):
    """A server with the users ana and bo."""
    shutil.copy(empty_store, folder := tmp_path_factory.mktemp("server"))
    with mlflow_server(folder, admin_password=PASSWORD) as url:
        with pytest.MonkeyPatch.context() as patch:
            sign_in(patch, "admin")
            for user in ("ana", "bo"):
                AuthServiceClient(url).create_user(user, PASSWORD)
        yield url


@pytest.fixture
def team(server, monkeypatch, tmp_path):
    """A client signed in as ana. `team.become(user)` changes that."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    client = MlflowClient(server, server)
    client.become = lambda user: sign_in(monkeypatch, user)
    client.become("ana")
    return client


def anas_model(team, bo_may, versions=2):
    """Version 2 waits for approval, and bo is signed in."""
    registry = with_champion(team, next(NAMES), versions)
    challenge(registry, 2, promote=False)
    AuthServiceClient(team.tracking_uri).grant_user_permission(
        "bo", "registered_model", registry.name, bo_may
    )
    team.become("bo")
    return registry


def test_an_editor_completes_every_change_and_both_users_write_one_history(team):
    registry = anas_model(team, "EDIT", versions=4)
    registry.promote()
    assert (registry.champion().number, registry.challenger()) == (2, None)
    registry.rollback()
    assert (registry.champion().number, registry.challenger()) == (1, None)
    team.become("ana")
    challenge(registry, 3, LOST)
    team.become("bo")
    challenge(registry, 3, {"outcome": "blocked", "passed": False})
    assert registry.challenger().tags["ensembles.p"] == ""
    team.become("ana")
    challenge(registry, 4)
    assert story(registry) == [
        *[("baseline", 1, None), ("challenge", 2, 1), ("promotion", 2, 1), ("rollback", 1, 2)],
        *[("challenge", 3, 1), ("challenge", 3, 1), ("challenge", 4, 1), ("promotion", 4, 1)],
    ]
    assert aliases(team, registry.name) == {"champion": 4}
    assert stages(team, registry.name) == dict.fromkeys([1, 2, 3], "Archived") | {4: "Production"}
    assert list(team.get_registered_model(registry.name).tags) == ["ensembles.history"]
    assert locks(team) == []


def test_a_readers_change_never_starts_and_an_unfinished_one_does_not_block_them(team):
    registry = anas_model(team, "READ")
    before = story(registry), aliases(team, registry.name)
    with pytest.raises(UserError, match="needs EDIT"), connected():
        registry.promote()
    assert (story(registry), aliases(team, registry.name)) == before
    team.become("ana")
    team.set_registered_model_tag(registry.name, "ensembles.pending", "1")
    team.become("bo")
    assert (registry.champion().number, story(registry)) == (1, before[0])
    assert story(with_champion(team, next(NAMES), versions=1)) == [("baseline", 1, None)]
    assert locks(team) == []


def test_one_users_dead_lock_does_not_shut_the_other_out(team, monkeypatch):
    registry = anas_model(team, "EDIT")
    team.become("ana")
    dead = {"holder": json.dumps({"host": "elsewhere"})}
    team.create_registered_model(f"{registry.name}__lock", dead)
    team.become("bo")
    assert trusting(team, registry.name, wait=False).champion().number == 1
    monkeypatch.setattr(lock, "LEASE", 1)
    assert registry.promote().version == 2
    assert locks(team) == [f"{registry.name}__lock"]
    team.become("ana")
    assert registry.rollback().version == 1
    assert locks(team) == []


@pytest.fixture(params=["sqlite", "server", "separate registry"])
def store(request, server, monkeypatch):
    client = request.getfixturevalue("team" if request.param == "server" else "client")
    if request.param != "separate registry":
        return client
    sign_in(monkeypatch, "admin")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", server)
    return MlflowClient(client.tracking_uri, server)


def test_every_kind_of_uri_is_registered_as_the_model_that_it_named_then(store):
    run_id = store.create_run(experiment := store.create_experiment(next(NAMES))).info.run_id

    def log(amount):
        model_id = store.create_logged_model(experiment, "model", run_id).model_id
        store.log_model_artifacts(model_id, save_adder(f"adder{amount}", amount))
        store.finalize_logged_model(model_id, "READY")
        store.log_outputs(run_id, [mlflow.entities.LoggedModelOutput(model_id, amount)])
        return model_id

    model_id, theirs = log(1), Registry(store, next(NAMES))
    store.log_artifacts(run_id, "adder1", "in/run")
    register(theirs, "first", f"models:/{model_id}")
    store.set_registered_model_alias(theirs.name, "best", 1)
    uris = [
        *(f"models:/{theirs.name}{label}" for label in ("/1", "@best", "/latest")),
        *(f"models:/{model_id}", f"runs:/{run_id}/model", f"runs:/{run_id}/in/run", "adder1"),
    ]
    ours, origin = Registry(store, next(NAMES)), {"run_id": run_id, "model_id": model_id}
    versions = [ours.register(u, fingerprint=u, tags={}, description="", **origin) for u in uris]

    shutil.rmtree("adder1")
    register(theirs, "second", f"models:/{log(2)}")
    store.set_registered_model_alias(theirs.name, "best", 2)
    assert [mlflow.pyfunc.load_model(v.uri).predict([0]) for v in versions] == [[1]] * len(uris)
    if mlflow.get_registry_uri() == store.tracking_uri:
        listed = json.loads(store.get_logged_model(model_id).tags["mlflow.modelVersions"])
        listed = [(one["name"], int(one["version"])) for one in listed]
        assert listed.count((ours.name, 4)) == listed.count((theirs.name, 1)) == 1


def test_a_stage_is_pinned_and_an_unknown_label_is_refused(client):
    with_champion(client)
    assert pinned(client, "models:/m/production") == "models:/m/1"
    for uri in ("models:/m@nobody", "models:/m/Staging", "models:/other@champion"):
        with pytest.raises(UserError, match="has no models:/"):
            pinned(client, uri)
