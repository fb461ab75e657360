"""Users' waits with today's code and with an earlier commit, one after the other.

    python -m benchmarks.since ec5fb3b [ROW ...]

A row that is not named keeps its saved figures.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import addalib
from addalib.data.cache import data_folder
from benchmarks import measure
from benchmarks.own_images import write_folder

# Under either commit: each stage's step is timed as the difference of two short runs.
_PROJECTION = """
import addalib, sys, time
jobs = addalib.Run.open(sys.argv[1], overrides=("seeds=[0]",)).jobs()
recipe = jobs[0].settings
source, target = (addalib.load_domain(name).train[:2000] for name in ("mnist", "svhn"))
even = {"target_classes": "even", "most_passes": None} if sys.argv[1] == "best" else {}
def seconds(stage, steps):
    settings = getattr(recipe, stage).model_copy(update={"steps": steps})
    options, started = {"compute": addalib.Compute(threads=1)}, time.perf_counter()
    if stage == "adapt":
        addalib.adapt(base, source, target.images, settings.model_copy(update=even), **options)
    else:
        globals()["base"] = addalib.pretrain(source, settings, encoder=recipe.encoder, **options)
    return time.perf_counter() - started
sizes, total = {name: origin.n_train for name, origin in jobs[0].run.origins.items()}, 0
runs = {"pretrain": [[size] for size in sizes.values()]}
runs["adapt"] = [[sizes[job.source], sizes[job.target]] for job in jobs]
for stage in runs:
    _, short, long = (seconds(stage, steps) for steps in (2, 20, 120))
    total += (long - short) / 100 * sum(getattr(recipe, stage).length(*n)[1] for n in runs[stage])
print(total)
"""


def adapt(count: int, scratch: Path) -> dict[str, float]:
    """From MNIST's training images to SVHN's, which reach the command without labels."""
    mnist, svhn = (addalib.load_domain(name).train for name in ("mnist", "svhn"))
    source = write_folder(scratch / "source", mnist, count, labelled=True)
    target = write_folder(scratch / "target", svhn, count, labelled=False)
    command = "-m", "addalib", "adapt", source, target, "--out", scratch / "run"
    seconds = measure.python(*command, cache=scratch).seconds
    answers = pd.read_csv(scratch / "run/predictions.csv")
    truth = svhn.labels[[int(Path(file).stem) for file in answers["file"]]]
    return {"seconds": seconds, "accuracy": (answers["label"] == truth).mean()}


def demo(scratch: Path) -> dict[str, float]:
    cost = measure.python("-m", "addalib", "run", "demo", "--out", scratch / "run", cache=scratch)
    return {"seconds": cost.seconds}


def training(experiment: str, scratch: Path) -> dict[str, float]:
    """Of one seed's nine jobs on one core, without their curves."""
    environment = os.environ | {"ADDALIB_CACHE": str(scratch)}
    command = sys.executable, "-c", _PROJECTION, experiment
    return {"seconds": float(subprocess.check_output(command, env=environment))}


ROWS = {
    "adapt-300": partial(adapt, 300),
    "adapt-5000": partial(adapt, 5000),
    "demo": demo,
    "best": partial(training, "best"),
    "paper": partial(training, "paper"),
}


def main(commit: str, *rows: str) -> None:
    saved = measure.RESULTS / "since.json"
    found = json.loads(saved.read_bytes())["rows"] if rows and saved.exists() else {}
    os.environ["ADDALIB_DATA"] = str(data_folder())
    with tempfile.TemporaryDirectory() as earlier:
        codes = {commit: measure.checked_out(commit, Path(earlier)), "now": measure.ROOT}
        for row in rows or ROWS:
            found[row] = {}
            for name, code in codes.items():
                os.chdir(code)
                os.environ["PYTHONPATH"] = str(code)
                with tempfile.TemporaryDirectory() as scratch:
                    found[row][name] = {k: round(v, 3) for k, v in ROWS[row](Path(scratch)).items()}
            found[row]["ratio"] = round(
                found[row][commit]["seconds"] / found[row]["now"]["seconds"], 2
            )
            measure.save("since", {"rows": found})


if __name__ == "__main__":
    main(*sys.argv[1:])
