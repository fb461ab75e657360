"""t-SNE pictures. A point is drawn as its class's name, so colour is never the only cue."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from addalib.plots.style import CLASS_COLOURS, SOURCE, TARGET, Figure, panels, styled


class Points(NamedTuple):
    domain: str
    xy: np.ndarray
    labels: np.ndarray


@styled
def tsne_by_class(sets: Mapping[str, Points], classes: Sequence[str]) -> Figure:
    figure, axes = panels(1, len(sets), (4.8 * len(sets), 4.9))
    for ax, (title, points) in zip(axes, sets.items(), strict=True):
        _draw_classes(ax, points.xy, points.labels, classes)
        _frame(ax, title)
    _legend(figure, classes)
    return figure


@styled
def tsne_together(moments: Mapping[str, tuple[Points, Points]], classes: Sequence[str]) -> Figure:
    """A column for each moment: source and target by domain above, and by class below."""
    figure, axes = panels(2, len(moments), (4.8 * len(moments), 8.6))
    for above, below, (title, pair) in zip(*axes.reshape(2, -1), moments.items(), strict=True):
        for points, colour, marker in zip(pair, (SOURCE, TARGET), "o^", strict=True):
            above.scatter(
                *points.xy.T, 10, colour, marker=marker, alpha=0.6, lw=0, label=points.domain
            )
            _draw_classes(below, points.xy, points.labels, classes)
        _frame(above, f"{title}, by domain")
        _frame(below, f"{title}, by class")
    domains = axes[0].get_legend_handles_labels()[0]
    _legend(figure, classes, *domains)
    return figure


def _draw_classes(ax: Axes, xy: np.ndarray, labels: np.ndarray, classes: Sequence[str]) -> None:
    for index, (name, colour) in enumerate(zip(classes, cycle(CLASS_COLOURS))):
        glyph = TextPath((0, 0), name)
        centre = (glyph.vertices.min(0) + glyph.vertices.max(0)) / 2
        marker = glyph.transformed(Affine2D().translate(*-centre))
        x, y = xy[labels == index].T
        ax.scatter(x, y, s=32, c=colour, marker=marker, linewidths=0.25)


def _legend(figure: Figure, classes: Sequence[str], *domains: Artist) -> None:
    colours = zip(classes, cycle(CLASS_COLOURS))
    handles = [*domains, *(Patch(color=colour, label=name) for name, colour in colours)]
    spacing = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1.4, "markerscale": 2.5}
    figure.legend(handles=handles, loc="outside lower center", ncols=12, **spacing)


def _frame(ax: Axes, title: str) -> None:
    ax.set(title=title, xticks=[], yticks=[])  # t-SNE's axes mean nothing
    ax.spines[:].set(visible=True, color="#cccccc")
