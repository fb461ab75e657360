"""The one style, safe for colour-blind readers."""

from collections.abc import Callable
from functools import wraps
from io import BytesIO
from typing import Any, ParamSpec, TypeVar

import matplotlib.figure
import numpy as np
from matplotlib import rc_context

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
_P = ParamSpec("_P")
_R = TypeVar("_R")


def styled(draw: Callable[_P, _R]) -> Callable[_P, _R]:
    """Use the style without changing the user's own settings."""

    @wraps(draw)
    def draw_in_style(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        with rc_context(_STYLE):
            return draw(*args, **kwargs)

    return draw_in_style


class Figure(matplotlib.figure.Figure):
    """Made without pyplot, so it shows in Jupyter whatever the backend."""

    @styled
    def titled(self, title: str) -> "Figure":
        self.suptitle(title, weight="bold")
        return self

    def png(self) -> bytes:
        return self._render(format="png", dpi=130)

    def pdf(self) -> bytes:
        return self._render(format="pdf", metadata={"CreationDate": None})

    def _repr_png_(self) -> bytes:
        return self.png()

    @styled
    def _render(self, **options: Any) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, **options)
        self.set_layout_engine("none")  # the layout is half the cost, and once is enough
        return buffer.getvalue()


def short(name: str) -> str:
    """A class's name, as long as fits under an image."""
    return name if len(name) <= 9 else f"{name[:4]}…{name[-3:]}"


def panels(
    rows: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure and its axes, in reading order. `size` is the whole figure's, in inches."""
    figure = Figure(size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()
