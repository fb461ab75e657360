"""Run a command against the clock, and keep what a benchmark found."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from addalib.data.cache import data_folder
from addalib.provenance import environment

ROOT = Path(__file__).parent.parent
RESULTS = Path(__file__).parent / "results"


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float  # of the largest single process


def python(*arguments: object, cache: Path, status: int = 0, watch_memory: bool = False) -> Cost:
    """`cache` holds preprocessed arrays and compiled kernels, so a new one makes a cold start."""
    caches = {"ADDALIB_CACHE": str(cache), "NUMBA_CACHE_DIR": str(cache / "numba")}
    command, started, peak = [sys.executable, *map(str, arguments)], time.perf_counter(), 0
    errors = subprocess.DEVNULL if status else None
    process = subprocess.Popen(
        command, env=os.environ | caches, stdout=subprocess.DEVNULL, stderr=errors
    )
    while watch_memory and process.poll() is None:
        with suppress(psutil.Error):
            root = psutil.Process(process.pid)
            peak = max(peak, *(p.memory_info().rss for p in (root, *root.children(True))))
        time.sleep(0.25)
    if (found := process.wait()) != status:
        sys.exit(f"{command} ended with status {found}")
    return Cost(time.perf_counter() - started, peak / 1e6)


def checked_out(commit: str, folder: Path) -> Path:
    """Python that starts in this folder imports that commit's addalib."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
    return folder


def save(name: str, findings: dict[str, object]) -> None:
    RESULTS.mkdir(exist_ok=True)
    command = " ".join([f"python -m benchmarks.{name}", *sys.argv[1:]])
    text = json.dumps({"command": command, **environment(), **findings}, indent=1)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)


def save_waits(name: str, measure_in: Callable[[Path], dict[str, list[float]]]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ADDALIB_DATA"] = str(data_folder())  # which may lie in the usual cache
        os.environ["ADDALIB_CACHE"] = scratch  # keeps the large arrays out of that
        waits = measure_in(Path(scratch))
    save(name, {row: [round(value, 2) for value in values] for row, values in waits.items()})
