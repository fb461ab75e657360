"""Curves that grow while a cell trains."""

import time

from IPython.display import display

from addalib.loop import Observer
from addalib.models import Model
from addalib.plots.curves import adaptation_curves
from addalib.records import as_curves

_REDRAW_SECONDS = 2  # drawing takes a fifth of that


class LiveCurves:
    """Wraps an adaptation's observer."""

    def __init__(self, observer: Observer) -> None:
        self.observer, self.drawn_at = observer, 0.0
        self.output = display({"text/plain": "Starting"}, raw=True, display_id=True)

    def __call__(self, model: Model) -> dict[str, float]:
        if len(model.history.rows) > 1 and time.monotonic() - self.drawn_at > _REDRAW_SECONDS:
            self.draw(model)
        return self.observer(model)

    def draw(self, model: Model) -> None:
        if model.history.rows and self.output:
            self.output.update(adaptation_curves([as_curves(model.history.rows)]))
        self.drawn_at = time.monotonic()
