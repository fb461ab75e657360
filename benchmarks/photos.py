"""`addalib adapt` on Office-31's photographs, against its backbone's forward passes alone.

Each run starts with an empty cache of features. The weights have been downloaded before.
"""

import shutil
import time
from pathlib import Path

import torch

from addalib.backbones.weights import fetch, network
from addalib.batch.loading import load_experiment
from addalib.data.cache import data_folder
from addalib.runtime import choose_precision
from addalib.settings import Compute
from benchmarks import measure

SIZES = (700, 2000)  # images a side
TIMED = 192


def forward_seconds() -> float:
    """For one image, as timm is usually run: in batches of 32, with torch's threads."""
    model = network(fetch(load_experiment("photos").recipes["photos"].encoder))[0]
    mixed, batch = choose_precision(Compute()) == "bfloat16", torch.rand(32, 3, 224, 224)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=mixed):
        model(batch)
        started = time.perf_counter()
        for _ in range(TIMED // len(batch)):
            model(batch)
    return (time.perf_counter() - started) / TIMED


def copied(files: list[Path], count: int, folder: Path, labelled: bool) -> Path:
    for number in range(count):
        file = files[number * len(files) // count]
        (place := folder / (file.parent.name * labelled)).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, place / f"{number}.jpg")
    return folder


def measure_all(scratch: Path) -> dict[str, list[float]]:
    """Both sides draw on all three domains, which gives enough images."""
    files, each = sorted(data_folder().glob("office31/*/images/*/*.jpg")), forward_seconds()
    costs = []
    for count in SIZES:
        source = copied(files[::2], count, scratch / f"source{count}", labelled=True)
        target = copied(files[1::2], count, scratch / f"target{count}", labelled=False)
        shutil.rmtree(scratch / "features", ignore_errors=True)
        command = "-m", "addalib", "adapt", source, target, "--out", scratch / f"run{count}"
        costs.append(measure.python(*command, cache=scratch, watch_memory=True))
    return {
        "images a side": [*SIZES],
        "adapt": [cost.seconds for cost in costs],
        "forward passes alone": [2 * count * each for count in SIZES],
        "megabytes": [cost.peak_megabytes for cost in costs],
    }


if __name__ == "__main__":
    measure.save_waits("photos", measure_all)
