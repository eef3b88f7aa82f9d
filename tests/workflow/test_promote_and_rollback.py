import pandas as pd

from tests.support import numbers, write_study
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


def test_a_rollback_that_restores_the_metric_still_keeps_the_model_out(command, tmp_path):
    learners = {"line": {"model": "logistic", "challenger": True}}
    table = pd.concat(numbers(classes=2), axis=1)
    study = write_study(tmp_path, table, baseline="constant", learners=learners, ensembles={})

    def verdict(*options):
        return command.json("run", "--study", study, "--repeats", 1, *options)[0]["verdict"]

    command("baseline", "--study", study, "--repeats", 1)
    assert verdict("--metric", "f1")["promoted_version"] == 2
    command("rollback", "--name", "toy")
    assert "rolled back as version 2" in verdict()["reason"]
    assert verdict("--metric", "balanced_accuracy")["promoted_version"]
