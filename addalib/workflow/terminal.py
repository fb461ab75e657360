"""Run a batch from the command line, and end with its results."""

import csv
import os
from pathlib import Path
from statistics import mean

from rich.console import Console
from rich.table import Table

from addalib.data.catalogue import shift_title
from addalib.jobs import Run
from addalib.workflow.batch import run_batch

_COLUMNS = {
    "in_domain": "In-domain",
    "baseline": "Baseline",
    "adapted_target": "Adapted: target",
    "adapted_source": "Adapted: source",
}


def run_and_tell(run: Run, cores: int | None = None, profile: str | None = None) -> None:
    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)  # paths are text
    try:
        if not run_batch(run, cores or _usable_cores(), console, profile):
            console.print("Nothing to do.")
    except KeyboardInterrupt:
        console.print("Stopped. The same command carries on from here.")
        raise
    _print_results(run.out / "results.csv", console)
    console.print(f"Report: {run.out / 'report.html'}")


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _print_results(results: Path, console: Console) -> None:
    shifts: dict[tuple[str, str], list[dict[str, str]]] = {}
    for row in csv.DictReader(results.read_text("utf-8").splitlines()):
        shift = shift_title(row["source"], row["target"])
        if row["baseline"]:
            shifts.setdefault((row["recipe"], shift), []).append(row)
        else:
            console.print(f"{shift}, seed {row['seed']}: no target labels. {row['advice']}")
    table = Table("Recipe", "Shift", "Seeds", *_COLUMNS.values(), box=None, padding=(0, 1, 0, 0))
    for names, seeds in shifts.items():
        means = (f"{mean(float(row[column]) for row in seeds):.3f}" for column in _COLUMNS)
        table.add_row(*names, str(len(seeds)), *means)
    console.width = max(console.width, 140)  # wrap in a narrow terminal rather than cut names
    console.print("", table if shifts else "", "", sep="")
