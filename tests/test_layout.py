"""The layers that docs/library.md describes."""

import ast
import re

from conftest import ROOT

TABLE = (ROOT / "docs/library.md").read_text("utf-8").partition("| Layer |")[2].partition("\n\n")[0]
DEPTH = {
    name: depth
    for depth, row in enumerate(TABLE.splitlines())
    for name in re.findall(r"`(\w+)/?`", row)
}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("addalib"):
            yield from node.module.split(".")[1:2] or (alias.name for alias in node.names)


def test_every_module_has_a_layer_and_imports_none_above_it():
    package = ROOT / "addalib"
    imports = {
        (path.relative_to(package).parts[0].removesuffix(".py"), imported)
        for path in set(package.rglob("*.py")) - set(package.glob("__*"))
        for imported in imported_parts(path)
    }
    assert {name for pair in imports for name in pair} == DEPTH.keys()
    assert not [pair for pair in imports if DEPTH[pair[0]] > DEPTH[pair[1]]]
