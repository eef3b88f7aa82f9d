from tests.tracking.registries import WON, aliases, challenge, save_adder, with_champion


def test_a_winner_with_new_inputs_is_promoted_with_consent(command, client):
    registry = with_champion(client, versions=2, source=save_adder("adder"))
    challenge(registry, 2, WON | {"outcome": "blocked", "passed": False}, new_inputs=["age"])
    assert "--allow-new-inputs" in command.error("promote", "--name", "m")
    assert "version 2 promoted" in command("promote", "--name", "m", "--allow-new-inputs")
    assert aliases(client) == {"champion": 2}


def test_a_rollback_names_the_deleted_version_that_it_skips(command, client):
    registry = with_champion(client, source=save_adder("adder"))
    challenge(registry, 2)
    challenge(registry, 3)
    client.delete_model_version("m", 2)
    skipped, done = command("rollback", "--name", "m").splitlines()
    assert skipped == "Version 2 is skipped, because it was deleted."
    assert done.endswith("rolled back to version 1 in place of version 3.")
