"""Scaled images that remember their originals, which a pretrained backbone reads in their place."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np


class Originals:
    """Paths, arrays or Pillow images. They are listed only when a backbone asks for them."""

    def __init__(self, list_them: Callable[[], Any]) -> None:
        self.list_them = list_them
        self.features: dict[str, dict[int, np.ndarray]] = {}  # by backbone and row

    @cached_property
    def pictures(self) -> Any:
        return self.list_them()


class Thumbnails(np.ndarray):
    """Choosing some of the images keeps their originals. Any other operation drops them."""

    originals: Originals | None = None
    rows: np.ndarray  # of each image among the originals

    @classmethod
    def of(cls, images: np.ndarray, originals: Originals, rows: Any = None) -> Thumbnails:
        made = images.view(cls)
        made.originals, made.rows = originals, np.arange(len(images)) if rows is None else rows
        return made

    def __getitem__(self, chosen: Any) -> Any:
        images = np.asarray(self)[chosen]
        if self.originals and not isinstance(chosen, tuple) and images.ndim == self.ndim:
            return Thumbnails.of(images, self.originals, self.rows[chosen])
        return images

    def __array_wrap__(self, result: Any, *_: Any) -> Any:  # type: ignore[override]
        return np.asarray(result)[()]


def with_originals(images: np.ndarray) -> Thumbnails:
    """Images that have none are their own."""
    if isinstance(images, Thumbnails) and images.originals:
        return images
    return Thumbnails.of(images, Originals(lambda: np.asarray(images)))


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    images, parts = np.concatenate([first, second]), [*map(with_originals, (first, second))]
    if (originals := parts[0].originals) and originals is parts[1].originals:
        return Thumbnails.of(images, originals, np.concatenate([part.rows for part in parts]))
    return images
