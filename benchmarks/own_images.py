"""Waits with a user's own images, in seconds: MNIST and SVHN as folders of PNG files."""

import time
from pathlib import Path

from ipywidgets import Widget
from PIL import Image

import addalib
from addalib.data.domain import Split
from benchmarks import measure


def write_folder(folder: Path, split: Split, count: int, labelled: bool) -> Path:
    for number in range(count):
        index = number % len(split)
        place = folder / str(split.labels[index]) if labelled else folder
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(split.images[index, ..., 0]).save(place / f"{number}.png", compress_level=1)
    return folder


def first_control(widget: Widget) -> Widget | None:
    if hasattr(widget, "options") or hasattr(widget, "step"):
        return widget
    return next(filter(None, map(first_control, getattr(widget, "children", ()))), None)


def explorer_seconds(run: Path) -> dict[str, list[float]]:
    """In the kernel, once the imports are done: opening each tab, and moving its first control."""
    addalib.explore(run)
    started, waits = time.perf_counter(), {}
    explorer = addalib.explore(run)
    for index, title in enumerate(explorer.tabs.titles):
        explorer.tabs.selected_index = index
        opened, control = time.perf_counter(), first_control(explorer.tabs.children[index])
        if hasattr(control, "options"):
            control.index = (control.index + 1) % len(control.options)
        else:
            control.value /= 2
        waits[f"explorer {title}: open, change"] = [opened - started, time.perf_counter() - opened]
        started = time.perf_counter()
    return waits


def measure_all(scratch: Path) -> dict[str, list[float]]:
    mnist, svhn = (addalib.load_domain(name).train for name in ("mnist", "svhn"))
    waits: dict[str, list[float]] = {}

    def note(row: str, *arguments: object) -> measure.Cost:
        cost = measure.python(*arguments, cache=scratch, watch_memory="predict" in row)
        waits.setdefault(row, []).append(cost.seconds)
        return cost

    source = write_folder(scratch / "source", mnist, 300, labelled=True)
    target, out = write_folder(scratch / "target", svhn, 300, labelled=False), scratch / "run"
    command = (
        "adapt",
        source,
        target,
        "--out",
        out,
        "--set=pretrain.steps=50",
        "--set=adapt.steps=50",
    )
    measure.python("-m", "addalib", *command, cache=scratch)  # benchmarks.since times this
    memory = waits.setdefault("megabytes to predict", [])
    for count in (10_000, 100_000):
        folder = write_folder(scratch / f"files{count}", svhn, count, labelled=False)
        for load in ("first load", "cached load"):
            code = "import sys, addalib; addalib.load_domain(sys.argv[1])"
            note(f"{load}, 10,000 and 100,000 files", "-c", code, folder)
        command = "predict", out / "model.safetensors", folder, "--out", scratch / "answers.csv"
        memory.append(note("predict, likewise", "-m", "addalib", *command).peak_megabytes)
    return waits | explorer_seconds(out)


def main() -> None:
    measure.save_waits("own_images", measure_all)


if __name__ == "__main__":
    main()
