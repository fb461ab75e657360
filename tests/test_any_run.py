"""The stages and the report, on experiments unlike the paper's."""

import numpy as np
import pandas as pd
from conftest import blobs

from addalib import Run, runfolder
from addalib.analysis import analyse
from addalib.reporting.diagnosis import diagnose
from addalib.reporting.report import Report
from addalib.stages import adapt_stage, pretrain_stage


def finish(run, *pictures):
    for job in run.jobs():
        pretrain_stage(job)
        adapt_stage(job)
        diagnosis = diagnose(analyse(job))
        for name in pictures:
            getattr(diagnosis, name)()
        diagnosis.save()
    report = Report(run)
    report.save()
    return report


def test_the_methods_experiment_compares_every_recipe(tmp_path):
    small = "domains=[printed, street]", "shifts=[[printed, street]]", "seeds=[0]"
    short = "pretrain.steps=20", "adapt.steps=3", "test_images={printed: 40, street: 40}"
    report = finish(Run.open("methods", tmp_path, overrides=(*small, *short)))
    table, rows = (pd.read_csv(tmp_path / name) for name in ("tables/recipes.csv", "results.csv"))
    assert set(table.recipe) == {
        *("adda", "dann", "aae", "sfa", "randomized-source", "randomized-target")
    }
    assert table["mean"].tolist() == rows.adapted_target.tolist()
    assert rows.query("recipe == 'sfa'").eval("baseline == adapted_target").all()
    assert (tmp_path / "figures/accuracy-against-time.png").exists()
    assert report.summary.main[0].recipe == "adda"
    assert "ADDA" not in repr(report.summary.tables["table-2"])
    assert len([*report.other_methods()]) == 5


def test_many_named_classes_in_colour_reach_every_picture(tmp_path):
    for seed, name in enumerate("ab"):
        images = blobs(180, seed, classes=60, size=20, channels=3).images
        np.savez(tmp_path / name, images=images, labels=[f"kind ${n % 60}_" for n in range(180)])
    (tmp_path / "mine.yaml").write_text(
        "domains: [a.npz, b.npz]\nshifts: [[a, b]]\nimage: {size: 21, colour: true}\n"
        "recipes: {r: {encoder: convnet, pretrain: {steps: 2}, adapt: {method: none}}}"
    )
    pictures = "confusion", "tsne", "tsne_together", "errors", "grad_cam"
    (record,) = finish(Run.open(tmp_path / "mine.yaml", tmp_path / "out"), *pictures).records
    assert record.baseline.counts.shape == (60, 60)
    assert len(list(tmp_path.glob("out/figures/*-a-b.png"))) == 1 + len(pictures)


def test_publishing_never_loses_a_file_of_the_users(tmp_path):
    runfolder.publish(tmp_path, {"predictions.csv": "ours"})
    (tmp_path / "predictions.csv").write_text("corrected")
    (tmp_path / "model.safetensors").write_text("saved here by the user")
    for _ in range(2):
        runfolder.publish(tmp_path, {"predictions.csv": "ours"})
    assert (tmp_path / "earlier/predictions.csv").read_text() == "corrected"
    runfolder.set_aside(tmp_path)
    assert [path.name for path in tmp_path.glob("*.*")] == ["model.safetensors"]
