"""Confusion matrices and embeddings. Each class has a shape, so colour is never the only cue."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from addalib.plots.style import CLASS_COLOURS, SOURCE, TARGET, Figure, labels, panels, styled

_MOST_NAMED = 40


@styled
def confusion_matrices(
    counts: Mapping[str, np.ndarray], classes: Sequence[str], rows: str = "true class"
) -> Figure:
    """One panel for each title, normalised by row."""
    side, names = 3.6 if len(classes) <= 20 else 6.5, labels(classes)
    figure, axes = panels(1, len(counts), (side * len(counts), side + 0.2))
    ticks = range(0, len(classes), -(-len(classes) // _MOST_NAMED))
    for ax, (title, matrix) in zip(axes, counts.items(), strict=True):
        percent = 100 * matrix / matrix.sum(1, keepdims=True).clip(1)
        ax.imshow(percent, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        for row, column in np.argwhere(percent > 0.5) if len(classes) <= 15 else ():
            value = percent[row, column]
            look = {"size": 7.5, "c": "white" if value > 55 else "black", "in_layout": False}
            ax.text(column, row, f"{value:.0f}", look, ha="center", va="center")
        ax.set_xticks(ticks, names[:: ticks.step], rotation=90 * (max(map(len, names)) > 2))
        ax.set_yticks(ticks, names[:: ticks.step])
        ax.set(title=title, xlabel="answer (% of the row)", ylabel=rows)
        ax.tick_params(length=0)
        ax.spines[:].set(visible=True, color="#cccccc")
    return figure


@styled
def embedding(
    ax: Axes, points: np.ndarray, groups: np.ndarray, names: Sequence[str], title: str = ""
) -> None:
    """`groups` indexes `names`, of classes or domains. A lone character is its own marker."""
    colours = (SOURCE, TARGET) if len(names) == 2 else CLASS_COLOURS
    glyphs = all(len(name) == 1 and name.isascii() and name.isalnum() for name in names)
    markers = map(_outline, names) if glyphs else cycle("o^sDvP<X>*p")
    for group, (name, colour, marker) in enumerate(zip(labels(names), cycle(colours), markers)):
        look: dict[str, Any] = {"ms": 5.7 if glyphs else 3.5, "mew": 0.25, "alpha": 0.8, "ls": ""}
        ax.plot(*points[groups == group].T, **look, marker=marker, color=colour, label=name)
    ax.set(title=title, xticks=[], yticks=[])  # t-SNE's axes mean nothing
    ax.spines[:].set(visible=True, color="#cccccc")
    if not glyphs and len(names) <= _MOST_NAMED:
        columns = max(2, 56 // (4 + max(map(len, labels(names)))))
        look = {"ncols": columns, "fontsize": 8, "columnspacing": 0.6, "handletextpad": 0}
        ax.legend(ax.lines, labels(names), loc="upper center", bbox_to_anchor=(0.5, 0), **look)


def _outline(character: str) -> Path:
    path = TextPath((0, 0), character)
    return Path(path.vertices - path.get_extents().get_points().mean(0), path.codes)
