"""Real processes against SQLite and against a server over PostgreSQL (one file, one server)."""

import itertools
import os
import signal
from contextlib import ExitStack
from functools import partial

import mlflow
import pytest
from mlflow import MlflowClient
from mlflow.tracking._model_registry.client import ModelRegistryClient

from ensembles.tracking.history import Event
from ensembles.tracking.registry import Outdated
from tests.servers import mlflow_server, postgres
from tests.tracking.registries import (
    FORK,
    LOST,
    aliases,
    challenge,
    forked,
    locks,
    receive,
    register,
    save_adder,
    stages,
    story,
    trusting,
    with_champion,
)

WRITES = ("create_", "set_", "delete_", "update_", "transition_")
PASSED = {"passed": True}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with postgres() as database, mlflow_server(tmp_path_factory.mktemp("server"), database) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, monkeypatch):
    if request.param == "sqlite":
        return request.getfixturevalue("client")
    url = request.getfixturevalue("server")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
    return MlflowClient(url, url)


def killed_after(count, action):
    """Runs `action` in a process that dies just after its `count`th write. False if it finished."""

    def work():
        writes = itertools.count(1)

        def fatal(method):
            def call(*args, **options):
                result = method(*args, **options)
                if next(writes) == count:
                    os.kill(os.getpid(), signal.SIGKILL)
                return result

            return call

        for name, method in list(vars(ModelRegistryClient).items()):
            if name.startswith(WRITES):
                setattr(ModelRegistryClient, name, fatal(method))
        for name in ("create_experiment", "create_run", "update_run", "log_batch"):
            setattr(MlflowClient, name, fatal(getattr(MlflowClient, name)))
        action()

    with forked(work) as process:
        process.join(120)
        assert process.exitcode in (0, -signal.SIGKILL)
        return process.exitcode != 0


def holding(client, name, stage):
    return [number for number, found in stages(client, name).items() if found == stage]


