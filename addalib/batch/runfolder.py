"""Keep a run out of other people's files, and out of another run's way."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from addalib import files
from addalib.errors import AddalibError
from addalib.files import RUN_CONTENTS, RUN_MARKER

FORMAT_VERSION = 2
EARLIER = "earlier"
_WRITTEN = "report/files.json"


def claim(out: Path) -> None:
    """Mark a folder as a run folder, unless a run would overwrite something in it."""
    taken, version = [name for name in RUN_CONTENTS if (out / name).exists()], 0
    if (out / RUN_MARKER).exists():  # looked at second, as a job beside this may be claiming too
        text = (out / RUN_MARKER).read_bytes().strip()
        version = int(text) if text.isdigit() else 0  # a power cut can leave it empty
    elif taken:
        raise AddalibError(
            f"{out} is not a run folder, and a run would overwrite its {', '.join(taken)}. "
            "Choose another output folder."
        )
    if version > FORMAT_VERSION:
        raise AddalibError(f"{out} comes from a newer addalib. Upgrade to use it.")
    if version < FORMAT_VERSION:
        files.write(out / RUN_MARKER, f"{FORMAT_VERSION}\n")


def publish(out: Path, contents: Mapping[str, bytes | str]) -> None:
    """Write results at the top of the folder. What they replace moves to earlier/, for good."""
    for name, content in contents.items():
        files.write(out / name, content, backup=out / EARLIER / name)


def publish_report(out: Path, contents: Mapping[str, bytes | str]) -> None:
    """Also retires the last report's other tables, figures and records, but no file of a user's."""
    claim(out)
    for stamp in out.glob("report/*.done"):  # the batch must not take this report for its own
        stamp.unlink()
    before = _written(out)
    files.write(out / _WRITTEN, json.dumps(sorted({*before, *contents})))
    publish(out, contents)
    for name in before - contents.keys():
        files.move(out / name, out / EARLIER / name)
    files.write(out / _WRITTEN, json.dumps(sorted(contents)))


def _written(out: Path) -> set[str]:
    """Only files that are there: a list that came from someone else must not reach outside."""
    present = {
        path.relative_to(out).as_posix()
        for folder in ("figures", "tables", "records")
        for path in (out / folder).glob("*")
    }
    try:
        return present.intersection(json.loads((out / _WRITTEN).read_bytes()))
    except FileNotFoundError:
        return set()
    except ValueError, TypeError:  # the list is damaged, and stale records would do harm
        return {name for name in present if name.startswith("records/")}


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
