"""Everything else that users wait for, in seconds, at its usual size and at ten times that.

Large inputs are the usual ones repeated.
"""

import json
import shutil
import time
from pathlib import Path

import numpy as np
import scipy.io

import addalib
from addalib.batch import runfolder
from addalib.batch.jobs import Job, Run
from addalib.batch.plan import plan
from addalib.batch.scheduler import snakemake_command, what_would_run, write_plan
from addalib.data.catalogue import FILES
from addalib.observers import pretraining_observer
from addalib.study.identity import MODEL_FILE
from addalib.study.records import RECORD_FILE
from benchmarks import measure

TEN_SEEDS = f"seeds={list(range(10))}"
MANY_SEEDS = f"seeds={list(range(67))}"  # 15 jobs each


def repeat_data(data: Path, folder: Path, train: int, test: int) -> Path:
    """A data folder with each split repeated so many times."""
    (folder / "MNIST/raw").mkdir(parents=True)
    for name, files in FILES.items():
        for index, file in enumerate(files):
            path, times = file.find(data), train if index < len(files) / 2 else test
            copy = folder / path.relative_to(data)
            if name == "svhn":
                mat = scipy.io.loadmat(path)
                scipy.io.savemat(
                    copy, {"X": np.tile(mat["X"], times), "y": np.tile(mat["y"], (times, 1))}
                )
            elif name == "usps":
                copy.write_bytes(path.read_bytes() * times)  # bzip2 streams may follow each other
            else:
                digits = addalib.load_domain(name, data)
                split = digits.train if index < 2 else digits.test
                array = np.concatenate(
                    [split.labels if index % 2 else split.images[..., 0]] * times
                )
                header = np.array([0x800 + array.ndim, *array.shape], ">u4")
                copy.with_name(Path(file.path).stem).write_bytes(
                    header.tobytes() + array.astype("u1").tobytes()
                )
    return folder


def finish_quickly(run: Run, cache: Path) -> None:
    """Briefly trained models stand in for the paper's, as only what follows training is timed."""
    for job in run.jobs():
        (source, target), path = job.domains(), job.pretrain_folder / MODEL_FILE
        runfolder.claim(run.out)
        if not path.exists():
            observer = pretraining_observer(source.test)
            model = addalib.pretrain(source.train, addalib.Pretrain(steps=100), observer=observer)
            addalib.save_model(model, path)
        base, settings = addalib.load_model(path), addalib.Adapt(steps=20)
        observer = addalib.adaptation_observer(base, source.test, target.test)
        few = source.train[:2000], target.train.images[:2000]
        model = addalib.adapt(base, *few, settings, observer=observer)
        addalib.save_model(model, job.adapt_folder / MODEL_FILE)
    measure.python("-m", "addalib", "run", "paper", "--out", run.out, cache=cache)


def lend_results(lender: Job, job: Job) -> None:
    """Make a job look finished, so that only what follows it is timed."""
    for stage in ("pretrain_folder", "adapt_folder", "analysis_folder"):
        if not getattr(job, stage).exists():
            shutil.copytree(getattr(lender, stage), getattr(job, stage))
    path = job.analysis_folder / RECORD_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | {"seed": job.seed}))


def notebook_seconds(job: Job, stage: str, cache: Path) -> float:
    """One job of the batch: kernel, notebook and export. Models are loaded, not trained."""
    run, folder = job.run, job.run.out / "workflow"
    folder.mkdir(exist_ok=True)
    (folder / "timed.yaml").write_text(json.dumps(run.experiment.changes()))
    wanted = "report" if stage == "report" else f"{stage}/{getattr(job, f'{stage}_folder').name}"
    task = next(task for task in plan(run, folder / "timed.yaml") if task.folder == wanted)
    (folder / "timed.json").write_text(f"[{task.model_dump_json()}]")
    code = "import os, sys, addalib.batch.task as t; os.chdir(sys.argv[1]); t.main(*sys.argv[2:])"
    return measure.python(
        "-c", code, run.out, "workflow/timed.json", task.stamp, cache=cache
    ).seconds


