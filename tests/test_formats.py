"""Every release must open what earlier ones saved. Add folders to formats/, and change none."""

import shutil
from itertools import product

import pandas as pd
import pytest
from conftest import ROOT, addalib_command, run_cells

import addalib
from addalib import store
from addalib.batch import runfolder, stages
from addalib.batch.saved import saved_jobs
from addalib.methods import method_named
from addalib.models import Model

SAVED = ROOT / "tests/formats"
EXAMPLES = sorted(path.name for path in SAVED.iterdir())


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(SAVED, tmp_path / "saved")


def test_the_present_format_has_a_saved_example():
    assert str(max(store.FORMAT_VERSION, runfolder.FORMAT_VERSION)) in EXAMPLES


@pytest.mark.parametrize("name", ["1", "2"])
def test_a_saved_model_gives_its_saved_answers(name):
    (path,) = (SAVED / name).glob("run/adapt/*/model.safetensors")
    answers = addalib.predict(path, SAVED / "1/bright.npz")
    expected = pd.read_csv(SAVED / name / "predictions.csv", dtype={"file": str})
    pd.testing.assert_frame_equal(answers[expected.columns], expected, atol=1e-3)
    model = addalib.load_model(path)
    assert len(model.history.rows) == 4
    assert model.source_statistics


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_saved_run_opens_in_the_report_and_the_explorers(saved, name, monkeypatch):
    monkeypatch.setattr(method_named("self-training"), "revision", 99)
    run = addalib.Run.open(saved / name / "experiment.yaml", saved / name / "run")
    before = addalib.load_results(run.out)
    run_cells("04_report", experiment=saved / name / "experiment.yaml", out=run.out)
    pd.testing.assert_frame_equal(addalib.load_results(run.out), before)
    assert "those that this folder recorded" in (run.out / "report.html").read_text("utf-8")

    explorer = addalib.explore(run)
    assert {*explorer.lists[0].options} == {*run.experiment.recipes}
    for recipe, index in product(run.experiment.recipes, range(4)):
        explorer.lists[0].value, explorer.tabs.selected_index = recipe, index
        assert explorer.tabs.children[index].children, explorer.note.value


def test_a_released_run_keeps_adda_and_retrains_what_changed_saying_why(saved):
    folder = saved / "1-reported"
    before = pd.read_csv(folder / "run/results.csv")
    models = {path: path.read_bytes() for path in folder.rglob("model.safetensors")}
    output = addalib_command("run", "experiment.yaml", "--out", "run", cwd=folder)
    revision = method_named("self-training").revision
    assert f"self-training is now at revision {revision}, and the saved model at 1" in output
    (new,) = {*folder.rglob("model.safetensors")} - models.keys()
    assert addalib.load_model(new).history.origin["revision"] == revision
    assert all(path.read_bytes() == content for path, content in models.items())
    after = pd.read_csv(folder / "run/results.csv")
    pd.testing.assert_series_equal(after.loc[0, before.columns], before.loc[0])
    assert after["revision"].tolist() == [1, revision]
    assert len(saved_jobs(folder / "run")) == 3


def test_a_record_names_the_machine_that_trained_and_not_the_one_that_analysed(saved, monkeypatch):
    job = addalib.Run.open(saved / "1/experiment.yaml", saved / "new").job()
    with monkeypatch.context() as patch:
        patch.setattr("addalib.training.environment", lambda: {"commit": "abc", "hardware": "far"})
        stages.pretrain_stage(job)
    stages.adapt_stage(job)
    record = addalib.analyse(job).record
    assert record.pretrain_environment.items() >= {"commit": "abc", "hardware": "far"}.items()
    assert record.environment["hardware"] != "far"


def test_the_convnet_which_is_too_large_to_keep_as_an_example_keeps_its_layout():
    weights = Model("convnet", addalib.ImageFormat(), "abc").state_dict()
    assert {name: [*value.shape] for name, value in weights.items() if value.dim() > 1} == {
        "encoder.convolutions.1.0.weight": [32, 1, 6, 6],
        "encoder.convolutions.2.0.weight": [64, 32, 3, 3],
        "encoder.convolutions.3.0.weight": [64, 64, 3, 3],
        "encoder.convolutions.4.0.weight": [128, 64, 3, 3],
        "encoder.convolutions.5.0.weight": [128, 128, 3, 3],
        "classifier.weight": [3, 128],
    }
