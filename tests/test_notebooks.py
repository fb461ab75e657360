import re
import subprocess

import nbformat
import papermill
import pytest
from conftest import ROOT, TINY, addalib_command

NOTEBOOKS = sorted((ROOT / "notebooks").glob("0[1-4]_*.ipynb"))
PARAMETERS = {
    "01": {"experiment", "recipe", "source", "seed", "out", "data"},
    "02": {"experiment", "recipe", "source", "target", "seed", "out", "data"},
    "03": {"experiment", "recipe", "source", "target", "seed", "out", "data"},
    "04": {"experiment", "out", "data"},
}


@pytest.fixture
def own_project(tmp_path):
    """After `addalib init`, with the demo's six shifts cut short."""
    addalib_command("init", tmp_path, cwd=tmp_path)
    (tmp_path / "params/demo.yaml").write_text(TINY.replace("[[printed, street]]", "all"))
    return tmp_path


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_papermill_sees_every_parameter_and_no_output_is_saved(path):
    cells = nbformat.read(path, 4).cells
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in cells) == 1
    assert not any(cell.get("outputs") for cell in cells)
    assert set(papermill.inspect_notebook(path)) == PARAMETERS[path.name[:2]]


def run_with_defaults(project, name):
    """From notebooks/, as JupyterLab does."""
    folder = project / "notebooks"
    return papermill.execute_notebook(folder / name, project / name, cwd=folder, progress_bar=False)


def test_the_defaults_follow_one_shift_through_every_stage(own_project):
    for path in NOTEBOOKS:
        executed = nbformat.writes(run_with_defaults(own_project, path.name))
        assert "image/png" in executed
    assert "Only 1 of this experiment&#x27;s 6 runs" in executed
    assert len((own_project / "runs/demo/results.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("name", "first"),
    [("02_adapt", "01_pretrain"), ("03_analysis", "01_pretrain"), ("04_report", "03_analysis")],
)
def test_a_stage_without_its_inputs_says_what_to_run(own_project, name, first):
    with pytest.raises(papermill.PapermillExecutionError, match=f"Run {first}.ipynb first"):
        run_with_defaults(own_project, f"{name}.ipynb")


def test_the_shell_loop_in_the_docs_runs_all_six_shifts(own_project):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/running.md").read_text("utf-8"), re.S)
    (loop,) = [block for block in blocks if "for source in" in block]
    result = subprocess.run(
        ["sh", "-e", "-c", loop], cwd=own_project, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert len((own_project / "runs/demo/results.csv").read_text().splitlines()) == 7
    assert (own_project / "runs/demo/report.html").read_text("utf-8").count("<h3") == 6
