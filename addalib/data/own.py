"""A user's images as a domain: from a folder, an .npz file or arrays."""

import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from addalib.data import folders
from addalib.data.domain import UNKNOWN, Domain, Split
from addalib.data.pixels import MOST_BYTES, as_images, check_count, read_image
from addalib.errors import AddalibError
from addalib.settings import ImageFormat

FEWEST_IMAGES = 10
MOST_TEST_IMAGES = 10_000  # held out, when there is no test part
_NPZ_KEYS = (("images", "labels"), ("x", "y"), ("x_train", "y_train"), ("x_test", "y_test"))


class Part(NamedTuple):
    images: np.ndarray
    labels: list[str] | None


def as_domain(images: Any, labels: Any = None, image: ImageFormat = ImageFormat()) -> Domain:
    """Arrays or tensors as a domain. Labels are class names or whole numbers."""
    part = _array_part(images, labels, image, "The array")
    return Domain.of("arrays", *_splits([part], "The array"), own=True)


def read_splits(path: Path, image: ImageFormat) -> tuple[Split, Split]:
    if path.is_file():
        return _splits(list(npz_parts(path, image).values()), path)
    found = folders.parts(path)
    check_count(sum(len(part.files) for part in found), image, path)
    return _splits([Part(read_images(files, image), labels) for files, labels in found], path)


def read_images(files: list[Path], image: ImageFormat) -> np.ndarray:
    images = np.empty((len(files), *image.shape), np.uint8)
    for index, file in enumerate(tqdm(files, "reading", unit=" images", delay=1, leave=False)):
        images[index] = read_image(file, image)
    return images


def npz_parts(path: Path, image: ImageFormat) -> dict[str, Part]:
    """By the name of each array of images."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 2 * MOST_BYTES:
                raise AddalibError(f"{path} unpacks to over {2 * MOST_BYTES // 10**9} GB.")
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


def _array_part(images: Any, labels: Any, image: ImageFormat, name: str) -> Part:
    images = as_images(images, image, name)
    if labels is None:
        return Part(images, None)
    values = np.asarray(labels.cpu() if hasattr(labels, "cpu") else labels).squeeze()
    if values.shape != (len(images),):
        raise AddalibError(f"{name} has {len(images)} images, but labels of shape {values.shape}.")
    if values.dtype.kind == "f":
        if not (np.isfinite(values) & (values == values.round())).all():
            raise AddalibError(f"{name} has labels that are neither names nor whole numbers.")
        values = values.astype(int)
    names = np.char.decode(values) if values.dtype.kind == "S" else values.astype(str)
    return Part(images, [*map(folders.plain_name, names)] if len(set(names)) > 1 else None)


def _splits(parts: list[Part], name: object) -> tuple[Split, Split]:
    """Without labels there is nothing to hold out, so the same images serve as both."""
    if len(parts[0].images) < FEWEST_IMAGES or len(parts[-1].images) < 2:
        raise AddalibError(f"{name} needs at least {FEWEST_IMAGES} images, and 2 in a test part.")
    named = next((part.labels for part in parts if part.labels), [])
    classes = tuple(sorted(set(named), key=_natural))
    if strays := set(parts[-1].labels or ()) - set(classes):
        raise AddalibError(f"{name} has {', '.join(sorted(strays))} only in its test part.")
    index = {label: number for number, label in enumerate(classes)}
    train, *rest = (
        Split(images, np.array([*map(index.get, labels or ())] or [UNKNOWN] * len(images)), classes)
        for images, labels in parts
    )
    if rest and (rest[0].labelled or not train.labelled):
        return train, rest[0]
    return _hold_out(train, name) if train.labelled else (train, train)


def _hold_out(split: Split, name: object) -> tuple[Split, Split]:
    """A fifth of each class, so that every class stays in the training part."""
    share, held = min(0.2, MOST_TEST_IMAGES / len(split)), np.zeros(len(split), bool)
    order = np.random.default_rng(0).permutation(len(split))
    for label, title in enumerate(split.classes):
        members = order[split.labels[order] == label]
        if len(members) < 2:
            raise AddalibError(f"{name} has only one image of the class {title}. It needs two.")
        held[members[: max(1, int(share * len(members)))]] = True
    return split[~held], split[held]


def _natural(name: str) -> tuple[list[Any], str]:
    """2 before 10."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if odd % 2 else piece for odd, piece in enumerate(pieces)], name
