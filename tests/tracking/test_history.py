import math
from datetime import UTC, datetime

import pytest
from mlflow.entities import Param
from mlflow.exceptions import MlflowException

from ensembles.errors import UserError
from ensembles.tracking import history
from ensembles.tracking.history import Event, History
from ensembles.tracking.registry import Registry
from tests.tracking.registries import LOST, aliases, challenge, story, with_champion

# As the first release wrote it. Never edit: every later release must open this.
FORMAT_1 = {
    "00000000": '{"kind":"baseline","version":1,"champion":null,"run_id":"a1","data":{"rows":90},'
    '"key":null,"verdict":null,"reason":null,"who":"ci","when":"2027-01-02T05:00:00+00:00"}',
    "00000001": '{"kind":"override","version":2,"champion":1,"run_id":"b2","data":{},"key":"k",'
    '"verdict":{"outcome":"inconclusive","interval":[-0.1,Infinity],"passed":false},'
    '"reason":"på begäran","who":"ci","when":"2027-01-03T05:00:00+00:00"}',
}


def plant(client, records, version="1"):
    run_id = client.create_run("0", tags={"format": version}).info.run_id
    client.log_batch(run_id, params=[Param(*item) for item in records.items()])
    client.create_registered_model("m", {"ensembles.history": run_id})
    return Registry(client, "m")


def head(client):
    return client.get_registered_model("m").tags["ensembles.history"]


def test_format_1_opens(client):
    verdict = {"outcome": "inconclusive", "interval": [-0.1, math.inf], "passed": False}
    assert plant(client, FORMAT_1).history() == [
        Event("baseline", 1, None, "a1", {"rows": 90}, who="ci", when="2027-01-02T05:00:00+00:00"),
        Event(
            "override",
            2,
            1,
            "b2",
            {},
            "k",
            verdict,
            "på begäran",
            "ci",
            "2027-01-03T05:00:00+00:00",
        ),
    ]


def test_added_keys_are_ignored(client):
    assert story(plant(client, {"00000000": '{"kind":"baseline","version":1,"later":0}'})) == [
        ("baseline", 1, None)
    ]


def test_a_newer_format_asks_for_an_upgrade(client):
    with pytest.raises(UserError, match=r"format 2.*Upgrade"):
        plant(client, {"anything": "else"}, version="2").history()


def test_an_event_says_who_and_when():
    event = Event("rollback").to_dict()
    assert event["who"]
    assert datetime.fromisoformat(event["when"]).tzinfo == UTC


def test_events_keep_their_order_and_text_across_runs(client, monkeypatch):
    monkeypatch.setattr(history, "PAGE", 4)
    registry = with_champion(client, versions=1)
    events = [
        Event("challenge", None, 1, data={"name": 'l\'été "β"\n\0'}, key=str(n), verdict=LOST)
        for n in range(11)
    ]
    for event in events:
        registry.conclude(None, event, against=1, promote=False, seen=0)
    assert registry.history()[1:] == events
    assert len(client.search_runs([client.get_run(head(client)).info.experiment_id])) == 3
    assert list(client.get_registered_model("m").tags) == ["ensembles.history"]


def test_a_stale_writer_cannot_overwrite_an_event_nor_record_half_a_commit(client):
    registry = with_champion(client)
    stale = History(client, "m", head(client))
    challenge(registry, 2, LOST)
    with pytest.raises(MlflowException, match="not allowed"):
        stale.append([Event("challenge"), Event("promotion")], set_head=pytest.fail)
    assert story(registry) == [("baseline", 1, None), ("challenge", 2, 1)]


def test_deleting_the_evidence_or_the_history_experiment_loses_nothing(client):
    registry = with_champion(client)
    evidence = client.create_run("0").info.run_id
    challenge(registry, 2, run_id=evidence)
    client.delete_run(evidence)
    client.delete_experiment(client.get_run(head(client)).info.experiment_id)
    registry.rollback()
    assert [kind for kind, *_ in story(registry)] == [
        *("baseline", "challenge", "promotion", "rollback")
    ]


def test_a_lost_history_is_an_error_and_not_an_empty_one(client):
    registry = with_champion(client)
    client.set_registered_model_tag("m", "ensembles.history", "0" * 32)
    with pytest.raises(UserError, match="MLFLOW_TRACKING_URI"):
        registry.history()
    assert registry.champion().number == 1


def test_history_follows_a_renamed_model_and_not_its_old_name(client):
    with_champion(client)
    client.rename_registered_model("m", "n")
    assert story(Registry(client, "n")) == [("baseline", 1, None)]
    assert story(Registry(client, "m")) == []


def test_an_overlong_reason_changes_nothing(client):
    registry = with_champion(client)
    with pytest.raises(UserError, match="Shorten"):
        registry.promote(2, force=True, reason="x" * 60000)
    assert aliases(client) == {"champion": 1}
    assert len(registry.history()) == 1


def test_a_long_event_is_recorded_whole(client):
    registry = with_champion(client)
    columns = [f"column {number}" for number in range(900)]
    challenge(registry, 2, LOST | {"reason": "x " * 4500}, new_inputs=columns)
    challenge(registry, 3, LOST)
    _, long, short = registry.history()
    assert (long.verdict["reason"], long.new_inputs, short.version) == ("x " * 4500, columns, 3)
