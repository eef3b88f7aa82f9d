"""A real `mlflow server` with proxied artifacts: every verb, and the UI in a real browser."""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.servers import mlflow_server, unavailable
from tests.support import numbers, write_study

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
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.set_default_timeout(60_000)
        yield page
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


def test_the_decision_can_be_followed_in_the_ui(command, server, page, tmp_path, monkeypatch):
    from mlflow import MlflowClient

    url, _ = server
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
    frame = pd.concat(numbers(), axis=1).rename(columns={"a": "<img src=x onerror=alert(1)>"})
    (result,) = command.json("run", "--study", write_study(tmp_path, frame))
    experiment = MlflowClient(url).get_run(result["run_id"]).info.experiment_id

    def look(name):
        if folder := os.environ.get("ENSEMBLES_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}.png"))

    page.goto(f"{url}/#/experiments/{experiment}/runs")
    page.locator(".ag-row").get_by_text("toy baseline").first.wait_for()
    page.locator(".ag-row [class*=expander], .ag-row button[class*=link]").first.click()
    for entry in result["leaderboard"]:
        page.locator(f".ag-row[row-id='{entry['run_id']}'] input[type=checkbox]").first.check()
    look("runs")
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_text("Comparing 4 Runs").first.wait_for()
    page.locator(".js-plotly-plot").first.wait_for()
    assert "cv_mean_rmse" in page.inner_text("body")
    look("compare")
    page.goto(f"{url}/#/models/toy/versions/2")
    page.get_by_text("Promoted, replacing version 1").wait_for()
    look("version")
    page.goto(url + "/" + page.get_by_role("link", name="Evidence").get_attribute("href"))
    page.get_by_text("mean beat the champion").first.wait_for()
    look("parent")
    page.goto(f"{url}/#/experiments/{experiment}/runs/{result['run_id']}/artifacts/report.html")
    report = page.frame_locator("iframe").first
    report.get_by_text("mean beat the champion").first.wait_for()
    assert "<img src=x" in report.locator("body").inner_text() and not report.locator("img").count()
    look("report")
