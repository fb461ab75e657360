"""Start Snakemake on a run's plan, and show its progress in place of its log."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from addalib import files, progress
from addalib.backbones import is_backbone
from addalib.backbones.features import features_of
from addalib.backbones.weights import fetch
from addalib.batch import warm
from addalib.batch.jobs import Run
from addalib.batch.plan import Task, pending, plan
from addalib.batch.shipped import shipped_file
from addalib.batch.stages import rehearse
from addalib.data.cache import load_domain
from addalib.errors import AddalibError
from addalib.runtime import choose_device

# Keeps glibc from handing every step's tensors back to the system and faulting them in again.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
_WRAPPER = '#!/bin/sh\nsaid=$(%s "$@") || exit\necho "$said" | sed s/PREEMPTED/CANCELLED/\n'


def what_would_run(run: Run) -> list[tuple[Task, str]]:
    return pending(plan(run, _experiment_file(run)), run.out)


def run_batch(run: Run, cores: int | None, console: Console, profile: str | None = None) -> int:
    """Bring the run folder up to date. Returns how many jobs that took. The caller locks it."""
    if os.name == "nt":
        raise AddalibError("The batch needs Linux or macOS. On Windows, use WSL or the notebooks.")
    command = snakemake_command(cores, profile)
    due = [task for task, _ in what_would_run(run)]
    if not due:
        return 0
    _extract_features(run)
    _check(run, profile)
    for reason in dict.fromkeys(task.again for task in due if task.again):
        console.print(f"Training anew, as {reason}. The earlier models are kept.")
    write_plan(run, due)
    log = run.out / "workflow" / "snakemake.log"
    with (
        log.open("wb") as output,
        TemporaryDirectory(dir="/tmp") as private,  # a socket's path must be short
        subprocess.Popen(
            [sys.executable, "-P", "-m", "addalib.batch.guard", *command],
            cwd=run.out,
            env=_environment(run.out, profile) | _warm_server(private, profile),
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
    for task in due:
        for stale in (*(run.out / task.folder).glob("*.done"), run.out / task.error_file):
            stale.unlink(missing_ok=True)
    settings = run.experiment.model_dump(mode="json", exclude_unset=True)
    files.write(_experiment_file(run), yaml.safe_dump(settings, sort_keys=False))
    stamps = {task.stamp for task in due}
    jobs = [t.model_dump(mode="json") | {"needs": [n for n in t.needs if n in stamps]} for t in due]
    files.write(run.out / "workflow" / "plan.json", json.dumps(jobs))


def _experiment_file(run: Run) -> Path:
    """The settings with `--set` applied, for the notebooks."""
    return run.out / "workflow" / f"{run.name}.yaml"


def _check(run: Run, profile: str | None) -> None:
    for job in {job.recipe: job for job in run.jobs()}.values():
        if job.compute.device != "auto" and not profile:  # a cluster has devices of its own
            choose_device(job.compute)
        if job.settings.own_parts:
            rehearse(job)


def _extract_features(run: Run) -> None:
    """Here all cores can share it, and no two jobs do it twice."""
    needed = {(j.settings.encoder, name) for j in run.jobs() for name in (j.source, j.target)}
    for encoder, name in sorted(needed):
        if is_backbone(encoder):
            # Not run.domain, which would keep the images for as long as the batch runs.
            domain = load_domain(run.experiment.domains[name], run.data, run.experiment.image)
            for split in (domain.train, domain.test):
                features_of(fetch(encoder), split.images)


def _environment(out: Path, profile: str | None) -> dict[str, str]:
    environment = _ALLOCATOR | os.environ
    environment.pop("SNAKEMAKE_PROFILE", None)  # it would send a local run to the cluster
    if not os.access(Path.home(), os.W_OK):
        for name in ("XDG_CACHE_HOME", "JUPYTER_RUNTIME_DIR", "MPLCONFIGDIR", "IPYTHONDIR"):
            environment.setdefault(name, str(files.cache_folder().resolve() / name.lower()))
    # The SLURM plugin waits for ever on a job that ends as PREEMPTED, but retries a cancelled one.
    for command in ("squeue", "sacct") if profile else ():
        if real := shutil.which(command):
            files.write(wrapper := out / "workflow/bin" / command, _WRAPPER % shlex.quote(real))
            wrapper.chmod(0o755)
            environment["PATH"] = f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"
    return environment


def _warm_server(folder: str, profile: str | None) -> dict[str, str]:
    """A cluster's jobs could not reach it, and on macOS a fork without exec is not safe."""
    return {warm.ADDRESS: f"{folder}/warm"} if sys.platform == "linux" and not profile else {}


def snakemake_command(cores: int | None, profile: str | None) -> list[str]:
    """On a cluster, this machine's cores must not cap the jobs'."""
    if not cores and not (profile and _is_remote(_find_profile(profile))):
        cores = progress.cores()
    snakefile = Path(__file__).with_name("Snakefile")
    return [
        *(sys.executable, "-P", "-m", "snakemake", "--snakefile", str(snakefile)),
        *(("--cores", str(cores)) if cores else ()),
        *("--scheduler", "greedy", "--keep-going", "--workflow-profile", "none"),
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


def _is_remote(profile: str) -> bool:
    """A profile that only Snakemake can find is trusted to state its own cores."""
    configs = [yaml.safe_load(p.read_bytes()) or {} for p in Path(profile).glob("config*.yaml")]
    return {config.get("executor", "local") for config in configs} != {"local"}


def _watch(process: subprocess.Popen, due: list[Task], out: Path, console: Console) -> None:
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), "{task.description}"
    total, started, waiting = sum(task.cost for task in due), time.monotonic(), list(due)
    earlier = {task.stamp: _share_done(task, out) for task in due}  # of jobs that resume
    total -= sum(task.cost * earlier[task.stamp] for task in due)
    with Progress(*columns, console=console, transient=True, refresh_per_second=2) as bars:
        bar, running = bars.add_task("starting", total=total), True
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
            bars.update(bar, completed=done, description=estimate)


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
            + f" {out / 'report.html'} is still the report of an earlier run."
            * (out / "report.html").exists()
        )