@pytest.mark.thorough
def test_a_promotion_killed_at_any_step_is_finished_or_undone(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_id = store.create_run(store.create_experiment("models")).info.run_id
    store.log_artifacts(run_id, save_adder("model"), "model")
    model = {"source": f"runs:/{run_id}/model"}
    registry = with_champion(store, "killed", 2, **model)
    challenge(registry, 2, LOST)
    champion, events, outcomes = 1, story(registry), set()
    for step in itertools.count(1):
        new = register(registry, f"step{step}", **model)
        waiting = aliases(store, "killed").get("challenger")
        if waiting is None:
            waiting = 2
            challenge(registry, 2, LOST)
            events.append(("challenge", 2, champion))

        if not killed_after(step, partial(challenge, registry, new.number)):
            break
        assert mlflow.pyfunc.load_model("models:/killed@champion").predict([7]) == [7]

        found = trusting(store, "killed").champion()
        outcomes.add(found.number == new.number)
        if found.number == new.number:
            events += [("challenge", new.number, champion), ("promotion", new.number, champion)]
            assert {champion, waiting} <= set(holding(store, "killed", "Archived"))
            assert found.tags["ensembles.outcome"] == "better"
            assert store.get_model_version("killed", new.number).description.count("Promoted") == 1
            champion = new.number
            assert aliases(store, "killed") == {"champion": champion}
        else:
            assert aliases(store, "killed") == {"champion": champion, "challenger": waiting}
        assert holding(store, "killed", "Production") == [champion] == [found.number]
        assert story(registry) == events
        assert locks(store) == []
    assert outcomes == {False, True} and step > 10


def test_a_first_baseline_killed_at_any_step_is_installed_once(client):
    for step in itertools.count(1):
        registry = trusting(client, f"m{step}")

        def install(registry=registry):
            registry.install_baseline(register(registry, "f"), Event("baseline"))

        if not killed_after(step, install):
            break
        install()
        assert stages(client, registry.name) == {1: "Production"}
        assert aliases(client, registry.name) == {"champion": 1}
        assert story(registry) == [("baseline", 1, None)]
    assert locks(client) == [] and step > 10


def test_a_rollback_killed_at_any_step_and_again_in_recovery_happens_at_most_once(client):
    registry = with_champion(client, versions=2)
    challenge(registry, 2)
    for step in itertools.count(1):
        before = story(registry)
        if not killed_after(step, registry.rollback):
            break
        killed_after(1 + step % 5, registry.champion)
        if story(registry) == before:
            assert stages(client) == {1: "Archived", 2: "Production"}
        else:
            assert story(registry) == [*before, ("rollback", 1, 2)]
            assert stages(client) == {1: "Production", 2: "Archived"}
            assert aliases(client) == {"champion": 1}
            registry.promote(2, force=True, reason="again")
        assert locks(client) == []
    assert step > 7


def test_recovery_respects_what_a_person_did_since_the_kill(client):
    registry = with_champion(client)
    assert killed_after(3, lambda: challenge(registry, 2))
    client.set_registered_model_alias("m", "champion", 3)
    client.transition_model_version_stage("m", 3, "Production", True)
    assert registry.champion().number == 3
    assert stages(client) == {1: "Archived", 2: "None", 3: "Production"}


def test_changes_print_nothing(store, capsys):
    capsys.readouterr()
    challenge(with_champion(store, "quiet", 2), 2)
    assert capsys.readouterr() == ("", "")


class Racers(ExitStack):
    """Processes that each run `work(*arguments)` at the same moment, round after round."""

    def __init__(self, count, work):
        super().__init__()
        start = FORK.Barrier(count)

        def race(pipe):
            while True:
                arguments = pipe.recv()
                start.wait()
                try:
                    pipe.send(work(*arguments))
                except Exception as error:
                    pipe.send(repr(error))

        self.pipes = []
        for _ in range(count):
            ours, theirs = FORK.Pipe()
            self.enter_context(forked(race, theirs))
            self.pipes.append(ours)

    def run(self, arguments):
        for pipe, own in zip(self.pipes, arguments, strict=True):
            pipe.send(own)
        return [receive(pipe) for pipe in self.pipes]


@pytest.mark.thorough
def test_each_of_100_races_has_one_winner(store):
    registry = with_champion(store, "raced")
    versions = {number: registry.version(number) for number in (1, 2, 3)}

    def promote(number, against, seen):
        event = Event("challenge", verdict=PASSED)
        try:
            registry.conclude(versions[number], event, against=against, promote=True, seen=seen)
        except Outdated:
            return False
        return True

    champion, events = 1, story(registry)
    with Racers(2, promote) as racers:
        for _ in range(100):
            rivals = [number for number in versions if number != champion]
            won = racers.run([(number, champion, len(events)) for number in rivals])
            assert won in ([True, False], [False, True])
            winner = rivals[won.index(True)]
            events += [("challenge", winner, champion), ("promotion", winner, champion)]
            champion = winner
            assert holding(store, "raced", "Production") == [winner]
            assert int(store.get_model_version_by_alias("raced", "champion").version) == winner
    assert locks(store) == []
    assert story(registry) == events


def test_racing_first_runs_make_one_version_and_one_baseline(store):
    def install(name):
        registry = trusting(store, name)
        return registry.install_baseline(register(registry, "same"), Event("baseline"))

    with Racers(4, install) as racers:
        for name in ("first", "second"):
            installed = racers.run([(name,)] * 4)
            assert (installed.count(True), installed.count(False)) == (1, 3)
            assert stages(store, name) == {1: "Production"}
            assert story(trusting(store, name)) == [("baseline", 1, None)]
    assert locks(store) == []


def test_racing_heirs_of_a_dead_lock_take_turns(store):
    registry = with_champion(store, "inherited", 1)

    def attempt(seen):
        event = Event("challenge", verdict=PASSED)
        try:
            registry.conclude(None, event, against=1, promote=False, seen=seen)
        except Outdated:
            return False
        return True

    with Racers(3, attempt) as racers:
        for seen in range(1, 5):
            assert killed_after(1, registry.rollback)
            assert locks(store) == ["inherited__lock"]
            recorded = racers.run([(seen,)] * 3)
            assert (recorded.count(True), recorded.count(False)) == (1, 2)
            assert locks(store) == []
