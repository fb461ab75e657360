"""The memory that `addalib adapt` needs for a target of 100,000 photographs.

They are links to 200 files. Each is read and held as any other, but the backbone runs only 200.
"""

from pathlib import Path

from addalib.data.cache import data_folder
from benchmarks import measure
from benchmarks.photos import copied

COUNT = 100_000


def measure_all(scratch: Path) -> dict[str, list[float]]:
    files = sorted(data_folder().glob("office31/amazon/images/*/*.jpg"))
    source = copied(files[::2], 300, scratch / "source", labelled=True)
    different = sorted(copied(files[1::2], 200, scratch / "few", labelled=False).iterdir())
    (target := scratch / "target").mkdir()
    for number in range(COUNT):
        (target / f"{number}.jpg").hardlink_to(different[number % len(different)])
    command = "-m", "addalib", "adapt", source, target, "--out", scratch / "run", "--recipe=photos"
    cost = measure.python(*command, cache=scratch, watch_memory=True)
    return {"megabytes of the largest process": [cost.peak_megabytes]}


if __name__ == "__main__":
    measure.save_waits("many_photos", measure_all)