def graph_seconds(run: Run, cache: Path) -> float:
    write_plan(run, [task for task, _ in what_would_run(run)])
    command = snakemake_command(cores=2, profile=None)[1:]
    return measure.python(*command, "--directory", run.out, "--dry-run", cache=cache).seconds


def load_seconds(name: str, data: Path, cache: Path) -> float:
    code = "import sys, addalib; addalib.load_domain(*sys.argv[1:])"
    return measure.python("-c", code, name, data, cache=cache).seconds


def images_per_second(job: Job, times: int) -> float:
    model, split = addalib.load_model(job.adapt_folder / MODEL_FILE), job.run.domain("mnist").test
    many = split[np.tile(np.arange(len(split)), times)]
    addalib.evaluate(model, split[:200])
    started = time.perf_counter()
    addalib.evaluate(model, many)
    return len(many) / (time.perf_counter() - started)


def measure_all(scratch: Path) -> dict[str, list[float]]:
    cache, out = scratch, scratch / "run"
    usual, seeds = Run.open("paper", out), Run.open("paper", out, overrides=(TEN_SEEDS,))
    job, waits = usual.job(source="svhn", target="mnist"), {}
    finish_quickly(usual, cache)

    def command(*arguments: object, status: int = 0) -> float:
        arguments = "-m", "addalib", *arguments
        return min(measure.python(*arguments, cache=cache, status=status).seconds for _ in range(3))

    waits["--help"] = [command("--help")]
    refused = "run", "paper", "--set=sedes=[1]"
    waits["refused config"] = [
        command(*refused, status=1),
        command(*refused, f"--set={TEN_SEEDS}", status=1),
    ]

    large = repeat_data(usual.data, scratch / "large", train=10, test=10)
    for name in FILES:
        for load in ("first", "cached"):
            waits[f"{load} load of {name}"] = [
                load_seconds(name, d, scratch / "cache") for d in (usual.data, large)
            ]

    notebook_seconds(job, "pretrain", cache)  # compiles the kernels
    for stage in ("pretrain", "adapt"):
        waits[f"{stage} notebook, model kept"] = [notebook_seconds(job, stage, cache)]
    more_tests = repeat_data(usual.data, scratch / "tests", train=1, test=10)
    big_job = Run.open("paper", scratch / "big", more_tests).job(source="svhn", target="mnist")
    lend_results(job, big_job)
    waits["analysis with pictures"] = [
        notebook_seconds(j, "analysis", cache) for j in (job, big_job)
    ]

    for other in seeds.jobs():
        lend_results(usual.job(source=other.source, target=other.target), other)
    later_seed = seeds.job(source="svhn", target="mnist", seed=1)
    waits["report, 1 and 10 seeds"] = [
        notebook_seconds(r.jobs()[0], "report", cache) for r in (usual, seeds)
    ]
    waits["analysis of a later seed"] = [notebook_seconds(later_seed, "analysis", cache)]
    waits["nothing to do, 1 and 10 seeds"] = []
    for run, overrides in ((usual, ()), (seeds, (f"--set={TEN_SEEDS}",))):
        for task in plan(run, Path()):
            (out / task.stamp).touch()
        waits["nothing to do, 1 and 10 seeds"].append(
            command("run", "paper", "--out", out, *overrides)
        )
    waits["1,006 jobs: --dry-run, Snakemake's graph"] = [
        command("run", "paper", "--out", scratch / "many", f"--set={MANY_SEEDS}", "--dry-run"),
        graph_seconds(Run.open("paper", scratch / "many", overrides=(MANY_SEEDS,)), cache),
    ]
    waits["images scored a second, of 10,000 and 100,000"] = [
        images_per_second(job, n) for n in (1, 10)
    ]
    return waits


def main() -> None:
    measure.save_waits("waits", measure_all)


if __name__ == "__main__":
    main()
