"""Use a saved model on new images."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from addalib import files
from addalib.data.cache import load_domain
from addalib.data.catalogue import DOMAINS
from addalib.data.folders import walk
from addalib.data.own import name_within, npz_parts, read_images
from addalib.data.pixels import as_images
from addalib.data.sheets import SUFFIXES, list_sheet
from addalib.data.thumbnails import Originals, Thumbnails
from addalib.errors import AddalibError
from addalib.evaluation import infer
from addalib.models import Model
from addalib.progress import progress
from addalib.runtime import choose_device
from addalib.settings import Compute, ImageFormat
from addalib.store import load_model

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = ("file", "label", "confidence", "runner_up")
_CHUNK = 1000  # images in memory at a time


def predict(model: Model | str | Path, images: Any) -> "DataFrame":  # noqa: UP037
    """A row for each image of a folder, an image file, an .npz file, an array or a tensor."""
    from pandas import DataFrame  # here, as the command does without it

    return DataFrame(_rows(model, images), columns=COLUMNS)


def write_predictions(model: Model, images: str, out: Path, data: Path | None = None) -> int:
    """Returns the number of images. `out` appears once it is complete. The old one is kept."""
    count, model = 0, model.to(choose_device(Compute()))
    if out.is_file() and out.stat().st_size and not _holds_predictions(out):
        raise AddalibError(f"{out} is there already, and holds no predictions. Choose another.")
    with (
        files.replacing(out, files.backup_beside(out)) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for name, label, confidence, second in _rows(model, images, data):
            writer.writerow(map(files.as_cell, (name, label, f"{confidence:.4f}", second)))
            count += 1
    return count


def _holds_predictions(path: Path) -> bool:
    with path.open("rb") as file:
        return all(name.encode() in file.peek(100)[:100] for name in COLUMNS[:3])


def _rows(
    model: Model | str | Path, images: Any, data: Path | None = None
) -> Iterator[tuple[str, str, float, str]]:
    if not isinstance(model, Model):
        model = load_model(model).to(choose_device(Compute()))
    with progress(desc="predicting", unit=" images", delay=1, leave=False) as bar:
        for names, chunk in _chunks(images, model.image, data):
            probabilities = infer(model, chunk)[1]
            order = np.argsort(-probabilities, kind="stable")[:, :2]
            for name, (first, second), row in zip(names, order, probabilities, strict=True):
                yield name, model.classes[first], float(row[first]), model.classes[second]
            bar.update(len(names))


def _chunks(
    images: Any, image: ImageFormat, data: Path | None
) -> Iterator[tuple[list[str], np.ndarray]]:
    path = Path(images).expanduser() if isinstance(images, str | Path) else None
    if path is None:
        arrays = {"": as_images(images, image)}
    elif images in DOMAINS and not path.exists():
        domain = load_domain(images, data, image)
        arrays = {"train": domain.train.images, "test": domain.test.images}
    elif not path.exists():
        raise AddalibError(f"There is no folder or file {path}.")
    elif path.suffix.lower() == ".npz":
        arrays = {key: part.images for key, part in npz_parts(path, image).items()}
    else:
        yield from _file_chunks(path, image)
        return
    for key, array in arrays.items():
        prefix = f"{key}/" if len(arrays) > 1 else ""
        for start in range(0, len(array), _CHUNK):
            chunk = array[start : start + _CHUNK]
            yield [f"{prefix}{start + index}" for index in range(len(chunk))], chunk


def _file_chunks(path: Path, image: ImageFormat) -> Iterator[tuple[list[str], np.ndarray]]:
    found = iter([path])
    if path.is_dir():
        found = (file for _, images, _ in walk(path) for file in images)
    elif path.suffix.lower() in SUFFIXES:
        found = iter(list_sheet(path).files)
    if not (chunk := list(islice(found, _CHUNK))):
        raise AddalibError(f"There are no images in {path}.")
    while chunk:
        images = Thumbnails.of(read_images(chunk, image), Originals(chunk.copy))
        yield [name_within(path, file) for file in chunk], images
        chunk = list(islice(found, _CHUNK))
