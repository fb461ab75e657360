"""Rows of images, as the network sees them."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from scipy.ndimage import affine_transform

from addalib.plots.style import Figure, labels, panels, styled

_GAP = 2  # pixels between images


@styled
def image_rows(
    rows: Mapping[str, np.ndarray], notes: Mapping[str, Sequence[str]] | None = None
) -> Figure:
    """A strip of images for each title, with its `notes` under them."""
    wrapped = {title: [*map(_wrapped, row)] for title, row in (notes or {}).items()}
    columns = max(1, *map(len, rows.values()))
    lines = [1.5 + note.count("\n") for row in wrapped.values() for note in row]
    height = 0.7 + 0.16 * max(lines, default=0)
    figure, axes = panels(len(rows), 1, (1.3 + 0.66 * max(columns, 4), 0.15 + height * len(rows)))
    for ax, (title, images) in zip(axes, rows.items(), strict=True):
        size = images.shape[1]
        strip = np.full((size, columns, size + _GAP, 3), 255, np.uint8)
        strip[:, : len(images), :size] = images.swapaxes(0, 1)
        ax.imshow(strip.reshape(size, -1, 3), interpolation="nearest")
        under = wrapped.get(title, [])
        ax.set_xticks(np.arange(len(under)) * (size + _GAP) + size / 2, under, size=8)
        ax.set_ylabel(title, rotation=0, ha="right", va="center")
        ax.set(yticks=[], anchor="W")  # else the layout may cut the title off
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        if not len(images):
            ax.text(0, size / 2, "none", va="center")
    return figure


def samples(splits: Mapping[str, Any], count: int = 14) -> Figure:
    """For each split, a few images that take its classes in turn."""
    rows, notes = {}, {}
    for title, split in splits.items():
        pool = split.sample(50 * count)
        turn = [(pool.labels[:index] == label).sum() for index, label in enumerate(pool.labels)]
        shown, names = pool[np.lexsort((pool.labels, turn))[:count]], [*labels(split.classes), ""]
        rows[title], notes[title] = shown.images, [names[label] for label in shown.labels]
    return image_rows(rows, notes)


def _wrapped(note: str) -> str:
    return fill(note.replace("_", "_ "), 10).replace("_ ", "_")


def with_heat(images: np.ndarray, maps: np.ndarray, stride: float | None = None) -> np.ndarray:
    """Lay Grad-CAM maps over dimmed images, each cell at the centre of what it sees."""
    stride = stride or images.shape[1] / maps.shape[1]
    corner = (maps.shape[1] - 1 - (images.shape[1] - 1) / stride) / 2
    heat = affine_transform(
        maps / maps.max((1, 2), keepdims=True).clip(1e-12),
        np.diag([1, 1 / stride, 1 / stride]),
        (0, corner, corner),
        images.shape[:3],
        order=1,
        mode="grid-constant",
    )
    colours, opacity = 255 * colormaps["inferno"](0.3 + 0.65 * heat)[..., :3], 0.7 * heat[..., None]
    return (0.75 * images * (1 - opacity) + colours * opacity).astype(np.uint8)
