import warnings

import pytest
from mlflow.entities.model_registry.model_version_search import ModelVersionSearch
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import PERMISSION_DENIED
from mlflow.store._unity_catalog.registry.rest_store import UcModelRegistryStore
from mlflow.store.entities import PagedList

from ensembles.errors import UserError
from ensembles.tracking.history import Event
from ensembles.tracking.registry import AttemptsMoved, ChampionMoved, Registry
from tests.tracking.registries import (
    LOST,
    WON,
    aliases,
    challenge,
    locks,
    register,
    stages,
    story,
    with_champion,
)


@pytest.fixture
def registry(client):
    return with_champion(client)


def move(client, number, stage="Production"):
    client._get_registry_client().transition_model_version_stage("m", number, stage)


def foreign(client, versions=2):
    client.create_registered_model("m")
    for _ in range(versions):
        client.create_model_version("m", "s3://models/theirs", description="Their notes.")
    return Registry(client, "m")


def description(client, number):
    return client.get_model_version("m", number).description


def test_reading_an_unknown_model_writes_nothing(client):
    registry = Registry(client, "m")
    assert registry.champion() is registry.challenger() is registry.find("f") is None
    assert registry.history() == registry.rolled_back() == []
    for action in (registry.promote, registry.rollback):
        with pytest.raises(UserError, match="no registered model 'm'"):
            action()
    assert client.search_registered_models() == []


@pytest.mark.parametrize(
    "name", ["", " a", "a/b", "a:b", "a@b", "a?b", "a#b", "a\nb", "..", "a__lock", "a" * 201]
)
def test_unusable_names_are_refused(client, name):
    with pytest.raises(UserError, match="--name"):
        Registry(client, name)


def test_names_stay_text_in_searches(client):
    names = ["a_b", "a'b", 'a"b', "a%b", "a\\b", "a`b", "ab\\", "x' OR name LIKE '%", "模型 (1)"]
    for name in names:
        assert Registry(client, name).find("it's") is None
        register(Registry(client, name), "it's")
    for name in names:
        assert Registry(client, name).find("it's").uri == f"models:/{name}/1"
        assert Registry(client, name).find("it_s") is None


def test_a_fingerprint_is_registered_once(client, registry):
    assert register(registry, "f2") == registry.version(2)
    assert register(registry, "new", colour="red").tags["colour"] == "red"
    assert len(stages(client)) == 4


def test_a_baseline_never_replaces_a_champion(client, registry):
    assert not registry.install_baseline(registry.version(2), Event("baseline"))
    assert aliases(client) == {"champion": 1}


def test_a_win_moves_stage_and_alias_without_warnings(client, registry):
    challenge(registry, 2, LOST)
    with warnings.catch_warnings():
        warnings.simplefilter("error", FutureWarning)
        challenge(registry, 3, run_id="abc")
    assert stages(client) == {1: "Archived", 2: "Archived", 3: "Production"}
    assert aliases(client) == {"champion": 3}
    assert story(registry)[2:] == [("challenge", 3, 1), ("promotion", 3, 1)]
    assert registry.champion().tags["ensembles.gain"] == "0.03123"
    assert description(client, 3).startswith(
        "**Promoted, replacing version 1.** It won. [Evidence](#/runs/abc)"
    )
    assert locks(client) == []


def test_a_loss_leaves_production_and_other_peoples_staging_alone(client, registry):
    move(client, register(registry, "theirs").number, "Staging")
    challenge(registry, 2, LOST)
    challenge(registry, 3, LOST)
    assert stages(client) == {1: "Production", 2: "Archived", 3: "Staging", 4: "Staging"}
    assert aliases(client) == {"champion": 1, "challenger": 3}
    assert registry.challenger().tags["ensembles.outcome"] == "worse"


def test_a_new_verdict_replaces_the_old_one_and_stays_text(client, registry):
    challenge(registry, 2, LOST)
    challenge(registry, 2, {"outcome": "blocked", "passed": False, "reason": "<b>\n[a](b) *c*"})
    assert "ensembles.p" not in registry.version(2).tags
    status, own = description(client, 2).split("\n\n")
    assert status.startswith(r"**Kept out.** &lt;b&gt; \[a\](b) \*c\*")
    assert own == "Ridge."


