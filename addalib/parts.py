"""A user's own encoder or method: the thing itself in Python, `module:name` in an experiment."""

import ast
import sys
import traceback
from functools import cache
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from addalib import files

_imported: set[str] = set()


class Part(str):
    """A name that carries what it names, so that settings stay plain text in hashes and records."""

    value: Any
    code: str  # a digest of its source files, if it came from any

    @classmethod
    def of(cls, value: Any, name: str = "", code: str = "") -> Part:
        kind = value if hasattr(value, "__qualname__") else type(value)
        part = cls(name or f"{kind.__module__}:{kind.__qualname__}")
        part.value, part.code = value, code
        return part


def resolve(given: Any, built_in: Any, folder: Path | None) -> str:
    """Only an experiment file, which has a `folder`, can have a module imported by name."""
    if callable(given):
        return Part.of(given)
    if isinstance(given, Part) or (isinstance(given, str) and given in built_in):
        return given
    if isinstance(given, str) and ":" in given and folder:
        return load(given, folder)
    own = "module:name for your own" if folder else "your own class or function"
    raise ValueError(f"should be one of {', '.join(built_in)}, or {own}")


def load(name: str, folder: Path) -> Part:
    """Also keeps a copy of the code in the cache, with which its models open after later edits."""
    module, _, attribute = name.partition(":")
    if not module.isidentifier() or not (folder / f"{module}.py").is_file():
        raise ValueError(f"there is no file {module}.py in {folder}")
    try:
        sources = _sources(folder, module, {})
        code = files.digest(sorted((key, content.hex()) for key, content in sources.items()))
        value = getattr(_import(folder, module, tuple(sources), code), attribute)
    except (Exception, SystemExit) as error:
        raise ValueError(describe(error, folder)) from error
    for key, content in sources.items():
        if not (copy := files.cache_folder() / "parts" / code / f"{key}.py").exists():
            files.write(copy, content)
    return Part.of(value, name, code)


def describe(error: BaseException, folder: Path) -> str:
    """The error, with the last line of the user's own code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [(Path(frame.filename), frame.lineno) for frame in frames]
    places = [f"{file.name}, line {line}: " for file, line in own if file.parent == folder]
    return f"{''.join(places[-1:])}{type(error).__name__}: {error}"


def _sources(folder: Path, module: str, found: dict[str, bytes]) -> dict[str, bytes]:
    """The module, and those beside it that it imports."""
    found[module] = (folder / f"{module}.py").read_bytes()
    for node in ast.walk(ast.parse(found[module], f"{module}.py")):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
            if name and name not in found and (folder / f"{name}.py").is_file():
                _sources(folder, name, found)
    return found


@cache
def _import(folder: Path, module: str, family: tuple[str, ...], code: str) -> ModuleType:
    """Anew for each version of the code: a kernel would otherwise train the one it first saw."""
    for name in family:
        home = Path(getattr(sys.modules.get(name), "__file__", None) or "/").parent
        if name in sys.modules and name not in _imported and home != folder:
            raise ImportError(f"{name}.py has the name of another module. Rename it")
        sys.modules.pop(name, None)
    _imported.update(family)
    invalidate_caches()
    usual = sys.path, sys.dont_write_bytecode  # bytecode misses an edit within one second
    sys.path, sys.dont_write_bytecode = [str(folder), *sys.path], True
    try:
        return [import_module(name) for name in family][0]
    finally:
        sys.path, sys.dont_write_bytecode = usual
