"""The one style, safe for colour-blind readers, and for class names in any script."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from io import BytesIO
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib import font_manager, rc_context, rcParams
from matplotlib.text import Text

# Okabe and Ito's palette for roles, and Paul Tol's muted one for classes.
SOURCE, TARGET, GREY = "#0072B2", "#D55E00", "#777777"
GREEN, AMBER, PINK = "#009E73", "#E69F00", "#CC79A7"
CLASS_COLOURS = (
    *("#332288", "#CC6677", "#117733", "#66B2DD", "#882255"),
    *("#C2A83E", "#44AA99", "#AA4499", "#77771F", "#222222"),
)
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "figure.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a name with dollar signs stays a name
}
_LONGEST = 24  # characters of a label


def use_style() -> None:
    """For the rest of a notebook, so that its own plots match."""
    rcParams.update(_STYLE)


styled = rc_context(_STYLE)  # as a decorator, it leaves the user's own settings alone


class Figure(matplotlib.figure.Figure):
    """Made without pyplot, so it shows in Jupyter whatever the backend."""

    def _repr_png_(self) -> bytes:
        return render(self)


@styled
def panels(
    rows: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its axes, in reading order. `size` is the whole figure's, in inches."""
    figure = Figure(size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


@styled
def render(figure: matplotlib.figure.Figure, kind: str = "png") -> bytes:
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            fonts = filter(None, map(_font_with, f"a{text.get_text()}"))
            text.set_fontfamily([*dict.fromkeys(fonts)])
    buffer = BytesIO()
    undated = {"CreationDate": None} if kind == "pdf" else None
    figure.savefig(buffer, format=kind, dpi=130, metadata=undated)
    figure.set_layout_engine("none")  # the layout is half the cost, and once is enough
    return buffer.getvalue()


def labels(classes: Sequence[str]) -> list[str]:
    """Names that can be told apart: one that is cut, or that no font has, gets its number."""
    drawn = ["".join(filter(_font_with, name))[:_LONGEST] for name in classes]
    return [
        name if name == whole else f"{name[: _LONGEST - 4]}…#{number}"
        for number, (name, whole) in enumerate(zip(drawn, classes, strict=True), 1)
    ]


@cache
def _font_with(character: str) -> str | None:
    """The first installed family that has it, from matplotlib's own default on."""
    fonts = [font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name]
    for font in sorted(
        fonts, key=lambda f: (f.name != "DejaVu Sans", "Sans" not in f.name, f.name)
    ):
        with suppress(OSError, RuntimeError):  # a font that is gone, or that has only bitmaps
            if font_manager.get_font(font.fname).get_char_index(ord(character)):
                return font.name
    return None
