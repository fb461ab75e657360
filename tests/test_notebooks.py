import ast
import re
import subprocess
from dataclasses import replace

import nbformat
import papermill
import pytest
from conftest import ROOT, TINY, addalib_command, run_cells

from addalib import AddalibError

NOTEBOOKS = sorted((ROOT / "notebooks").glob("0[1-4]_*.ipynb"))
PARAMETERS = {
    "01": {"experiment", "recipe", "source", "seed", "out", "data"},
    "02": {"experiment", "recipe", "source", "target", "seed", "out", "data"},
    "03": {"experiment", "recipe", "source", "target", "seed", "out", "data", "replace_pictures"},
    "04": {"experiment", "out", "data", "records", "write_html"},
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


def test_the_defaults_follow_one_shift_through_every_stage(own_project, monkeypatch):
    monkeypatch.chdir(own_project / "notebooks")  # as in JupyterLab
    for path in NOTEBOOKS:
        run_cells(path.stem, skip="picture")
    assert "Only 1 of the 6 runs" in (own_project / "runs/demo/report.html").read_text("utf-8")
    assert len((own_project / "runs/demo/results.csv").read_text().splitlines()) == 2


def test_redrawing_replaces_the_batchs_pictures_only_when_asked(project):
    place = {"experiment": project / "tiny.yaml", "out": project / "runs/tiny"}
    picture = next(project.glob("runs/tiny/analysis/*/tsne-printed-street.png"))
    picture.write_bytes(b"the batch's")
    analysis = run_cells("03_analysis", **place)["analysis"]
    assert picture.read_bytes() == b"the batch's"
    analysis.save(replace_pictures=True)
    assert picture.read_bytes() == analysis.pictures[picture.stem].png


def test_after_a_stop_the_next_cells_refuse_the_last_shifts_model(project, monkeypatch):
    place = {"experiment": project / "tiny.yaml", "out": project / "runs/tiny"}
    variables = run_cells("02_adapt", **place)
    variables["job"] = replace(variables["job"], source="street", target="printed")
    cells = [c.source for c in nbformat.read(NOTEBOOKS[1], 4).cells if c.cell_type == "code"]
    for source in cells[cells.index("stages.adapt_stage(job);") + 1 :]:
        with pytest.raises(AddalibError, match=r"ipynb first, for street"):
            exec(source, variables)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_notebooks_use_only_documented_names(path):
    code = "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code")
    names = set(re.findall(r"\b(?:addalib|plots|study|stages)\.(\w+)", code)) - {"items"}
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("addalib"):
            names |= {alias.name for alias in node.names}
    quoted = " ".join(re.findall("`(.*?)`", (ROOT / "docs/library.md").read_text("utf-8")))
    assert names <= set(re.findall(r"\w+", quoted))


def test_old_copies_of_the_notebooks_get_the_step_that_refreshes_them(own_project):
    old = nbformat.v4.new_code_cell("from addalib.reporting.report import Report")
    copy = own_project / "notebooks/04_report.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[old]), copy)
    mine, step = copy.read_bytes(), "addalib init --refresh ."
    assert step in addalib_command("run", "demo", cwd=own_project, status=1)
    assert step in (ROOT / "CHANGELOG.md").read_text("utf-8")
    addalib_command(*step.split()[1:], cwd=own_project)
    assert (own_project / "notebooks/earlier/04_report.ipynb").read_bytes() == mine
    assert copy.read_bytes() == NOTEBOOKS[3].read_bytes()


@pytest.mark.parametrize(
    ("name", "first"),
    [("02_adapt", "01_pretrain"), ("03_analysis", "01_pretrain"), ("04_report", "03_analysis")],
)
def test_a_stage_without_its_inputs_says_what_to_run(tmp_path, name, first):
    with pytest.raises(AddalibError, match=f"Run {first}.ipynb first"):
        run_cells(name, out=tmp_path)


def test_the_shell_loop_in_the_docs_runs_every_shift(own_project):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/running.md").read_text("utf-8"), re.S)
    (loop,) = [block for block in blocks if "for source in" in block]
    loop = loop.replace("printed street handwritten", "printed street")
    result = subprocess.run(
        ["sh", "-e", "-c", loop], cwd=own_project, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert len((own_project / "runs/demo/results.csv").read_text().splitlines()) == 3
    assert (own_project / "runs/demo/report.html").read_text("utf-8").count("<h3") == 2
