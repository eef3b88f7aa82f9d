import re
import shlex
import shutil
import warnings

import pytest
from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry.model_version_search import ModelVersionSearch
from mlflow.store._unity_catalog.registry.rest_store import UcModelRegistryStore
from mlflow.store.entities import PagedList

from ensembles.errors import UserError
from ensembles.tracking.history import Event
from ensembles.tracking.lock import Lock
from ensembles.tracking.registry import AttemptsMoved, ChampionMoved, DoesNotLoad, Registry
from tests.tracking.registries import (
    LOST,
    WON,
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


@pytest.fixture
def registry(client):
    return with_champion(client)


def move(client, number, stage="Production"):
    with warnings.catch_warnings(action="ignore"):
        client.transition_model_version_stage("m", number, stage)


def foreign(client, versions=2):
    client.create_registered_model("m")
    for _ in range(versions):
        client.create_model_version("m", "s3://models/theirs", description="Their notes.")
    return trusting(client)


def description(client, number):
    return client.get_model_version("m", number).description


def out(registry):
    return {version.number: event.kind for version, event in registry.displaced()}


def test_reading_an_unknown_model_writes_nothing(client):
    registry = Registry(client, "m")
    assert registry.champion() is registry.challenger() is registry.previous() is None
    assert registry.restore() is None and registry.needs_baseline()
    assert registry.history() == registry.displaced() == []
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
        assert register(trusting(client, name), "it's").uri == f"models:/{name}/1"
    for name in names:
        assert register(trusting(client, name), "it's").uri == f"models:/{name}/1"
        assert register(trusting(client, name), "it_s").number == 2


def test_advice_pastes_into_a_shell(client):
    name = "it's $HOME; (new)"
    with pytest.raises(UserError) as caught:
        with_champion(client, name).promote(2)
    force = ["promote", "--name", name, "--version", "2", "--force", "--reason", "TEXT"]
    assert [shlex.split(line) for line in re.findall("`ensembles (.*?)`", str(caught.value))] == [
        ["challenge", "--name", name],
        force,
    ]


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
        challenge(registry, 3)
    assert stages(client) == {1: "Archived", 2: "Archived", 3: "Production"}
    assert aliases(client) == {"champion": 3}
    assert story(registry)[2:] == [("challenge", 3, 1), ("promotion", 3, 1)]
    assert registry.champion().tags["ensembles.gain"] == "0.03123"
    assert locks(client) == []


def test_a_loss_leaves_production_and_other_peoples_staging_alone(client, registry):
    move(client, register(registry, "theirs").number, "Staging")
    challenge(registry, 2, LOST)
    challenge(registry, 3, LOST)
    assert stages(client) == {1: "Production", 2: "Archived", 3: "Staging", 4: "Staging"}
    assert aliases(client) == {"champion": 1, "challenger": 3}
    assert registry.challenger().tags["ensembles.outcome"] == "worse"


def test_a_new_verdict_replaces_the_old_ones_tags(client, registry):
    challenge(registry, 2, LOST)
    challenge(registry, 2, {"outcome": "blocked", "passed": False, "reason": "It broke."})
    assert "ensembles.p" not in registry.version(2).tags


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
    assert description(client, 3).startswith("Rolled back to version 2.\n\nReason: drift.")
    with pytest.raises(UserError, match="no earlier champion"):
        registry.rollback()
    with pytest.raises(UserError, match="rolled back"):
        challenge(registry, 3)
    assert out(registry) == {3: "rollback", 2: "rollback"}
    assert registry.promote(3, force=True, reason="false alarm").kind == "override"
    assert out(registry) == {2: "rollback", 1: "override"}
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
    assert "\n\nTheir notes.\n\n" in description(client, 1)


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


def test_a_reader_sees_the_alias_while_a_change_is_under_way(client, registry):
    with Lock(client, "m"):
        client.set_registered_model_tag("m", "ensembles.pending", "1")
        client.set_registered_model_alias("m", "champion", 2)
        reader = trusting(client, wait=False)
        assert (reader.champion().number, len(reader.history())) == (2, 1)


def test_a_forced_promotion_stands_until_a_person_or_a_new_win_ends_it(registry):
    challenge(registry, 2)
    registry.promote(1, force=True, reason="2 misbehaves")
    assert out(registry) == {2: "override"} and registry.previous().number == 2
    with pytest.raises(UserError, match="promoted and then replaced"):
        registry.promote(2)
    challenge(registry, 2, WON | {"comparison": "later_rows"}, promote=False)
    assert registry.promote().version == 2
    assert out(registry) == {}


def test_moving_the_champion_by_hand_is_a_persons_decision_too(client, registry):
    challenge(registry, 2)
    client.set_registered_model_alias("m", "champion", 1)
    move(client, 2, "Archived")
    assert out(registry) == {2: "override"}
    challenge(registry, 3)
    assert out(registry) == {2: "override"} and registry.previous().number == 1


def test_new_inputs_need_their_own_consent_and_excuse_nothing_else(registry):
    blocked = {"outcome": "blocked", "passed": False}
    challenge(registry, 3, blocked)
    with pytest.raises(UserError, match="did not pass"):
        registry.promote(allow_new_inputs=True)
    challenge(registry, 2, blocked, new_inputs=["age", "town"])
    with pytest.raises(UserError, match=r"age, town.*--version 2 --allow-new-inputs"):
        registry.promote()
    assert registry.promote(allow_new_inputs=True).kind == "promotion"
    assert registry.champion().number == 2


def test_a_refresh_leaves_the_challenger_waiting(client, registry):
    challenge(registry, 2, LOST)
    challenge(registry, 3, WON | {"comparison": "refresh"})
    assert stages(client) == {1: "Archived", 2: "Staging", 3: "Production"}
    assert aliases(client) == {"champion": 3, "challenger": 2}


@pytest.fixture
def real(client):
    """Four versions that really load. `real.lose(n)` removes one's files."""
    registry = Registry(client, "m")
    folder = save_adder("adder")
    for number in range(4):
        register(registry, f"f{number + 1}", folder)

    def lose(number):
        run = client.get_run(registry.version(number).run_id)
        shutil.rmtree(download_artifacts(run.info.artifact_uri))

    registry.lose = lose
    return registry


def test_nothing_becomes_the_champion_without_loading(client, real):
    def refused(action, *args, **options):
        before = real.history(), aliases(client), stages(client)
        with pytest.raises(DoesNotLoad, match="cannot become the champion") as caught:
            action(*args, **options)
        assert (real.history(), aliases(client), stages(client)) == before
        return str(caught.value)

    real.lose(4)
    refused(real.install_baseline, real.version(4), Event("baseline"))
    refused(real.adopt, 4, {}, Event("adoption"))
    real.install_baseline(real.version(1), Event("baseline"))
    refused(challenge, real, 4)
    challenge(real, 4, promote=False)
    refused(real.promote)
    refused(real.promote, force=True, reason="anyway")
    challenge(real, 2)
    challenge(real, 3)
    real.lose(2)
    assert "--version 1 --force" in refused(real.rollback)


def test_a_model_trained_again_replaces_the_version_that_lost_its_files(real):
    again = save_adder("again")
    assert register(real, "f2", again).number == 2
    real.lose(2)
    assert register(real, "f2", again).number == register(real, "f2", again).number == 5


def test_a_deleted_champion_gives_way_to_the_latest_that_loads_and_no_baseline(client, real):
    real.install_baseline(real.version(1), Event("baseline"))
    for number in (2, 3, 4):
        challenge(real, number)
    assert real.restore() is None
    client.delete_model_version("m", 4)
    real.lose(3)
    assert real.restore().reason == "Version 4 was deleted, so version 2 is back."
    assert aliases(client) == {"champion": 2} and out(real) == {}
    client.delete_model_version("m", 2)
    assert real.restore() is None and not real.needs_baseline()
    assert not real.install_baseline(real.version(1), Event("baseline"))
    assert aliases(client) == {}


def test_a_champion_that_a_person_withdrew_is_not_replaced_by_an_older_one(client, registry):
    challenge(registry, 2)
    challenge(registry, 3)
    client.delete_registered_model_alias("m", "champion")
    move(client, 3, "Archived")
    assert registry.restore() is registry.champion() is None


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
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "databricks-uc")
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
    assert register(registry, "f2") == registry.champion()
    registry.rollback()
    assert aliases(unity, "main.ml.m") == {"champion": 1}
    assert set(stages(unity, "main.ml.m").values()) == {None}
