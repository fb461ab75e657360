"""Run a command against the clock, and keep what a benchmark found."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from addalib.provenance import environment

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


def save(name: str, findings: dict[str, object]) -> None:
    RESULTS.mkdir(exist_ok=True)
    command = " ".join([f"python -m benchmarks.{name}", *sys.argv[1:]])
    text = json.dumps({"command": command, **environment(), **findings}, indent=1)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
