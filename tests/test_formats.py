"""Every release must open what earlier ones saved. Add folders to formats/, and change none."""

import shutil

import pandas as pd
import pytest
from conftest import ROOT

import addalib
from addalib import runfolder, stages, store
from addalib.analysis import analyse
from addalib.models import Model
from addalib.reporting.report import Report

SAVED = ROOT / "tests/formats"


def test_the_present_format_has_a_saved_example():
    assert (SAVED / str(max(store.FORMAT_VERSION, runfolder.FORMAT_VERSION))).is_dir()


@pytest.mark.parametrize("saved", sorted(SAVED.iterdir()), ids=lambda path: path.name)
def test_a_saved_run_opens_whole_and_trains_nothing(saved, tmp_path, monkeypatch):
    folder = shutil.copytree(saved, tmp_path / "saved")
    for stage in ("pretrain", "adapt"):
        monkeypatch.delattr(stages, stage)
    job = addalib.Run.open(folder / "experiment.yaml", folder / "run").job()
    assert len(stages.pretrain_stage(job).history.rows) == 11
    answers = addalib.predict(stages.adapt_stage(job), folder / "bright.npz")
    expected = pd.read_csv(folder / "predictions.csv", dtype={"file": str})
    pd.testing.assert_frame_equal(answers, expected, atol=1e-3)

    (record,), again = Report(job.run).records, analyse(job).record
    assert record.statistics_per_domain == again.statistics_per_domain is True
    assert record.adapted_source.confusion == again.adapted_source.confusion
    assert record.adapt_curves == again.adapt_curves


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
