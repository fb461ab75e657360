"""The headline: everyday PyTorch's projected training time over a cold `addalib run paper`.

The data must be in $ADDALIB_DATA or the default folder. A run that the benchmark times is a real
one, and is kept under runs/benchmark/.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from addalib.batch.jobs import Run
from benchmarks import everyday, measure

TIMED_STEPS = 120  # of each everyday job; a USPS epoch is shorter
KEPT = Path("runs/benchmark")


def everyday_minutes(run: Run) -> dict[str, float]:
    """For each of the nine jobs: the time of a step, times the protocol's steps."""
    recipe, minutes = run.experiment.recipes["adda"], {}
    digits = {name: everyday.Digits(name, run.data) for name in run.origins}
    for name, source in digits.items():
        encoder, seconds = everyday.time_pretraining(source, TIMED_STEPS)
        minutes[f"pretrain {name}"] = seconds * recipe.pretrain.length(len(source))[1] / 60
        for other, target in digits.items():
            if other != name:
                seconds = everyday.time_adaptation(encoder, source, target, TIMED_STEPS)
                steps = recipe.adapt.length(len(source), len(target))[1]
                minutes[f"adapt {name} to {other}"] = seconds * steps / 60
    return {job: round(value, 2) for job, value in minutes.items()}


def addalib_minutes(run: Run, precision: str, shorten: int) -> dict[str, object]:
    """Cold: no preprocessed arrays, no compiled kernels, no models."""
    recipe, out = run.experiment.recipes["adda"], KEPT / precision
    shutil.rmtree(out, ignore_errors=True)
    with tempfile.TemporaryDirectory() as cache:
        cost = measure.python(
            *("-m", "addalib", "run", "paper", "--out", out, "--data", run.data),
            f"--set=compute.precision={precision}",
            f"--set=recipes.adda.pretrain.epochs={recipe.pretrain.epochs // shorten}",
            f"--set=recipes.adda.adapt.epochs={recipe.adapt.epochs // shorten}",
            cache=Path(cache),
            watch_memory=True,
        )
    results = pd.read_csv(out / "results.csv")
    pretraining = results.groupby("source")["pretrain_seconds"].first()
    training = pretraining.sum() + results["adapt_seconds"].sum()
    # The epochs left out would keep both of the two longest chains, and so two cores, busy.
    left_out = (shorten - 1) * training / 2
    return {
        "share_of_epochs_run": 1 / shorten,
        "measured_minutes": round(cost.seconds / 60, 2),
        "whole_paper_minutes": round((cost.seconds + left_out) / 60, 2),
        "training_core_minutes": round(training / 60, 2),
        "peak_megabytes_of_a_job": round(cost.peak_megabytes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shorten-float32",
        type=int,
        choices=(1, 2, 5, 10),
        default=1,
        help="run float32 for 1/N of the epochs, and project the rest onto two cores",
    )
    shorten = parser.parse_args().shorten_float32
    run = Run.open("paper")
    jobs = everyday_minutes(run)
    total = round(sum(jobs.values()), 2)
    findings: dict[str, object] = {"everyday_minutes": total, "everyday_jobs": jobs}
    for precision, share in {"auto": 1, "float32": shorten}.items():
        timing = addalib_minutes(run, precision, share)
        findings[precision] = timing | {"ratio": round(total / timing["whole_paper_minutes"], 2)}
        measure.save("whole_paper", findings)


if __name__ == "__main__":
    main()
