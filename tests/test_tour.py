"""The tour in real JupyterLab, and the explorers on a finished run."""

import os
import secrets
import socket
import subprocess
import sys
import time

import pytest
from conftest import addalib_command
from playwright.sync_api import expect

import addalib
from addalib import Pretrain


@pytest.fixture
def lab(tmp_path):
    """The tour's address, on a server of our own that knows nothing of the user's settings."""
    addalib_command("init", ".", cwd=tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    homes = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"
    quiet = "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options, *quiet, "--ServerApp.port_retries=0"],
        cwd=tmp_path,
        env=os.environ | homes | {"JUPYTER_TOKEN": token},
    ) as server:
        deadline = time.monotonic() + 90
        while not list(tmp_path.glob("RUNTIME/jpserver-*.json")) and time.monotonic() < deadline:
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/lab/tree/notebooks/00_tour.ipynb?token={token}"
        server.terminate()


def test_the_tour_runs_in_jupyterlab_and_its_controls_change_the_pictures(browser, lab, tmp_path):
    page = browser.new_page(viewport={"width": 1300, "height": 8000})  # all cells are drawn
    page.set_default_timeout(60_000)
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run").click()
    page.get_by_text("Run All Cells", exact=True).click()
    gallery = page.locator(".addalib-gallery")
    gallery.locator("img").first.wait_for(timeout=300_000)
    assert not page.get_by_text("Traceback").count()

    def changes(picture, action):
        before = picture.get_attribute("src")
        action()
        expect(picture).not_to_have_attribute("src", before, timeout=30_000)
        page.screenshot(path=tmp_path / f"{time.time():.2f}.png")

    def slide(container):
        container.locator(".noUi-handle").first.press("End")

    changes(gallery.locator("img").first, page.locator(".addalib-cell-3-3").click)
    page.get_by_role("tab", name="Features").click()
    point = page.locator(".addalib-map i").last
    expect(point.locator("img")).to_be_hidden(timeout=30_000)
    point.hover()
    expect(point.locator("img")).to_be_visible()
    page.screenshot(path=tmp_path / "features.png")
    page.get_by_role("tab", name="Epochs").click()
    sliders = page.locator(".widget-slider")
    changes(page.locator(".addalib-epoch"), lambda: slide(sliders.filter(has_text="epoch")))
    page.get_by_role("tab", name="Randomization").click()
    changes(
        page.locator(".addalib-samples img").last, lambda: slide(sliders.filter(has_text="warp"))
    )


def test_every_explorer_opens_a_finished_run(finished_project):
    explorer = addalib.explore(finished_project / "runs/tiny")
    assert [control.value for control in explorer.lists] == ["adda", "printed → street", "0"]
    for index in range(4):
        explorer.tabs.selected_index = index
    views = [tab.children[0] for tab in explorer.tabs.children]
    assert "Grad-CAM after" in views[0].children[1].value
    assert views[1].children[1].value.count("<img") == 600
    assert views[2].children[0].options == (0, 1)
    assert views[3].children[1].value.count("<img") == 48


def test_an_interrupted_cell_leaves_a_usable_model():
    def interrupt(model):
        if len(model.history.rows) == 3:
            raise KeyboardInterrupt
        return {}

    printed = addalib.load_domain("printed")
    options = {"settings": Pretrain(batch_size=64), "observer": interrupt}
    model = addalib.pretrain(printed.train, interruptible=True, **options)
    assert addalib.evaluate(model, printed.test).accuracy > 0.9
    with pytest.raises(KeyboardInterrupt):  # a script must not take it for a finished one
        addalib.pretrain(printed.train, **options)
