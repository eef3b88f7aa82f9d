"""A real `mlflow server` with proxied artifacts: every verb, and the UI in a real browser."""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from ensembles.report.page import render_page
from tests.report import samples
from tests.servers import mlflow_server, unavailable
from tests.support import EASY_WIN, numbers, write_study

PASSWORD = "hunter22secret"


@pytest.fixture(scope="module")
def server(empty_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    shutil.copy(empty_store, folder)
    with mlflow_server(folder) as url:
        yield url, folder


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        chromium = None
    if not chromium:
        unavailable("needs Chromium and playwright")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        context = browser.new_context(viewport={"width": 1366, "height": 900})
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        context.set_default_timeout(60_000)
        yield context.new_page()
        browser.close()


def test_every_verb_works_and_no_credential_gets_out(command, server, tmp_path, monkeypatch, capfd):
    url, folder = server
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", f"//ann:{PASSWORD}@"))
    study, name = ["--study", write_study(tmp_path, name="remote")], ["--name", "remote"]
    said = [
        command("baseline", *study),
        command("train", *study),
        command("challenge", *name, "--no-promote"),
        command("promote", *name),
        command("predict", *name, "--data", "remote.csv"),
        command("evaluate", *name, "--data", "remote.csv"),
        command("adopt", *name, "--trained-on", "remote.csv"),
        command("run", *study, "--metric", "mae"),
        command("challenge", *study, "--model", "models:/remote/1"),
        command("rollback", *name),
        command.error("challenge", *study, "--model", "runs:/absent/model"),
        command("history", *name),
    ]
    assert "rolled back to version 1" in said[-1] and len(pd.read_csv("predictions.csv")) == 300
    assert PASSWORD not in "".join(said)
    stored = [path for path in folder.rglob("*") if path.is_file()]
    assert any(path.name == "report.html" for path in stored)
    assert not [path for path in stored if PASSWORD.encode() in path.read_bytes()]


def look(page, name, **options):
    if folder := os.environ.get("ENSEMBLES_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), **options)


@pytest.mark.thorough
def test_each_decision_can_be_followed_in_the_ui(command, server, page, tmp_path, monkeypatch):
    from mlflow import MlflowClient

    url, _ = server
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
    frame = pd.concat(numbers(), axis=1).rename(columns={"a": "<img src=x onerror=alert(1)>"})
    learners = {**EASY_WIN["learners"], "broken": {"model": "knn", "params": {"n_neighbors": 999}}}
    run = ["run", "--study", write_study(tmp_path, frame, learners=learners, repeats=1)]
    (result,) = command.json(*run, "--no-promote")
    experiment = MlflowClient(url).get_run(result["run_id"]).info.experiment_id

    def visit(address, text, name):
        page.goto("about:blank")
        page.goto(f"{url}/{address}")
        page.get_by_text(text).first.wait_for()
        look(page, name)

    visit(f"#/experiments/{experiment}/runs", "toy baseline", "experiment")
    page.locator(".ag-row [class*=expander], .ag-row button[class*=link]").first.click()
    page.locator(".ag-row").get_by_text("broken").first.wait_for()
    page.locator(".ag-header-select-all input").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_text("Comparing 7 Runs").first.wait_for()
    page.locator(".js-plotly-plot .axis-title").get_by_text("cv_mean_rmse").wait_for()
    look(page, "compare")

    broken = next(one["run_id"] for one in result["leaderboard"] if one["name"] == "broken")
    visit(f"#/runs/{broken}", "Expected n_neighbors", "failed")
    visit("#/models/toy/versions/2", "awaits approval", "pending")
    command("promote", "--name", "toy")
    command("rollback", "--name", "toy", "--reason", "Complaints")
    visit("#/models/toy/versions/2", "Rolled back", "rolled-back")
    blocked = command.json(*run)[0]["run_id"]
    visit(f"#/runs/{blocked}", "it was rolled back as version 2", "blocked")
    visit("#/models/toy", "Restored by a rollback", "versions")
    assert "**" not in page.inner_text("body")

    visit(f"#/runs/{result['run_id']}", "mean beat the champion", "parent")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the report").click()
    page = opened.value
    report = page.frame_locator("iframe").first
    report.get_by_text("mean beat the champion").first.wait_for()
    assert "<img src=x" in report.locator("body").inner_text() and not report.locator("img").count()
    look(page, "report")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_report_fits_a_narrow_frame_and_follows_the_colour_scheme(page, scheme):
    names = [f"RightAsymmetricalWeightShift{number}" for number in range(14)]
    page.set_viewport_size({"width": 580, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.set_content(render_page(samples.small_report(samples.classification(names, 9000))))
    look(page, f"narrow-{scheme}", full_page=True)
    cut_off = "cells => cells.filter(one => one.checkVisibility() && one.getBoundingClientRect().right > 580).length"  # noqa: E501
    assert page.locator("td, th").evaluate_all(cut_off) == 0
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")
