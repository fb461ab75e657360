"""t-SNE before against after. Pointing at a point shows its image, with no help from the kernel."""

from html import escape

import ipywidgets as widgets
import numpy as np

from addalib.evaluation import Evaluation, evaluate
from addalib.explorers.markup import image_tag, paragraph
from addalib.explorers.study import Study
from addalib.features import embed
from addalib.plots.style import CLASS_COLOURS, SOURCE, TARGET

_SAMPLE = 150  # from each domain: few enough to embed at once
_STYLE = """<style>
.addalib-map { position: relative; display: inline-block; width: 360px; height: 360px;
  margin: 0 12px 70px 0; border: 1px solid #ccc; background: white; color: black }
.addalib-map i { position: absolute; width: 9px; height: 9px; opacity: 0.75 }
.addalib-map i b { display: none; position: absolute; left: 12px; top: 0; padding: 3px;
  background: white; border: 1px solid #888; font: 12px sans-serif; white-space: nowrap }
.addalib-map i:hover { z-index: 9; opacity: 1 }
.addalib-map i:hover b { display: block }
</style>"""


def features_view(study: Study) -> widgets.Widget:
    source = study.source.test.sample(_SAMPLE)
    source_model = study.adapted.for_source() if study.shared_encoder else study.base
    moments = {
        "Before": (evaluate(study.base, source), study.before.sample(_SAMPLE)),
        "After": (evaluate(source_model, source), study.after.sample(_SAMPLE)),
    }
    places = {
        name: embed(*(result.features for result in pair), iterations=300)
        for name, pair in moments.items()
    }
    tags = [[*map(image_tag, result.split.images)] for result in moments["Before"]]
    colouring, maps = widgets.ToggleButtons(options=["by domain", "by class"]), widgets.HTML()

    def show(*_: object) -> None:
        by_class = colouring.value == "by class"
        panels = (_map(name, moments[name], places[name], tags, by_class) for name in moments)
        legend = "Circles are the source, squares the target. Point at one to see its image."
        maps.value = _STYLE + paragraph(legend) + "".join(panels)

    colouring.observe(show, "value")
    show()
    return widgets.VBox([colouring, maps])


def _map(
    title: str,
    results: tuple[Evaluation, Evaluation],
    places: list[np.ndarray],
    tags: list[list[str]],
    by_class: bool,
) -> str:
    low, extent = np.concatenate(places).min(0), np.ptp(np.concatenate(places), axis=0).clip(1e-9)
    points = []
    for side, result in enumerate(results):
        shown = result.labels if result.split.labelled else result.predictions
        for index, (x, y) in enumerate(5 + 88 * (places[side] - low) / extent):
            colour = CLASS_COLOURS[shown[index] % 10] if by_class else (SOURCE, TARGET)[side]
            answer = escape(result.split.classes[result.predictions[index]])
            points.append(
                f'<i style="left:{x:.1f}%;top:{y:.1f}%;background:{colour};'
                f'border-radius:{5 * (1 - side)}px">'
                f"<b>{tags[side][index]}<br>read as {answer}</b></i>"
            )
    return f'<div class="addalib-map mathjax_ignore">&nbsp;{title}{"".join(points)}</div>'