def test_a_champion_that_challenges_itself_stays_as_it_is(client, registry):
    challenge(registry, 1, LOST)
    assert stages(client)[1] == "Production"
    assert aliases(client) == {"champion": 1}
    assert story(registry)[-1] == ("challenge", 1, 1)


def test_a_loss_with_no_champion_and_no_version_is_recorded(client):
    registry = Registry(client, "m")
    registry.conclude(None, Event("challenge", verdict=LOST), against=None, promote=False, seen=0)
    assert story(registry) == [("challenge", None, None)]
    assert registry.champion() is None


def test_an_outdated_challenge_records_nothing(registry):
    def conclude(verdict, seen):
        event = Event("challenge", verdict=verdict)
        registry.conclude(registry.version(3), event, against=1, promote=False, seen=seen)

    challenge(registry, 2, LOST)
    with pytest.raises(AttemptsMoved):
        conclude(WON, seen=1)
    conclude(LOST, seen=1)
    challenge(registry, 2)
    with pytest.raises(ChampionMoved):
        conclude(LOST, seen=5)
    assert len(registry.history()) == 5


def test_approval_promotes_the_challenger_that_passed(client, registry):
    challenge(registry, 2, promote=False, run_id="abc", data={"rows": 9})
    assert registry.champion().number == 1
    assert "awaits approval" in description(client, 2)
    event = registry.promote(reason="reviewed")
    assert (event.kind, event.run_id, event.data) == ("promotion", "abc", {"rows": 9})
    assert registry.history()[-1] == event
    assert aliases(client) == {"champion": 2}


def test_approval_refuses_what_was_not_earned(registry):
    def refused(match, *args, **options):
        before = registry.history()
        with pytest.raises(UserError, match=match):
            registry.promote(*args, **options)
        assert registry.history() == before

    refused("no challenger")
    refused("no version 9", 9)
    refused("already the champion", 1)
    refused("not been tested", 2)
    refused("--reason", 2, force=True, reason=" ")
    challenge(registry, 2, promote=False)
    challenge(registry, 2, LOST)
    refused("did not pass")
    challenge(registry, 2, promote=False)
    challenge(registry, 3)
    refused("moved to version 3", 2)
    registry.rollback()
    refused("rolled back", 3)


def test_rollbacks_walk_back_and_bar_what_they_removed_until_it_is_forced(client, registry):
    challenge(registry, 2)
    challenge(registry, 3)
    assert [registry.rollback("drift").version for _ in range(2)] == [2, 1]
    assert stages(client) == {1: "Production", 2: "Archived", 3: "Archived"}
    assert description(client, 3).startswith("**Rolled back to version 2.** drift")
    with pytest.raises(UserError, match="no earlier champion"):
        registry.rollback()
    with pytest.raises(UserError, match="rolled back"):
        challenge(registry, 3)
    assert [version.number for version in registry.rolled_back()] == [3, 2]
    assert registry.promote(3, force=True, reason="false alarm").kind == "override"
    assert [version.number for version in registry.rolled_back()] == [2]
    assert registry.rollback().version == 1


def test_rollback_skips_a_deleted_version(client, registry):
    challenge(registry, 2)
    challenge(registry, 3)
    client.delete_model_version("m", 2)
    assert registry.rollback().version == 1


@pytest.mark.parametrize("marked_by", ["alias", "stage"])
def test_somebody_elses_champion_is_found_replaced_and_restored(client, marked_by):
    registry = foreign(client)
    if marked_by == "alias":
        client.set_registered_model_alias("m", "champion", 1)
    else:
        move(client, 1)
    challenge(registry, 2)
    assert stages(client) == {1: "Archived", 2: "Production"}
    registry.rollback()
    assert aliases(client) == {"champion": 1}
    assert description(client, 1).endswith("\n\nTheir notes.")


