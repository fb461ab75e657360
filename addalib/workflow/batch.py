"""Start Snakemake on a run's plan, and show its progress in place of its log."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

import yaml
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from addalib import files, runfolder
from addalib.errors import AddalibError
from addalib.experiments import shipped_file
from addalib.jobs import Run
from addalib.workflow.plan import Task, pending, plan

# Keeps glibc from handing every step's tensors back to the system and faulting them in again.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


def what_would_run(run: Run) -> list[tuple[Task, str]]:
    return pending(plan(run, _experiment_file(run)), run.out)


def run_batch(run: Run, cores: int, console: Console, profile: str | None = None) -> int:
    """Bring the run folder up to date. Returns how many jobs that took. The caller locks it."""
    if os.name == "nt":
        raise AddalibError("The batch needs Linux or macOS. On Windows, use WSL or the notebooks.")
    command = snakemake_command(cores, profile)
    due = [task for task, _ in what_would_run(run)]
    if not due:
        return 0
    if not profile:  # a cluster's devices are not this machine's
        _check_devices(run)
    write_plan(run, due)
    log = run.out / "workflow" / "snakemake.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "addalib.workflow.guard", *command],
            cwd=run.out,
            env=_ALLOCATOR | os.environ,
            stdin=subprocess.PIPE,  # closes when we end, in whatever way
            stdout=output,
            stderr=output,
            process_group=0,
        ) as process,
    ):
        _watch(process, due, run.out, console)
        with suppress(ProcessLookupError, PermissionError):  # in case the guard itself was killed
            os.killpg(process.pid, signal.SIGKILL)
    _raise_failures(due, run.out, log)
    return len(due)


def write_plan(run: Run, due: list[Task]) -> None:
    """Snakemake hears only of the jobs that are due, so file times play no part."""
    runfolder.set_aside(run.out)
    for task in due:
        for stale in (*(run.out / task.folder).glob("*.done"), run.out / task.error_file):
            stale.unlink(missing_ok=True)
    files.write(_experiment_file(run), yaml.safe_dump(run.experiment.changes(), sort_keys=False))
    stamps = {task.stamp for task in due}
    jobs = [t.model_dump(mode="json") | {"needs": [n for n in t.needs if n in stamps]} for t in due]
    files.write(run.out / "workflow" / "plan.json", json.dumps(jobs))


def _experiment_file(run: Run) -> Path:
    """The settings with `--set` applied, for the notebooks."""
    return run.out / "workflow" / f"{run.name}.yaml"


def _check_devices(run: Run) -> None:
    for compute in {job.compute for job in run.jobs() if job.compute.device not in ("auto", "cpu")}:
        from addalib.runtime import choose_device  # imports torch, so only when it has to

        choose_device(compute)


def snakemake_command(cores: int, profile: str | None) -> list[str]:
    snakefile = Path(__file__).with_name("Snakefile")
    return [
        *(sys.executable, "-P", "-m", "snakemake", "--snakefile", str(snakefile)),
        *("--cores", str(cores), "--scheduler", "greedy", "--keep-going"),
        *("--nolock", "--rerun-incomplete", "--drop-metadata"),
        *(("--profile", _find_profile(profile)) if profile else ()),
    ]


def _find_profile(name: str) -> str:
    """A folder, one in params/, or else a name that Snakemake knows."""
    if name == "slurm" and not find_spec("snakemake_executor_plugin_slurm"):
        raise AddalibError("--profile slurm needs: pip install snakemake-executor-plugin-slurm")
    for folder in (Path(name), shipped_file("params", f"{name}/config.yaml").parent):
        if folder.is_dir() and any(folder.glob("*.yaml")):
            return str(folder.resolve())  # Snakemake starts in the run folder
    return name


def _watch(process: subprocess.Popen, due: list[Task], out: Path, console: Console) -> None:
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    total, started, waiting = sum(task.cost for task in due), time.monotonic(), list(due)
    earlier = {task.stamp: _share_done(task, out) for task in due}  # of jobs that resume
    total -= sum(task.cost * earlier[task.stamp] for task in due)
    with Progress(*columns, console=console, transient=True, refresh_per_second=2) as progress:
        bar, running = progress.add_task("starting", total=total), True
        while running:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
            running = process.returncode is None
            done = sum(task.cost * (_share_done(task, out) - earlier[task.stamp]) for task in due)
            elapsed = time.monotonic() - started
            left = timedelta(seconds=round(elapsed * (total - done) / done)) if done > 0 else None
            estimate = f"about {left} left" if left and elapsed > 15 else ""
            for task in [task for task in waiting if (out / task.stamp).exists()]:
                waiting.remove(task)
                count = f"[{len(due) - len(waiting)}/{len(due)}]"
                console.print(f"{count} {task.label}" + f" ({estimate})" * bool(estimate))
            progress.update(bar, completed=done, description=estimate)


def _share_done(task: Task, out: Path) -> float:
    if (out / task.stamp).exists():
        return 1.0
    try:
        return 0.9 * float((out / task.folder / "progress").read_text())
    except FileNotFoundError:
        return 0.9 * (task.stage in ("pretrain", "adapt") and (out / task.products[0]).exists())


def _raise_failures(due: list[Task], out: Path, log: Path) -> None:
    unfinished = [task for task in due if not (out / task.stamp).exists()]
    failures = [
        f"{task.label} failed:\n  {(out / task.error_file).read_text('utf-8')}\n"
        f"  Notebook: {out / task.folder / task.notebook.name}"
        for task in unfinished
        if (out / task.error_file).exists()
    ]
    if unfinished:
        ending = "\n".join(log.read_text("utf-8", "replace").splitlines()[-15:])
        causes = "\n".join(failures) or f"Snakemake stopped. The end of {log}:\n{ending}"
        if shutil.disk_usage(out).free < 20e6:  # then not even the error could be written down
            causes = f"The disk that holds {out} is full. Free some space."
        raise AddalibError(
            f"{causes}\n{len(unfinished)} of {len(due)} jobs are not done. "
            "The same command carries on from here."
        )
