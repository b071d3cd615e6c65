"""The example pipeline from `init` to a promotion, and what a reviewer then finds in a browser."""

import json
import re
import shutil
import socket
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from motion_map.synthetic import synthesise
from support.commands import set_params
from support.forked import chordae

pytestmark = [pytest.mark.study, pytest.mark.slow]
PATIENCE = 120  # seconds
FIRST, SECOND = (f"v{version} motion-map (synthetic)" for version in (1, 2))


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The workspace, and by run its metrics."""
    root = tmp_path_factory.mktemp("example") / "study"
    chordae(root.parent, "init", root, "--pipeline", "motion-map")
    report = root / "results" / "motion-map" / "metrics.json"
    set_params(root, train={"fold_models": 1}, search={"trials": 2}, evaluate={"bootstrap": 100})
    first = chordae(root, "run"), json.loads(report.read_text())
    synthesise(root / "data" / "motion-map", patients=400)
    lenient = {"auroc_margin": 0.2, "calibration_error": 0.6, "sensitivity_floor": 0.3}
    set_params(root, model={"width": 8}, train={"learning_rate": 0.01}, gate=lenient)
    return root, {FIRST: first, SECOND: (chordae(root, "retrain"), json.loads(report.read_text()))}


@pytest.fixture(scope="module")
def address(history):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sysconfig.get_path("scripts"), "chordae"), "ui", "--port", str(port)]
    with subprocess.Popen(command, cwd=history[0]) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not answers(port):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.3)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_a_client_of_the_interface_finds_the_models_beside_its_database(history, address, tmp_path):
    arguments = "motion-map@champion", history[0] / "data" / "motion-map", "--out", "scores.csv"
    assert "Scored 400 examinations" in chordae(tmp_path, "predict", *arguments, MLFLOW_TRACKING_URI=address)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no browser: install Chromium")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", only_loopback])


@pytest.fixture
def page(browser, address):
    """A first visit."""
    page, asked = browser.new_page(viewport={"width": 1600, "height": 1000}), []
    page.set_default_timeout(PATIENCE * 1000)
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert [url for url in asked if not url.startswith((address, "blob:", "data:"))] == []


def test_the_example_is_searched_learns_and_passes_the_gate(history):
    (searched, _), (retrained, metrics) = history[1].values()
    assert "best of 2 trials" in searched
    assert metrics["test_auroc"] > 0.9
    assert '"outcome": "promoted"' in retrained


def test_runs_are_found_sorted_and_compared(page, history):
    page.get_by_role("link", name="motion-map", exact=True).click()
    page.get_by_role("button", name="Sort: Created").click()
    page.get_by_placeholder("Search", exact=True).fill("test_brier")
    page.get_by_role("menuitemcheckbox", name="test_brier", exact=True).click()
    briers = sorted((metrics["test_brier"] for _, metrics in history[1].values()), reverse=True)
    cells = page.get_by_role("gridcell", name=re.compile(r"^\d\.\d+(e-\d+)?$"))
    expect(cells).to_have_count(2)
    shown = sorted(cells.all(), key=lambda cell: cell.bounding_box()["y"])
    assert [float(cell.inner_text()) for cell in shown] == pytest.approx(briers)

    page.get_by_role("checkbox", name="Select all runs").check()
    page.get_by_role("button", name="Compare").click()
    for name in (FIRST, SECOND):
        expect(page.get_by_role("row", name="Run Name:")).to_contain_text(name)


def test_the_report_renders_with_its_figures(page, history):
    page.get_by_role("link", name="motion-map", exact=True).click()
    page.get_by_role("link", name=SECOND).click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html").first.click()
    report = page.frame_locator("iframe")
    expect(report.get_by_role("banner")).to_contain_text("Synthetic data")
    area = history[1][SECOND][1]["test_auroc"]
    expect(report.get_by_role("region", name="Verdict")).to_contain_text(f"AUROC of {area:.3f}")
    widths = report.locator("img").evaluate_all(
        "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    )
    assert min(widths) > 100


def test_the_registry_says_why_a_version_is_champion(page):
    page.get_by_role("link", name="Model registry").click()
    page.get_by_role("link", name="motion-map", exact=True).click()
    page.get_by_role("link", name="Version 2").click()
    expect(page.get_by_text("It passed the gate against version 1").first).to_be_visible()
    expect(page.get_by_role("row", name="AUROC against the champion").first).to_contain_text("passed")
