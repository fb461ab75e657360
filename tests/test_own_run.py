"""`addalib adapt` and `addalib predict`, between two folders of shapes."""

import csv
import re

import pytest
from bs4 import BeautifulSoup
from conftest import addalib_command
from made_up import record
from shapes import write_shapes

import addalib
from addalib.study.readings import advice


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    """The folder, each target file's class, and what the command printed."""
    folder = tmp_path_factory.mktemp("own")
    write_shapes(folder / "my {shapes}", 60, seed=0)
    truth = write_shapes(folder / "pencil é", 60, seed=1, pencil=True, flat=True)
    short = "--set=pretrain.steps=200", "--set=adapt.steps=150"
    short += "--set=pretrain.batch_size=48", "--set=adapt.batch_size=48"
    output = addalib_command("adapt", "my {shapes}", "pencil é", "--out", "out", *short, cwd=folder)
    return folder, truth, output


def accuracy(model, folder, truth):
    answers = addalib.predict(folder / "out" / model, folder / "pencil é")
    return (answers["label"] == answers["file"].map(truth)).mean()


def test_adapting_between_folders_beats_the_base_model(adapted):
    folder, truth, _ = adapted
    before, after = (accuracy(f"{m}.safetensors", folder, truth) for m in ("base-model", "model"))
    assert after > max(before + 0.03, 0.9)


def test_predictions_cover_every_image_and_stay_text(adapted):
    folder, truth, _ = adapted
    text = (folder / "out/predictions.csv").read_text("utf-8")
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["file"] for row in rows] == [*truth]
    assert {row["label"] for row in rows} == {"'=ring", "<b>tri$angle$", "carré {4}"}
    addalib_command("predict", "out/model.safetensors", "pencil é", "--out", "new.csv", cwd=folder)
    assert (folder / "new.csv").read_text("utf-8") == text


def test_without_labels_the_report_gives_advice_and_no_accuracy(adapted):
    folder, _, output = adapted
    page = BeautifulSoup((folder / "out/report.html").read_text("utf-8"), "html.parser")
    assert "the target has no labels" in page.main.text
    assert not page.select("#table-2, #bounds, main b")
    assert {path.stem for path in folder.glob("out/figures/*-my_shapes-pencil.png")} == {
        f"{name}-my_shapes-pencil"
        for name in ("curves", "confusion", "tsne", "tsne-together", "errors", "grad-cam")
    }
    (row,) = csv.DictReader((folder / "out/results.csv").read_text("utf-8").splitlines())
    assert row["baseline"] == row["adapted_target"] == ""
    assert row["advice"] in output
    assert row["advice"] in page.main.text
    assert "pencil: 180 images, none with a label; files passed over: 0" in output


def test_a_failed_prediction_loses_no_file(adapted, tmp_path):
    model = adapted[0] / "out/model.safetensors"
    write_shapes(tmp_path / "new", 1, seed=2, flat=True)
    (tmp_path / "new/z.png").write_text("broken")
    (tmp_path / "notes.csv").write_text("mine")
    assert "z.png cannot be read" in addalib_command(
        "predict", model, "new", cwd=tmp_path, status=1
    )
    addalib_command(
        "predict", model, "new/scan 0000.png", "--out=notes.csv", cwd=tmp_path, status=1
    )
    assert [(p.name, p.read_text()) for p in tmp_path.glob("*.*")] == [("notes.csv", "mine")]


def test_arrays_get_the_answers_of_the_files(adapted):
    model, folder = adapted[0] / "out/model.safetensors", adapted[0] / "pencil é"
    images = addalib.load_domain(folder).train.images.transpose(0, 3, 1, 2) / 255
    assert addalib.predict(model, images)["label"].equals(addalib.predict(model, folder)["label"])


def test_the_recipe_grows_with_the_data_up_to_its_published_length():
    full = addalib.Run.open("best").experiment.recipes["best"]
    lengths = [addalib.best_recipe(n, n).adapt.length(n, n)[1] for n in (300, 10_000, 1_000_000)]
    assert 350 == lengths[0] < lengths[1] < lengths[2] == full.adapt.steps


def test_predict_keeps_a_file_that_was_corrected_by_hand(adapted, tmp_path):
    model, images = adapted[0] / "out/model.safetensors", adapted[0] / "pencil é"
    corrected = "file;label;confidence\nscan 0000.png;mine;1\n"
    (tmp_path / "predictions.csv").write_text(corrected)
    assert "now predictions.earlier.csv" in addalib_command("predict", model, images, cwd=tmp_path)
    assert (tmp_path / "predictions.earlier.csv").read_text() == corrected


@pytest.mark.parametrize(
    ("curves", "expected"),
    [
        ({}, "Nothing in the label-free signals"),
        ({"spread": [0.9, 0.5]}, "base model is the safer choice: .* fewer"),
        ({"entropy": [0.3, 0.6]}, "base model is the safer choice: .* less certain"),
        ({"spread": [0.4, 0.9]}, "If they are not, the base model is the safer"),
        ({"drift": [0, 0.7]}, "Neither model"),
    ],
)
def test_the_advice_says_when_the_base_model_is_safer(curves, expected):
    calm = {"epoch": [0, 1], "spread": [0.9, 0.9], "entropy": [0.3, 0.2], "drift": [0, 0.1]}
    assert re.search(expected, advice(record("U→M", adapt_curves=calm | curves)))