@pytest.mark.parametrize("choice", [1, 2])
def test_an_alias_and_a_stage_that_disagree_need_a_decision(client, registry, choice):
    move(client, 2)
    with pytest.raises(UserError, match="champion on version 1 but version 2 in Production"):
        registry.champion()
    registry.promote(choice, force=True, reason="settled")
    assert registry.champion().number == choice
    assert stages(client) == {choice: "Production", 3 - choice: "Archived", 3: "None"}


def test_several_production_versions_need_the_alias_on_the_one_that_is_served(client):
    registry = foreign(client)
    move(client, 1)
    move(client, 2)
    with pytest.raises(UserError, match="versions 1, 2 in Production"):
        registry.champion()
    client.set_registered_model_alias("m", "champion", 2)
    assert registry.champion().number == 2


def test_adoption_crowns_only_where_there_is_no_champion(client):
    registry = foreign(client)
    with pytest.raises(UserError, match="--version"):
        registry.adopt(None, {}, Event("adoption"))
    assert registry.adopt(1, {"rows": "a"}, Event("adoption")).tags == {"rows": "a"}
    registry.adopt(2, {"rows": "b"}, Event("adoption"))
    assert registry.adopt(None, {"rows": "c"}, Event("adoption")).number == 1
    assert stages(client) == {1: "Production", 2: "None"}
    assert story(registry) == [("adoption", 1, None), ("adoption", 2, 1), ("adoption", 1, 1)]


def test_a_reader_needs_no_write_permission(client, registry, monkeypatch):
    def denied(*_, **__):
        raise MlflowException("Permission denied", PERMISSION_DENIED)

    store = client._get_registry_client().store
    for name in dir(store):
        if name.startswith(("create_", "set_", "delete_", "update_", "transition_")):
            monkeypatch.setattr(store, name, denied)
    assert registry.champion().number == 1
    assert len(registry.history()) == 1
    with pytest.raises(UserError, match="needs permission"):
        registry.rollback()


@pytest.fixture
def unity(client, monkeypatch):
    """The SQLite registry with Unity Catalog's refusals."""
    store = client._get_registry_client().store
    search = store.search_model_versions

    def search_by_name_only(query, *args):
        assert query == "name = 'main.ml.m'"
        found = search(query, *args)
        bare = [ModelVersionSearch(v.name, v.version, 0, description=v.description) for v in found]
        return PagedList(bare, found.token)

    def checking_tags(method):
        def call(*args, **options):
            tags = [t for arg in args for t in (arg if isinstance(arg, list) else [arg])]
            for tag in filter(lambda tag: hasattr(tag, "key"), tags):
                assert not set(tag.key) & set(".,-=/:") and len(tag.value) <= 256
            return method(*args, **options)

        return call

    for name in (
        *("create_registered_model", "set_registered_model_tag"),
        *("create_model_version", "set_model_version_tag"),
    ):
        monkeypatch.setattr(store, name, checking_tags(getattr(store, name)))
    for name in ("transition_model_version_stage", "get_latest_versions"):
        monkeypatch.setattr(store, name, getattr(UcModelRegistryStore, name).__get__(store))
    monkeypatch.setattr(store, "search_model_versions", search_by_name_only)
    monkeypatch.setattr(client, "_registry_uri", "databricks-uc")
    return client


def test_unity_catalog_works_on_aliases_alone(unity):
    with pytest.raises(UserError, match=r"catalog\.schema\.model"):
        Registry(unity, "m")
    registry = with_champion(unity, "main.ml.m")
    assert register(registry, "f2").number == 2
    challenge(registry, 2, promote=False)
    assert aliases(unity, "main.ml.m") == {"champion": 1, "challenger": 2}
    registry.promote()
    assert registry.champion().tags["ensembles.outcome"] == "better"
    assert registry.find("f2") == registry.champion()
    registry.rollback()
    assert aliases(unity, "main.ml.m") == {"champion": 1}
    assert set(stages(unity, "main.ml.m").values()) == {None}
