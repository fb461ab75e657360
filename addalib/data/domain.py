"""Preprocessed images with their labels."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from addalib.data.catalogue import DIGITS, Origin
from addalib.data.thumbnails import joined
from addalib.errors import AddalibError
from addalib.settings import ImageFormat

UNKNOWN = -1  # the label of an image that has none


@dataclass(frozen=True)
class Split:
    images: np.ndarray = field(repr=False)  # uint8: image, row, column, channel
    labels: np.ndarray = field(repr=False)  # indices into `classes`
    classes: tuple[str, ...] = DIGITS

    def __post_init__(self) -> None:
        format_of(self.images)
        if self.labels.shape != (len(self.images),):
            raise AddalibError(f"{len(self.images)} images have {self.labels.size} labels.")
        if not np.isin(self.labels, range(UNKNOWN, len(self.classes))).all():
            raise AddalibError(f"Labels must run from 0 to {len(self.classes) - 1}.")

    @property
    def labelled(self) -> bool:
        return bool((self.labels != UNKNOWN).any())

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: slice | np.ndarray) -> Split:
        return Split(self.images[chosen], self.labels[chosen], self.classes)

    def with_labels(self) -> Split:
        """The images that have a label."""
        return self if self.labels.min() != UNKNOWN else self[self.labels != UNKNOWN]

    def in_classes(self, classes: tuple[str, ...]) -> Split:
        """With labels as indices into another list of classes, which may have more."""
        if not self.labelled:
            return Split(self.images, self.labels, classes)
        if not set(self.classes) <= set(classes):
            raise AddalibError(f"The model knows {classes}, but the images have {self.classes}.")
        numbers = np.array([*map(classes.index, self.classes), UNKNOWN])
        return Split(self.images, numbers[self.labels], classes)

    def digests(self) -> np.ndarray:
        return np.array(
            [hashlib.sha256(image.tobytes()).digest() for image in np.asarray(self.images)]
        )

    def first_copies(self) -> np.ndarray:
        """For each image, the index of the first that is identical to it."""
        _, first, groups = np.unique(self.digests(), return_index=True, return_inverse=True)
        return first[groups]

    def sample(self, count: int) -> Split:
        return self[self.sample_indices(count)]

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
    def of(cls, name: str, train: Split, test: Split, **facts: Any) -> Domain:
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
            divided=train is not test,
            **facts,
        )
        whole = cls(train, test, origin)._all_images()
        digests = np.sort(whole.digests())
        counts = {
            "n_labelled": int((whole.labels != UNKNOWN).sum()),
            "copies": int((digests[1:] == digests[:-1]).sum()),
            "pixels": hashlib.sha256(digests.tobytes()).hexdigest()[:12],
        }
        return cls(train, test, origin.model_copy(update=counts))

    def holding_out(self) -> Domain:
        """For tuning: a part of the training split stands in for the test split."""
        origin = self.origin.holding_out()
        chosen = self.train.sample_indices(origin.n_test)
        groups = self.train.first_copies() if origin.own else np.arange(len(self.train))
        return Domain(self.train[~np.isin(groups, groups[chosen])], self.train[chosen], origin)

    def whole(self) -> Domain:
        """All images as both splits, in an order that says nothing of their labels or files."""
        split = self._all_images()
        split = split[np.argsort(split.digests(), kind="stable")]
        return Domain(split, split, self.origin)

    def _all_images(self) -> Split:
        if not self.origin.divided:
            return self.train
        labels = np.concatenate([self.train.labels, self.test.labels])
        return Split(joined(self.train.images, self.test.images), labels, self.train.classes)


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
