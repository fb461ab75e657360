"""t-SNE pictures. Each class has a shape of its own, so colour is never the only cue."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from addalib.plots.style import CLASS_COLOURS, SOURCE, TARGET, Figure, panels, short, styled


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
def tsne_together(moments: Mapping[str, Sequence[Points]], classes: Sequence[str]) -> Figure:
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
    looks = _looks(classes)
    for index in np.unique(labels):
        ax.plot(*xy[labels == index].T, **looks[index])


def _looks(classes: Sequence[str]) -> list[dict[str, Any]]:
    if _as_glyphs(classes):
        markers, size = [_glyph(name) for name in classes], 5.7
    else:  # with ten colours, eleven shapes tell 110 classes apart
        markers, size = list(islice(cycle("o^sDvP<X>*p"), len(classes))), 3.5
    return [
        {"marker": marker, "color": colour, "ms": size, "mew": 0.25, "ls": ""}
        for marker, colour in zip(markers, cycle(CLASS_COLOURS))
    ]


def _as_glyphs(classes: Sequence[str]) -> bool:
    return all(len(name) == 1 and name.isascii() and name.isalnum() for name in classes)


def _glyph(name: str) -> Any:
    glyph = TextPath((0, 0), name)
    centre = (glyph.vertices.min(0) + glyph.vertices.max(0)) / 2
    return glyph.transformed(Affine2D().translate(*-centre))


def _legend(figure: Figure, classes: Sequence[str], *domains: Artist) -> None:
    shown = classes if len(classes) <= 40 else []
    keys = [
        look | {"marker": "s", "ms": 4} if _as_glyphs(shown) else look for look in _looks(shown)
    ]
    handles = [*domains, *(Line2D([], [], **key) for key in keys)]
    labels = [*(str(domain.get_label()) for domain in domains), *map(short, shown)]
    spacing = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1.4, "markerscale": 1.8}
    columns = 12 if all(len(name) < 3 for name in shown) else 8
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, **spacing)


def _frame(ax: Axes, title: str) -> None:
    ax.set(title=title, xticks=[], yticks=[])  # t-SNE's axes mean nothing
    ax.spines[:].set(visible=True, color="#cccccc")
