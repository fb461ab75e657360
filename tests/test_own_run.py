"""`addalib adapt` and `addalib predict`, between two folders of shapes."""

import csv
import shutil

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from conftest import addalib_command
from shapes import write_shapes

import addalib
from addalib.batch.own_run import Request, deliver
from addalib.batch.scheduler import what_would_run

SHORT = "pretrain.steps=200", "adapt.steps=150", "pretrain.batch_size=48", "adapt.batch_size=48"


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    """The folder, each target file's class, and what the command printed."""
    folder = tmp_path_factory.mktemp("own")
    write_shapes(folder / "my {shapes}", 60, seed=0)
    truth = write_shapes(folder / "pencil é", 60, seed=1, pencil=True, flat=True)
    short = [f"--set={change}" for change in SHORT]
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
    assert all(row["runner_up"] not in ("", row["label"]) for row in rows)
    addalib_command("predict", "out/model.safetensors", "pencil é", "--out", "new.csv", cwd=folder)
    assert (folder / "new.csv").read_text("utf-8") == text


def test_without_labels_the_report_gives_advice_and_no_accuracy(adapted):
    folder, _, output = adapted
    page = BeautifulSoup((folder / "out/report.html").read_text("utf-8"), "html.parser")
    assert page.select_one("main p").text.startswith("The adapted model is delivered")
    assert not page.select("#table-2, #bounds, main b")
    assert {path.stem for path in folder.glob("out/figures/*-my_shapes-pencil.png")} >= {
        f"{name}-my_shapes-pencil"
        for name in ("curves", "confusion", "tsne", "tsne-together", "errors", "grad-cam")
    }
    (row,) = csv.DictReader((folder / "out/results.csv").read_text("utf-8").splitlines(True))
    assert row["baseline"] == row["adapted_target"] == ""
    for sentence in row["advice"].splitlines():
        assert sentence in output
        assert sentence in page.main.text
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


def request(folder, target, out="out"):
    asked = Request(str(folder / "my {shapes}"), str(target), folder / out, None, SHORT, None)
    return asked.job(asked.check())


def test_a_repeated_run_keeps_its_threads_and_a_new_target_the_base_model(adapted, monkeypatch):
    folder = adapted[0]
    monkeypatch.setattr("torch.get_num_threads", lambda: 7)
    assert not what_would_run(request(folder, folder / "pencil é").run)
    write_shapes(folder / "more", 9, seed=5, flat=True)
    due = [task.stage for task, _ in what_would_run(request(folder, folder / "more").run)]
    assert due == ["adapt", "analysis", "report"]


def test_fifty_labels_give_a_true_accuracy_and_train_nothing(adapted):
    folder, truth, _ = adapted
    out = shutil.copytree(folder / "out", folder / "labelled")
    sheet, page = out / "to-label/pencil.csv", (out / "report.html").read_text("utf-8")
    rows = [*csv.reader(sheet.read_text("utf-8-sig").splitlines())]
    assert len(rows) == 1 + len(truth)
    for row in rows[1:51]:
        name = row[0].rpartition("/")[2]
        row[1] = truth[name]
        assert name in page
    with sheet.open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    filled, short = sheet.read_bytes(), [f"--set={change}" for change in SHORT]
    output = addalib_command("adapt", "my {shapes}", sheet, "--out", out, *short, cwd=folder)
    assert "on 50 labelled target images (95% interval" in output
    assert len([*out.glob("adapt/*")]) == 1
    assert (out / "model.safetensors").read_bytes() == (
        folder / "out/model.safetensors"
    ).read_bytes()
    deliver(request(folder, folder / "pencil é", "labelled"))
    assert sheet.read_bytes() == filled


@pytest.mark.parametrize(("found", "name"), [("harm", "base"), ("no harm", "adapted")])
def test_the_stored_verdict_decides_what_is_delivered(adapted, found, name):
    folder = adapted[0]
    out = shutil.copytree(folder / "out", folder / name)
    (path,) = out.glob("analysis/*/record.json")
    path.write_text(path.read_text("utf-8").replace('"no harm"', f'"{found}"'), "utf-8")
    deliver(request(folder, folder / "pencil é", name))
    kept = {kind: (out / f"{kind}-model.safetensors").read_bytes() for kind in ("base", "adapted")}
    assert kept.pop(name) == (out / "model.safetensors").read_bytes() != kept.popitem()[1]
    written = pd.read_csv(out / "predictions.csv")["confidence"]
    expected = addalib.predict(out / f"{name}-model.safetensors", folder / "pencil é")["confidence"]
    assert written.tolist() == pytest.approx(expected.tolist(), abs=1e-4)
