"""Atomic writes, backups, spreadsheet cells and content hashes."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

RUN_MARKER = ".addalib-run"  # makes a folder a run folder, and holds its format version
RUN_CONTENTS = (
    *("report.html", "results.csv", "claims.csv", "provenance.json", "predictions.csv"),
    *("model.safetensors", "base-model.safetensors", "adapted-model.safetensors", "to-label"),
    *("figures", "tables", "records", "earlier"),
    *("pretrain", "adapt", "analysis", "report", "workflow"),
)


def project_folder() -> Path:
    """The working folder, or its parent in JupyterLab, which starts kernels in notebooks/."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" else here


def in_project(path: object) -> Path:
    """Takes a number too, into which papermill turns `-p out 2027`."""
    return project_folder() / Path(str(path)).expanduser()


def cache_folder() -> Path:
    return Path(os.environ.get("ADDALIB_CACHE") or user_cache_path("addalib")).expanduser()


def write(path: Path, content: bytes | str, backup: Path | None = None) -> None:
    with replacing(path, backup) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path, backup: Path | None = None) -> Iterator[Path]:
    """Write under a temporary name, so that no reader ever sees half a file.

    With `backup`, an old file that differs moves there, once the new one is complete.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        if backup and path.is_file() and digest_files([path]) != digest_files([partial]):
            move(path, backup)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def move(path: Path, to: Path) -> None:
    """Never overwrites: a file that is in the way gets the first free number, as in a.1.csv."""
    to.parent.mkdir(parents=True, exist_ok=True)
    if to.exists():
        numbered = (to.with_stem(f"{to.stem}.{number}") for number in count(1))
        to.rename(next(name for name in numbered if not name.exists()))
    path.rename(to)


def backup_beside(path: Path) -> Path:
    return path.with_stem(f"{path.stem}.earlier")


def as_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def state(path: Path) -> tuple[object, ...]:
    """Both times: a copy may keep the modification time, and Windows' ctime is the creation."""
    found = path.stat()
    return str(path), found.st_size, found.st_mtime_ns, found.st_ctime_ns


def digest(*values: object) -> str:
    """A short, stable name for JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


def digest_files(paths: Iterable[Path]) -> str:
    return digest(*(hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(paths)))
