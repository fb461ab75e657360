import csv
import os

import nbformat
import pytest
from conftest import addalib_command, run_cells

from addalib import AddalibError
from addalib.batch import runfolder
from addalib.batch.task import execute


def results(project, name="tiny"):
    return list(csv.DictReader((project / "runs" / name / "results.csv").read_text().splitlines()))


def model_times(project):
    return {path: path.stat().st_mtime_ns for path in project.rglob("model.safetensors")}


def due(project, *options):
    """The stages that a run would execute."""
    lines = addalib_command("run", "tiny.yaml", "--dry-run", *options, cwd=project).splitlines()
    return [line.split()[0] for line in lines if line != "Nothing to do."]


def add_cell(project, notebook, code, position):
    addalib_command("init", ".", cwd=project)
    path = project / "notebooks" / notebook
    content = nbformat.read(path, 4)
    content.cells.insert(position, nbformat.v4.new_code_cell(code))
    nbformat.write(content, path)


def test_a_run_leaves_its_results_and_ends_with_the_table(finished_project):
    out = finished_project / "runs" / "tiny"
    (row,) = results(finished_project)
    assert (row["recipe"], row["source"], row["target"], row["seed"]) == (
        "adda",
        "printed",
        "street",
        "0",
    )
    assert row["n_source_test"] == row["n_target_test"] == "40"
    assert float(row["in_domain"]) > 0.5
    assert float(row["pretrain_seconds"]) > 0
    assert (
        len(list(out.glob("*/*/0[123]_*.html"))) == len(list(out.glob("*/*/0[123]_*.ipynb"))) == 3
    )
    assert {path.stem for path in out.glob("figures/*.png")} == {
        p.stem for p in out.glob("figures/*.pdf")
    }
    output = (finished_project / "output.txt").read_text()
    assert f"{float(row['adapted_target']):.3f}" in output
    assert output.endswith(f"Report: {out / 'report.html'}\n")
    assert output.startswith("printed: 2,500 images, all with a label; classes: 10 (0, 1, ")
    assert "snakemake" not in output.lower()


def test_running_again_does_nothing_even_in_a_moved_folder(project):
    report = project / "runs/tiny/report.html"
    written = report.stat().st_mtime_ns
    assert "Nothing to do." in addalib_command("run", "tiny.yaml", cwd=project)
    assert report.stat().st_mtime_ns == written
    report.unlink()
    assert due(project) == ["report"]


def test_a_report_written_by_hand_keeps_the_batchs_and_is_not_taken_for_it(project):
    report = project / "runs/tiny/report.html"
    batchs = report.read_bytes()
    for _ in range(2):
        run_cells("04_report", experiment=project / "tiny.yaml", out=report.parent)
        assert b"Table 2." in report.read_bytes()
    assert batchs in [path.read_bytes() for path in report.parent.glob("earlier/report*.html")]
    assert due(project) == ["report"]


def test_a_new_seed_runs_only_that_seed(project):
    before, first = model_times(project), results(project)
    output = addalib_command("run", "tiny.yaml", "--set", "seeds=[0, 1]", cwd=project)
    assert (output.count("seed 1"), output.count("seed 0")) == (3, 0)
    assert model_times(project).items() > before.items()
    assert results(project)[:1] == first
    assert not list(project.glob("runs/tiny/analysis/*-street-1-*/*.png"))


def test_a_new_adaptation_setting_keeps_old_models_and_going_back_trains_nothing(project):
    before, first = model_times(project), results(project)
    (project / "runs/tiny/figures/mine.png").touch()
    renamed = "recipes={longer: {pretrain: {epochs: 1, batch_size: 64}, adapt: {steps: 9}}}"
    assert "pretrain" not in addalib_command("run", "tiny.yaml", "--set", renamed, cwd=project)
    assert [path.name[:6] for path in project.glob("runs/tiny/records/*")] == ["longer"]
    assert due(project) == ["report"]
    addalib_command("run", "tiny.yaml", cwd=project)
    assert results(project) == first
    assert model_times(project).items() > before.items()
    assert (project / "runs/tiny/figures/mine.png").exists()


def test_editing_a_training_notebook_renders_it_again_without_training(project):
    before = model_times(project)
    executed = next(project.glob("runs/tiny/adapt/*/02_adapt.ipynb"))
    executed.write_bytes(annotated := executed.read_bytes().replace(b"## The shift", b"## Mine"))
    add_cell(project, "02_adapt.ipynb", "print('my', 'edit')", 3)
    assert "kept your" in addalib_command("init", ".", cwd=project)
    assert due(project) == ["adapt", "analysis", "report"]
    addalib_command("run", "tiny.yaml", cwd=project)
    assert "my edit" in next(project.glob("runs/tiny/adapt/*/02_adapt.html")).read_text()
    assert model_times(project) == before
    assert executed.with_stem("02_adapt.earlier").read_bytes() == annotated


def test_a_failed_stage_shows_its_error_and_its_notebook(project):
    add_cell(project, "03_analysis.ipynb", "1 / 0", 2)
    output = addalib_command("run", "tiny.yaml", cwd=project, status=1)
    assert "ZeroDivisionError: division by zero" in output
    assert str(next(project.glob("runs/tiny/analysis/*/03_analysis.ipynb"))) in output
    assert "Traceback" not in output
    assert due(project) == ["analysis", "report"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("raise SystemExit(0)", "stopped before its last cell"),
        ("import os; os._exit(1)", "The kernel died"),
        ("import torch; raise torch.OutOfMemoryError", "fewer jobs share it"),
    ],
)
def test_a_notebook_that_ends_early_is_a_failure(tmp_path, monkeypatch, code, message):
    monkeypatch.setattr(os, "environ", os.environ.copy())  # `execute` prepares it for the kernel
    cells = [nbformat.v4.new_code_cell(source) for source in (code, "1")]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    nbformat.write(notebook, tmp_path / "a.ipynb")
    with pytest.raises(AddalibError, match=message):
        execute(tmp_path / "a.ipynb", tmp_path / "b.ipynb", {})


def test_a_folder_in_use_or_with_the_users_files_is_refused(tmp_path):
    with runfolder.exclusively(tmp_path / "busy"):
        assert "Another run" in addalib_command(
            "run", "demo", "--out", "busy", cwd=tmp_path, status=1
        )
    (tmp_path / "results.csv").write_text("mine")
    assert "overwrite its results.csv" in addalib_command(
        "run", "demo", "--out", ".", cwd=tmp_path, status=1
    )
    assert (tmp_path / "results.csv").read_text() == "mine"
