"""The layers that docs/library.md describes."""

import ast
import inspect
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

from conftest import ROOT

import addalib
from addalib.evaluation import Evaluation

PACKAGE = ROOT / "addalib"
TABLE = (ROOT / "docs/library.md").read_text("utf-8").partition("| Layer |")[2].partition("\n\n")[0]
DEPTH = {
    name: depth
    for depth, row in enumerate(TABLE.splitlines())
    for name in re.findall(r"`(\w+)/?`", row)
}


def imported_parts(path):
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("addalib"):
            yield from node.module.split(".")[1:2] or (alias.name for alias in node.names)


def test_every_module_has_a_layer_and_imports_none_above_it():
    imports = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), imported)
        for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("__*"))
        for imported in imported_parts(path)
    }
    assert {name for pair in imports for name in pair} == DEPTH.keys()
    assert not [pair for pair in imports if DEPTH[pair[0]] > DEPTH[pair[1]]]


def loaded_by(modules):
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return {*subprocess.check_output([sys.executable, "-c", code], text=True).split()}


def test_models_and_training_load_no_plotting_reporting_or_batch_code():
    loaded = loaded_by(f"addalib.{path.stem}" for path in PACKAGE.glob("[a-z]*.py"))
    assert "addalib.training" in loaded
    assert not loaded & {f"addalib.{name}" for name in ("plots", "study", "batch", "explorers")}
    assert not loaded & {"matplotlib", "pandas", "snakemake", "papermill"}


def test_the_help_needs_no_torch():
    assert "torch" not in loaded_by(["addalib.batch.cli"])


def test_every_package_that_is_imported_is_declared():
    text = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    imported = {*re.findall(r"^ *(?:from (?=\S+ import)|import )(\w+)", text, re.M)}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared, providers = {re.split("[>=]", name)[0] for name in declared}, packages_distributions()
    for module in imported - sys.stdlib_module_names - {"addalib"}:
        assert declared & {name.lower().replace("_", "-") for name in providers[module]}, module


def test_signatures_can_be_read_though_their_types_are_imported_late():
    assert "DataFrame" in str(inspect.signature(addalib.predict))
    assert "Figure" in str(inspect.signature(Evaluation.plot))
