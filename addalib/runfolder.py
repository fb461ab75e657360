"""Keep a run out of other people's files, and out of another run's way."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from addalib import files
from addalib.errors import AddalibError

FORMAT_VERSION = 1
MARKER = ".addalib-run"  # holds the format version
BASE_MODEL_FILE, PREDICTIONS_FILE = "base-model.safetensors", "predictions.csv"
EARLIER = "earlier"
_WRITTEN = "report/files.json"
_OWN_NAMES = (
    *("report.html", "results.csv", "claims.csv", "provenance.json"),
    *(PREDICTIONS_FILE, "model.safetensors", BASE_MODEL_FILE),
    *("figures", "tables", "records", EARLIER),
    *("pretrain", "adapt", "analysis", "report", "workflow"),
)


def claim(out: Path) -> None:
    """Mark a folder as a run folder, unless a run would overwrite something in it."""
    taken = [name for name in _OWN_NAMES if (out / name).exists()]
    if (out / MARKER).exists():  # looked at second, as a job beside this one may be claiming too
        if int((out / MARKER).read_text()) > FORMAT_VERSION:
            raise AddalibError(f"{out} comes from a newer addalib. Upgrade to use it.")
    elif taken:
        raise AddalibError(
            f"{out} is not a run folder, and a run would overwrite its {', '.join(taken)}. "
            "Choose another output folder."
        )
    else:
        files.write(out / MARKER, f"{FORMAT_VERSION}\n")


def publish(out: Path, contents: Mapping[str, bytes | str]) -> None:
    """Write results at the top of the folder, and note them as ours."""
    files.write(out / _WRITTEN, json.dumps(sorted({*_written(out), *contents})))
    for name, content in contents.items():
        data = content.encode() if isinstance(content, str) else content
        if (out / name).exists() and (out / name).read_bytes() != data:  # the user's edits, perhaps
            _move_aside(out, name)
        files.write(out / name, data)


def set_aside(out: Path) -> None:
    """Move our results to earlier/, so that they cannot pass for those of a run that fails."""
    for stamp in out.glob("report/*.done"):
        stamp.unlink()
    if names := _written(out):
        shutil.rmtree(out / EARLIER, ignore_errors=True)
    (out / _WRITTEN).unlink(missing_ok=True)
    for name in ("report.html", *names):
        _move_aside(out, name)


def _written(out: Path) -> list[str]:
    names = json.loads((out / _WRITTEN).read_bytes()) if (out / _WRITTEN).exists() else []
    # A run folder may come from someone else, and must not reach outside itself.
    return [name for name in names if name.split("/")[0] in _OWN_NAMES and ".." not in name]


def _move_aside(out: Path, name: str) -> None:
    if (out / name).exists():
        (out / EARLIER / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).replace(out / EARLIER / name)


@contextmanager
def exclusively(out: Path) -> Iterator[None]:
    """The operating system drops this lock when its process dies, so it cannot go stale."""
    claim(out)
    try:
        lock = FileLock(out / "workflow" / "lock").acquire(blocking=False)
    except Timeout:
        raise AddalibError(
            f"Another run is using {out}. Wait for it to end, or choose another --out."
        ) from None
    with lock:
        yield
