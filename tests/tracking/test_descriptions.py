import html

from ensembles.tracking.descriptions import with_status, with_successor
from ensembles.tracking.history import Event
from tests.tracking.registries import LOST, WON, challenge, register, with_champion


def paragraphs(client, number):
    return client.get_model_version("m", number).description.split("\n\n")


def test_each_version_opens_with_what_last_happened_to_it_in_plain_text(client):
    registry = with_champion(client, versions=4)
    challenge(registry, 2, LOST)
    assert paragraphs(client, 2)[0] == "Not promoted."
    challenge(registry, 3, promote=False)
    assert paragraphs(client, 3)[0] == "Held: passed, and awaits approval."
    registry.promote()
    challenge(registry, 4, WON | {"comparison": "refresh"})
    assert [paragraphs(client, number)[0] for number in (1, 2, 3, 4)] == [
        *["Replaced by version 3.", "Replaced by version 3.", "Replaced by version 4."],
        "Refreshed, replacing version 3.",
    ]
    assert paragraphs(client, 3)[1].startswith("Before that: Promoted, replacing version 1. When")
    registry.rollback()
    assert paragraphs(client, 3)[0] == "Restored by a rollback, replacing version 4."
    assert [len(paragraphs(client, number)) for number in (1, 2, 3, 4)] == [7] * 4


def test_a_version_links_to_its_report_and_shows_how_to_call_it(client):
    registry, run_id = with_champion(client), client.create_run("0").info.run_id
    verdict = WON | {"headline": "Promoted", "reason": "Promoted. It won."}
    challenge(registry, 2, verdict, run_id=run_id)
    _, status, own, _, python, _, shell = paragraphs(client, 2)
    link = f"[Report](#/experiments/0/runs/{run_id}/artifacts/report.html)"
    assert status.startswith(f"It won. {link}") and own == "Ridge."
    assert "load_model('models:/m/2')" in python and "predict --name m --version 2" in shell
    assert "models:/m@champion" in client.get_registered_model("m").description


def test_a_models_own_description_stays(client):
    client.create_registered_model("m", description="Ours.")
    challenge(registry := with_champion(client), register(registry, "new").number)
    assert client.get_registered_model("m").description == "Ours."


def test_a_reason_stays_text():
    event = Event("rollback", reason="<b>\n[a](b) *c*", who="me", when="now")
    status = with_status("", "Restored.", event, "", tested_now=False).split("\n\n")[1]
    assert not set("<[*\n") & set(status)
    assert html.unescape(status) == "Reason: <b> [a](b) *c*. (ensembles, me, now)"


def test_the_first_releases_status_is_replaced_and_a_note_above_it_is_not():
    old = "**Promoted.** It won. (ensembles, ci, 2027-01-02)\n\nRidge."
    event = Event("rollback", who="me", when="now")
    new = "Restored.\n\n(ensembles, me, now)\n\n"
    assert with_status(old, "Restored.", event, "", False) == f"{new}Ridge."
    assert with_status(f"Mine.\n\n{old}", "Restored.", event, "", False) == f"{new}Mine.\n\n{old}"
    assert with_successor(old, "Replaced.", event).startswith("Replaced.\n\nBefore that: Promoted.")
