"""Notebooks in real JupyterLab."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import addalib_command
from playwright.sync_api import expect

import addalib
from addalib import Pretrain

PLACES = "cells => cells.map(cell => [cell.offsetLeft, cell.offsetTop])"


@pytest.fixture
def lab(tmp_path):
    """The pattern of a notebook's address, on a server with none of the user's settings."""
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
        yield f"http://127.0.0.1:{port}/lab/tree/notebooks/%s.ipynb?token={token}"
        server.terminate()


def run_all(browser, address):
    page = browser.new_page(viewport={"width": 1300, "height": 9000})  # all cells are drawn
    page.set_default_timeout(60_000)
    page.goto(address)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run").click()
    page.get_by_text("Run All Cells", exact=True).click()
    return page


def test_changing_the_perplexity_in_03_draws_a_new_picture(browser, lab, project, tmp_path):
    shutil.copy(project / "tiny.yaml", tmp_path / "params/demo.yaml")
    shutil.copytree(project / "runs/tiny", tmp_path / "runs/demo")
    page = run_all(browser, lab % "03_analysis")
    page.locator("img[alt^='Grad-CAM']").wait_for(timeout=300_000)
    picture = page.locator("img[alt^='t-SNE of the adapted']")
    before = picture.get_attribute("src")
    page.locator(".cm-line", has_text="perplexity = 30").click()
    for key in ("End", "Backspace", "Backspace", "5", "Control+Enter"):
        page.keyboard.press(key)
    page.get_by_text("perplexity 5)").wait_for()
    assert picture.get_attribute("src") != before
    page.close()


def test_the_tour_runs_in_jupyterlab_and_its_controls_change_the_pictures(browser, lab, tmp_path):
    page = run_all(browser, lab % "00_tour")
    gallery = page.locator(".addalib-gallery")
    gallery.locator("img").first.wait_for(timeout=600_000)
    assert not page.get_by_text("Traceback").count()
    assert not page.locator("[data-mime-type$=stderr]").count()  # painted red

    boxes = np.array(page.locator("[class*=addalib-cell-]").evaluate_all(PLACES)).reshape(10, 10, 2)
    lefts, tops = boxes[..., 0], boxes[..., 1]
    assert (lefts == np.sort(lefts[0])).all() and (np.sort(tops[:, 0]) == tops.T).all()  # a grid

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
