import csv
import json
import subprocess
import sys
import zipfile

import nbformat
import pytest
import yaml
from conftest import ROOT, TINY, addalib_command

from addalib import Run, runfolder
from addalib.reporting.report import Report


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
    assert "snakemake" not in output.lower()


def test_running_again_does_nothing_even_in_a_moved_folder(project):
    report = project / "runs/tiny/report.html"
    written = report.stat().st_mtime_ns
    assert "Nothing to do." in addalib_command("run", "tiny.yaml", cwd=project)
    assert report.stat().st_mtime_ns == written
    report.unlink()
    assert due(project) == ["report"]


def test_a_report_written_outside_the_batch_is_not_taken_for_the_batchs(project):
    Report(Run.open(project / "tiny.yaml", project / "runs/tiny")).save()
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
    add_cell(project, "02_adapt.ipynb", "print('my', 'edit')", 3)
    assert "kept your" in addalib_command("init", ".", cwd=project)
    assert due(project) == ["adapt", "analysis", "report"]
    addalib_command("run", "tiny.yaml", cwd=project)
    assert "my edit" in next(project.glob("runs/tiny/adapt/*/02_adapt.html")).read_text()
    assert model_times(project) == before


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("raise SystemExit(0)", "stopped before its last cell"),
        ("import os; os._exit(1)", "The kernel died"),
        ("import torch; raise torch.OutOfMemoryError", "fewer jobs share it"),
    ],
)
def test_a_failed_stage_shows_its_error_and_its_notebook(project, code, message):
    add_cell(project, "03_analysis.ipynb", code, 2)
    output = addalib_command("run", "tiny.yaml", cwd=project, status=1)
    assert message in output
    assert str(next(project.glob("runs/tiny/analysis/*/03_analysis.ipynb"))) in output
    assert "Traceback" not in output
    assert due(project) == ["analysis", "report"]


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


def test_the_wheel_runs_the_demo_in_an_empty_folder(tmp_path, finished_project):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)  # by way of the source archive
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (empty := tmp_path / "empty").mkdir()
    tiny = [f"--set={key}={json.dumps(value)}" for key, value in yaml.safe_load(TINY).items()]
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    addalib_command("run", "demo", *tiny, "--cores", 1, cwd=empty, env=installed)
    tasks = json.loads((empty / "runs/demo/workflow/plan.json").read_text())
    assert all(task["notebook"].startswith(str(tmp_path / "site")) for task in tasks)
    untimed = [
        {k: v for k, v in rows[0].items() if "seconds" not in k}
        for rows in (results(empty, "demo"), results(finished_project))
    ]
    assert untimed[0] == untimed[1]  # and so --cores changes nothing

    with (tmp_path / "site/addalib/plots/style.py").open("a") as plot_code:
        plot_code.write("# edited\n")
    output = addalib_command("run", "demo", *tiny, "--dry-run", cwd=empty, env=installed)
    assert output.count("the model is kept") == 2
    assert output.count("out of date") == 4
