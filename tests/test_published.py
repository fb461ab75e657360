"""Published models: how they are made, checked, explored and analysed."""

import json
import shutil
import subprocess
import sys

import ipywidgets as widgets
import numpy as np
import pytest
from conftest import ROOT, addalib_command, run_cells
from test_explorers import parts, tab

import addalib
from addalib import AddalibError, Run
from addalib.batch.checking import compare
from addalib.batch.published import published_folders
from addalib.batch.stages import pretrain_stage
from addalib.study.records import recorded

ADAPTED = "adda-printed-street-0"


def publish(*arguments, cwd):
    command = [sys.executable, ROOT / "figures/publish.py", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="module")
def first_copy(finished_project, tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    result = publish(finished_project / "runs/tiny", "figures/paper", "--models", 0, cwd=checkout)
    assert not result.returncode, result.stdout + result.stderr
    return checkout


@pytest.fixture
def folder(first_copy, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_copy, tmp_path / "checkout"))
    return tmp_path / "checkout/figures/paper"


def edit(path, change):
    record = json.loads(path.read_bytes())
    change(record)
    path.write_text(json.dumps(record))


def test_publishing_keeps_the_models_the_report_and_little_else(folder):
    assert {path.name for path in folder.glob("models/*")} == {
        "adda-printed-0.safetensors",
        f"{ADAPTED}.safetensors",
        f"{ADAPTED}.answers.npz",
    }
    report = (folder / "report.html").read_text("utf-8")
    assert all(f'alt="{start}' in report for start in ("Figure 1", "Grad-CAM", "t-SNE"))
    assert "03_analysis.html" not in report
    assert not [*folder.glob("**/*.txt"), *folder.glob("figures/grad-cam*")]


def test_a_published_record_is_never_replaced(folder, finished_project):
    path = folder / f"records/{ADAPTED}.json"
    edit(path, lambda record: record.update(fixed=1234))
    result = publish(finished_project / "runs/tiny", folder, cwd=folder)
    assert result.returncode and "two records" in result.stderr
    assert recorded(folder)[0].fixed == 1234


def test_the_check_scores_the_published_images_and_all_that_the_reader_has(folder):
    output = addalib_command("check", cwd=folder.parents[1])
    model = addalib.load_model(folder / f"models/{ADAPTED}.safetensors")
    test = addalib.load_domain("street").test
    (line,) = (line for line in output.splitlines() if "Adapted: target" in line)
    assert line.count(f"{addalib.evaluate(model, test[:40]).accuracy:.4f}") >= 2
    assert f"{addalib.evaluate(model, test).accuracy:.4f} on 500" in line


def test_the_check_fails_for_another_model(folder):
    base, adapted = (folder / f"models/{name}.safetensors" for name in ("adda-printed-0", ADAPTED))
    model = addalib.load_model(base)
    model.classifier.bias.data[3] += 100
    addalib.save_model(model, adapted)
    assert "2 of the scores disagree" in addalib_command("check", folder, cwd=folder, status=1)


def test_the_check_notices_other_errors_at_the_same_accuracy(folder):
    def move_an_error(record):
        counts = np.array(record["baseline"]["confusion"])
        row, column = np.argwhere(counts - np.diag(counts.diagonal()))[0]
        counts[row, column] -= 1
        counts[row, min({0, 1, 2} - {row, column})] += 1
        record["baseline"]["confusion"] = counts.tolist()

    edit(folder / f"records/{ADAPTED}.json", move_an_error)
    (wrong,) = (each for each in compare(folder, None) if not each.agrees)
    assert (wrong.measure, wrong.now.accuracy) == ("baseline", wrong.published.accuracy)


@pytest.mark.parametrize(
    "missing, cause",
    [
        (f"models/{ADAPTED}.safetensors", "no model at"),
        (f"records/{ADAPTED}.json", "has no record"),
        ("models/*", "not in the installed package"),
    ],
)
def test_the_check_names_what_is_missing(folder, missing, cause):
    for path in folder.glob(missing):
        path.unlink()
    with pytest.raises(AddalibError, match=cause):
        list(compare(folder, None))


def test_the_explorers_offer_the_published_models_with_their_epochs(folder):
    explorer = addalib.explore()
    assert explorer.run.label == "paper (published)"
    assert "Grad-CAM after" in tab(explorer, 0)[1]
    assert parts(tab(explorer, 2)[0], widgets.SelectionSlider)[0].options == (0, 1)


def test_03_analyses_a_published_model_with_no_training(folder):
    now = run_cells("03_analysis", skip="picture", experiment="figures/paper")["record"]
    (then,) = recorded(folder)
    assert (now.adapted_target, now.adapt_seconds) == (then.adapted_target, then.adapt_seconds)
    assert [path.name for path in folder.parents[1].glob("runs/*")] == ["paper-published"]


def test_other_settings_get_no_published_model_and_no_training(folder):
    job = Run.open("figures/paper", overrides=("pretrain.epochs=2",)).job()
    with pytest.raises(AddalibError, match="no model of .* with these settings"):
        pretrain_stage(job)


in_the_repository = pytest.mark.parametrize("folder", published_folders(ROOT), ids=lambda f: f.name)


@in_the_repository
def test_the_repositorys_models_agree_with_their_records(downloaded_data, folder):
    output = addalib_command("check", folder, "--data", downloaded_data, cwd=ROOT)
    assert output.count(" yes") == 6 * 4


@in_the_repository
def test_the_repositorys_models_open_in_03_and_in_the_explorers(downloaded_data, tmp_path, folder):
    shift = {"source": "mnist", "target": "usps"}
    given = {"experiment": str(folder), "out": tmp_path, "data": downloaded_data, **shift}
    now = run_cells("03_analysis", skip="picture", **given)["record"]
    (then,) = (record for record in recorded(folder) if record.name == now.name)
    assert now.gain == pytest.approx(then.gain, abs=0.002)

    explorer = addalib.explore(folder, data=downloaded_data)
    assert len(explorer.lists[1].options) == 6
    assert "Grad-CAM after" in tab(explorer, 0)[1]
    assert len(parts(tab(explorer, 2)[0], widgets.SelectionSlider)[0].options) > 10
