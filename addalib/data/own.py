"""A user's images as a domain: from a folder, a CSV file, an .npz file, arrays or a Dataset."""

import os
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from addalib import files
from addalib.data import folders, pixels, sheets
from addalib.data.domain import UNKNOWN, Domain, Split
from addalib.data.thumbnails import Originals, Thumbnails
from addalib.errors import AddalibError
from addalib.progress import side_by_side
from addalib.settings import ImageFormat

FEWEST_IMAGES = 10
MOST_TEST_IMAGES = 10_000  # held out, when there is no test part
_NPZ_KEYS = (("images", "labels"), ("x", "y"), ("x_train", "y_train"), ("x_test", "y_test"))


class Part(NamedTuple):
    images: np.ndarray
    labels: list[str | None]


def as_domain(images: Any, labels: Any = None, image: ImageFormat = ImageFormat()) -> Domain:
    """Arrays, tensors or a torch Dataset. Labels are names or whole numbers, or -1 or None."""
    if labels is None and pixels.is_sequence(images):
        images, labels = _items(images, image)
        return _domain("arrays", [Part(images, _names(labels, "The Dataset"))], "The Dataset")
    return _domain("arrays", [_array_part(images, labels, image, "The array")], "The array")


def listing(path: Path) -> folders.Listing | None:
    """The image files of a folder or a CSV file. None for an .npz file."""
    if path.is_dir():
        return folders.list_folder(path)
    return sheets.list_sheet(path) if path.suffix.lower() in sheets.SUFFIXES else None


def read_domain(name: str, path: Path, found: folders.Listing | None, image: ImageFormat) -> Domain:
    """Its images' rows count through the parts, as `originals` lists them."""
    if found is None:
        parts = [*npz_parts(path, image).values()]
    else:
        pixels.check_count(len(found.files), image, path)
        parts = [Part(read_images(paths, image), labels) for paths, labels in found.parts]
    if found and not path.is_dir():
        parts = [Part(images, _without_minus_one(labels, path)) for images, labels in parts]
    whole, start = originals(path, found and found.files, image), 0
    for number, (images, labels) in enumerate(parts):
        rows, start = start + np.arange(len(images)), start + len(images)
        parts[number] = Part(Thumbnails.of(images, whole, rows), labels)
    if not found:
        return _domain(name, parts, path)
    listed = files.digest([(name_within(path, file), file.stat().st_size) for file in found.files])
    return _domain(name, parts, path, passed_over=found.passed_over, files=listed)


def name_within(domain: Path, file: Path) -> str:
    return Path(os.path.relpath(file, domain if domain.is_dir() else domain.parent)).as_posix()


def originals(path: Path, listed: list[Path] | None, image: ImageFormat) -> Originals:
    """The listed files, or else the arrays of an .npz file."""
    as_loaded = files.state(path)

    def arrays() -> list[np.ndarray]:
        if files.state(path) != as_loaded:
            raise AddalibError(f"{path} has changed since it was loaded. Load it again.")
        parts: Any = npz_parts(path, image).values()
        return [picture for part in parts for picture in part.images.originals.pictures]

    return Originals(arrays if listed is None else lambda: listed)


def read_images(paths: list[Path], image: ImageFormat) -> np.ndarray:
    def read(rows: range) -> None:
        for row in rows:
            images[row] = pixels.read_image(paths[row], image)

    images = np.empty((len(paths), *image.shape), np.uint8)
    list(side_by_side(read, range(len(paths)), 50, "reading"))
    return images


