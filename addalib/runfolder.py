"""Keep a run out of other people's files, and out of another run's way."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from addalib import files
from addalib.errors import AddalibError

FORMAT_VERSION = 1
_MARKER = ".addalib-run"  # holds the format version
_OWN_NAMES = (
    *("report.html", "results.csv", "claims.csv", "provenance.json"),
    *("figures", "tables", "records", "pretrain", "adapt", "analysis", "report", "workflow"),
)


def claim(out: Path) -> None:
    """Mark a folder as a run folder, unless a run would overwrite something in it."""
    taken = [name for name in _OWN_NAMES if (out / name).exists()]
    if (out / _MARKER).exists():  # looked at second, as a job beside this one may be claiming too
        if int((out / _MARKER).read_text()) > FORMAT_VERSION:
            raise AddalibError(f"{out} comes from a newer addalib. Upgrade to use it.")
    elif taken:
        raise AddalibError(
            f"{out} is not a run folder, and a run would overwrite its {', '.join(taken)}. "
            "Choose another output folder."
        )
    else:
        files.write(out / _MARKER, f"{FORMAT_VERSION}\n")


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
