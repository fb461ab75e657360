"""Rows of images, as the network sees them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from scipy.ndimage import affine_transform

from addalib.plots.style import Figure, panels, styled

_GAP = 2  # pixels between images


class Row(NamedTuple):
    images: np.ndarray  # uint8: image, row, column, channel
    notes: Sequence[str] = ()  # one under each image


@styled
def image_rows(rows: Mapping[str, Row]) -> Figure:
    """Each row is one strip: an axes for each image would take ten times as long."""
    columns = max(1, *(len(row.images) for row in rows.values()))
    lines = max((1 + note.count("\n") for row in rows.values() for note in row.notes), default=0)
    height = (0.7, 0.95, 1.1)[lines]
    figure, axes = panels(len(rows), 1, (1.3 + 0.66 * max(columns, 4), 0.15 + height * len(rows)))
    for ax, (title, (images, notes)) in zip(axes, rows.items(), strict=True):
        size = images.shape[1]
        strip = np.full((size, columns, size + _GAP, 3), 255, np.uint8)
        strip[:, : len(images), :size] = images.swapaxes(0, 1)
        ax.imshow(strip.reshape(size, -1, 3), interpolation="nearest")
        ax.set_xticks(np.arange(len(notes)) * (size + _GAP) + size / 2, notes, size=8)
        ax.set_ylabel(title, rotation=0, ha="right", va="center")
        ax.set(yticks=[], anchor="W")  # else the layout may cut the title off
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        if not len(images):
            ax.text(0, size / 2, "none", va="center")
    return figure


def with_heat(images: np.ndarray, maps: np.ndarray, stride: int) -> np.ndarray:
    """Lay Grad-CAM maps over dimmed images, each cell at the centre of what it sees."""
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
