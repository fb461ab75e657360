"""Preprocessed images with their labels."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from addalib.data.catalogue import DIGITS, Origin
from addalib.errors import AddalibError
from addalib.settings import ImageFormat

UNKNOWN = -1  # the label of every image in an unlabelled split


@dataclass(frozen=True)
class Split:
    images: np.ndarray = field(repr=False)  # uint8: image, row, column, channel
    labels: np.ndarray = field(repr=False)  # indices into `classes`
    classes: tuple[str, ...] = DIGITS

    def __post_init__(self) -> None:
        format_of(self.images)
        if self.labels.shape != (len(self.images),):
            raise AddalibError(f"{len(self.images)} images have {self.labels.size} labels.")
        if self.labelled and not np.isin(self.labels, range(len(self.classes))).all():
            raise AddalibError(f"Labels must run from 0 to {len(self.classes) - 1}.")

    @property
    def labelled(self) -> bool:
        return bool((self.labels != UNKNOWN).any())

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Split":
        return Split(self.images[chosen], self.labels[chosen], self.classes)

    def sample(self, count: int) -> "Split":
        return self[self.sample_indices(count)]

    def divide(self, count: int) -> tuple["Split", "Split"]:
        """The rest, and a sample."""
        chosen = self.sample_indices(count)
        return self[np.delete(np.arange(len(self)), chosen)], self[chosen]

    def sample_indices(self, count: int) -> np.ndarray:
        """A fixed sample that keeps the shares of the classes."""
        shuffled = np.random.default_rng(0).permutation(len(self))
        by_class = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        picks = np.linspace(0, len(self), min(count, len(self)), endpoint=False).astype(int)
        return np.sort(by_class[picks])


@dataclass(frozen=True)
class Domain:
    train: Split = field(repr=False)
    test: Split = field(repr=False)
    origin: Origin

    @classmethod
    def of(cls, name: str, train: Split, test: Split, **facts: Any) -> "Domain":
        content = hashlib.sha256()
        for array in (train.images, train.labels, test.images, test.labels):
            content.update(np.ascontiguousarray(array).data)
        if train.classes != DIGITS:  # a model carries the names
            content.update(repr(train.classes).encode())
        origin = Origin(
            name=name,
            n_train=len(train),
            n_test=len(test),
            fingerprint=content.hexdigest()[:12],
            classes=train.classes,
            labelled=(train.labelled, test.labelled),
            **facts,
        )
        return cls(train, test, origin)

    def holding_out(self) -> "Domain":
        """For tuning: a part of the training split stands in for the test split."""
        origin = self.origin.holding_out()
        return Domain(*self.train.divide(origin.n_test), origin)


def format_of(images: np.ndarray) -> ImageFormat:
    """Refuses floats: a network fed 0-1 for one domain and 0-255 for another fails silently."""
    if not isinstance(images, np.ndarray):
        raise AddalibError(
            f"Expected an array, such as domain.train.images, not {type(images).__name__}."
        )
    shape = images.shape
    square = len(shape) == 4 and 16 <= shape[1] == shape[2] <= 128
    if images.dtype != np.uint8 or not square or shape[3] not in (1, 3) or not shape[0]:
        raise AddalibError(
            "Images must be uint8 with the shape (count, size, size, 1 or 3), at least one of "
            f"them, 16 to 128 pixels wide. These are {images.dtype} with the shape {shape}. "
            "addalib.as_domain converts other arrays."
        )
    return ImageFormat(size=shape[1], colour=shape[3] == 3)


def check_images(images: np.ndarray, expected: ImageFormat) -> None:
    if (found := format_of(images)) != expected:
        raise AddalibError(f"The model takes images with {expected}, but these have {found}.")
