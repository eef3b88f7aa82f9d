import json
import os
import signal
import threading
import time

import pytest
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import RESOURCE_DOES_NOT_EXIST

from ensembles.errors import UserError
from ensembles.tracking import lock, processes
from ensembles.tracking.lock import Lock
from tests.tracking.registries import FORK, forked, locks, receive

needs_proc = pytest.mark.skipif(processes._process_table() is None, reason="needs Linux's /proc")


@pytest.fixture
def store(client, monkeypatch):
    monkeypatch.setattr(lock, "PATIENCE", 20)
    return client


def plant(store, **holder):
    elsewhere = {"id": "x", "pid": 1, "born": "1", "host": "elsewhere"}
    store.create_registered_model("m__lock", {"holder": json.dumps(elsewhere | holder)})


def hold(store, pipe):
    with Lock(store, "m"):
        pipe.send("held")
        time.sleep(600)


def test_the_lock_is_removed_even_after_an_error(store):
    with pytest.raises(KeyError), Lock(store, "m"):
        assert locks(store) == ["m__lock"]
        raise KeyError
    assert locks(store) == []


@needs_proc
def test_a_dead_process_here_is_replaced_without_a_lease_even_unreaped(store):
    ours, theirs = FORK.Pipe()
    with forked(hold, store, theirs) as process:
        receive(ours)
        process.kill()
        with Lock(store, "m"):
            pass
    assert locks(store) == []


@needs_proc
def test_a_reused_process_number_is_not_the_holder(store):
    plant(store, pid=os.getpid(), host=processes._process_table())
    assert Lock(store, "m").is_abandoned()


def test_a_silent_holder_elsewhere_is_replaced_only_after_its_lease(store, monkeypatch):
    plant(store)
    monkeypatch.setattr(lock, "PATIENCE", 0.3)
    with pytest.raises(UserError, match=r"still held by .*elsewhere"), Lock(store, "m"):
        pass
    monkeypatch.setattr(lock, "PATIENCE", 20)
    monkeypatch.setattr(lock, "LEASE", 0.3)
    with Lock(store, "m"):
        pass
    assert locks(store) == []


@pytest.mark.parametrize("holder", ["beating elsewhere", pytest.param("paused", marks=needs_proc)])
def test_a_live_holder_outlasts_its_lease(store, monkeypatch, holder):
    monkeypatch.setattr(lock, "LEASE", 2)
    monkeypatch.setattr(lock, "PATIENCE", 3)
    if holder == "beating elsewhere":
        monkeypatch.setattr(processes, "_process_table", lambda: None)
    ours, theirs = FORK.Pipe()
    with forked(hold, store, theirs) as process:
        receive(ours)
        if holder == "paused":
            os.kill(process.pid, signal.SIGSTOP)
        with pytest.raises(UserError, match="still held"), Lock(store, "m"):
            pass


def test_a_second_heir_does_not_take_the_lock_from_the_first(store):
    plant(store)
    first, second = Lock(store, "m"), Lock(store, "m")
    dead = first._read()
    assert first._take_over(dead)
    assert not second._take_over(dead)
    assert first._is_mine()


def test_heirs_that_all_saw_the_dead_holder_do_not_all_win(store, monkeypatch):
    plant(store)
    heirs = [Lock(store, "m") for _ in range(3)]
    dead, won = heirs[0]._read(), []
    write = store.set_registered_model_tag

    def slow_write(*args):
        time.sleep(0.3)
        write(*args)

    monkeypatch.setattr(store, "set_registered_model_tag", slow_write)
    threads = [threading.Thread(target=lambda h=h: won.append(h._take_over(dead))) for h in heirs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(won) == [False, False, True]
    assert locks(store) == ["m__lock"]


def test_a_stalled_holder_that_was_replaced_stops_and_leaves_the_lock(store, monkeypatch):
    with Lock(store, "m") as stalled:
        store.set_registered_model_tag("m__lock", "holder", "the heir")
        monkeypatch.setattr(lock, "_clocks", lambda: (time.monotonic(), time.time() + 3600))
        with pytest.raises(UserError, match="lost the lock"):
            stalled.check()
    assert locks(store) == ["m__lock"]


def test_a_retried_request_does_not_wait_for_itself(store, monkeypatch):
    create = store.create_registered_model
    monkeypatch.setattr(store, "create_registered_model", lambda *a: (create(*a), create(*a)))
    with Lock(store, "m"):
        assert locks(store) == ["m__lock"]
    assert locks(store) == []


def test_somebody_elses_model_with_the_locks_name_is_left_alone(store):
    store.create_registered_model("m__lock")
    with pytest.raises(UserError, match="Rename it"), Lock(store, "m"):
        pass
    assert locks(store) == ["m__lock"]


def test_a_missing_schema_is_an_error_and_not_a_wait(store, monkeypatch):
    def create(*_):
        raise MlflowException("Schema 'a.b' does not exist", RESOURCE_DOES_NOT_EXIST)

    monkeypatch.setattr(store, "create_registered_model", create)
    with pytest.raises(UserError, match=r"Schema 'a\.b'"), Lock(store, "a.b.c"):
        pass