def npz_parts(path: Path, image: ImageFormat) -> dict[str, Part]:
    """By the name of each array of images."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > (most := min(2 * pixels.MOST_BYTES, psutil.virtual_memory().available / 2)):
            raise AddalibError(
                f"{path} unpacks to {size / 1e9:.1f} GB, and the limit on this machine is "
                f"{most / 1e9:.1f} GB. Divide it, or save its images as files."
            )
        with np.load(path, allow_pickle=False) as file:
            keys = {key.lower(): key for key in file}
            pairs = [(keys[x], keys.get(y)) for x, y in _NPZ_KEYS if x in keys]
            if not pairs and len(keys) != 1:
                raise AddalibError(
                    f"{path} has the arrays {', '.join(file)}. It should have `images`, and "
                    "`labels` if there are any; or x_train, y_train, x_test and y_test."
                )
            return {
                x: _array_part(file[x], y and file[y], image, f"`{x}` in {path}")
                for x, y in pairs[:2] or [(file.files[0], None)]
            }
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        raise AddalibError(f"{path} is not an .npz file of plain arrays ({error}).") from error


def _items(dataset: Any, image: ImageFormat) -> tuple[np.ndarray, list[Any]]:
    """Items are images or (image, label). A torchvision data set also names its classes."""
    pixels.check_count(len(dataset), image, "The Dataset")
    names = getattr(getattr(dataset, "dataset", dataset), "classes", None)  # through a Subset
    images, labels = [], []
    for index in range(len(dataset)):
        item = dataset[index]
        picture, label = item[:2] if isinstance(item, tuple) and item[1:] else (item, None)
        images.append(pixels.one_image(picture, image, "The Dataset"))
        if names and isinstance(label, int) and label >= 0:
            label = re.sub(r"^(\d) - [a-z]+$", r"\1", str(names[label]))  # MNIST's "7 - seven"
        labels.append(label)
    return Thumbnails.of(np.stack(images), Originals(lambda: pixels.Pictures(dataset))), labels


def _array_part(images: Any, labels: Any, image: ImageFormat, name: str) -> Part:
    images = pixels.as_images(images, image, name)
    if labels is None:
        return Part(images, [None] * len(images))
    values = np.asarray(labels.cpu() if hasattr(labels, "cpu") else labels, object).squeeze()
    if values.shape != (len(images),):
        raise AddalibError(f"{name} has {len(images)} images, but labels of shape {values.shape}.")
    return Part(images, _names(values.tolist(), name))


def _names(labels: list[Any], name: str) -> list[str | None]:
    def text(label: Any) -> str | None:
        label = label.item() if hasattr(label, "item") else label
        if label is None or str(label) in ("", "<NA>") or label != label:
            return None
        if isinstance(label, float) and not label.is_integer():
            raise AddalibError(f"{name} has labels that are neither names nor whole numbers.")
        label = int(label) if isinstance(label, float) else label
        return folders.plain_name(label.decode() if isinstance(label, bytes) else str(label))

    names = [*map(text, labels)]
    if len(set(names)) == 1:  # one label for all is a filler
        return [None] * len(names)
    return _without_minus_one(names, name)


def _without_minus_one(labels: list[str | None], where: object) -> list[str | None]:
    """As in scikit-learn, -1 marks an image without a label."""
    if set(labels) == {"-1", "1"} or set(labels) >= {"-1", "-2"}:
        raise AddalibError(
            f"{where} has the label -1, which means 'no label' but may be a class here. Number "
            "the classes from 0, or leave an image's label empty if it has none."
        )
    return [None if label == "-1" else label for label in labels]


def _domain(name: str, parts: list[Part], where: object, **facts: Any) -> Domain:
    """Without labels there is nothing to hold out, so the same images serve as both splits."""
    if len(parts[0].images) < FEWEST_IMAGES or len(parts[-1].images) < 2:
        raise AddalibError(f"{where} needs at least {FEWEST_IMAGES} images, and 2 in a test part.")
    found = [{label for label in part.labels if label is not None} for part in parts]
    named = found[0] or found[-1]
    if strays := found[-1] - named:
        raise AddalibError(f"{where} has {', '.join(sorted(strays))} only in its test part.")
    classes = tuple(sorted(named, key=_natural))
    index = {label: number for number, label in enumerate(classes)}
    train, *rest = (
        Split(images, np.array([index.get(label or "", UNKNOWN) for label in labels]), classes)
        for images, labels in parts
    )
    if rest and (rest[0].labelled or not train.labelled):
        return Domain.of(name, train, rest[0], own=True, **facts)
    held = _held_out(train)
    splits = (train[~held], train[held]) if held.sum() > 1 else (train, train)
    return Domain.of(name, *splits, own=True, **facts)


def _held_out(split: Split) -> np.ndarray:
    """A fifth of each class that has two images. Copies of an image stay on one side."""
    share, held = min(0.2, MOST_TEST_IMAGES / len(split)), np.zeros(len(split), bool)
    firsts = split.first_copies()
    order = np.random.default_rng(0).permutation(len(split))
    order = order[firsts[order] == order]
    for label in range(len(split.classes)):
        members = order[split.labels[order] == label]
        held[members[: max(len(members) > 1, int(share * len(members)))]] = True
    return held[firsts]


def _natural(name: str) -> tuple[list[Any], str]:
    """2 before 10."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], name
