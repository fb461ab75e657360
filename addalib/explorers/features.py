"""t-SNE before against after. Pointing at a point shows its image, with no help from the kernel."""

from html import escape
from itertools import cycle

import ipywidgets as widgets
import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from addalib.data.domain import UNKNOWN
from addalib.evaluation import Evaluation, evaluate
from addalib.explorers.markup import image_tag, paragraph
from addalib.explorers.study import Study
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
    places = {name: _embedded(*pair) for name, pair in moments.items()}
    tags = [[*map(image_tag, result.split.images)] for result in moments["Before"]]
    colouring, maps = widgets.ToggleButtons(options=["by domain", "by class"]), widgets.HTML()

    def show(*_: object) -> None:
        by_class = colouring.value == "by class"
        panels = (_map(name, moments[name], places[name], tags, by_class) for name in moments)
        names = study.base.classes if by_class else ("source", "target")
        colours = cycle(CLASS_COLOURS) if by_class else (SOURCE, TARGET)
        keys = map('<b style="color:{}">■</b> {}'.format, colours, map(escape, names), strict=False)
        legend = f'<p class="addalib-legend mathjax_ignore">{" &nbsp; ".join(keys)}</p>'
        hint = (
            "Circles are the source, and squares the target. Point at one to see its image. An "
            "image without a label has the colour of the model's answer."
        )
        maps.value = _STYLE + paragraph(hint) + legend + "".join(panels)

    colouring.observe(show, "value")
    show()
    return widgets.VBox([colouring, maps])


def _embedded(source: Evaluation, target: Evaluation) -> list[np.ndarray]:
    features = np.concatenate([source.features, target.features])
    features += np.random.default_rng(0).normal(0, 1e-6, features.shape)  # equal ones crash t-SNE
    with threadpool_limits(1):  # on a busy machine its threads wait for each other
        tsne = TSNE(perplexity=min(30, len(features) - 1), max_iter=300, random_state=0)
        return np.split(tsne.fit_transform(features), [len(source.features)])


def _map(title: str, results: tuple, places: list, tags: list, by_class: bool) -> str:
    low, extent = np.concatenate(places).min(0), np.ptp(np.concatenate(places), axis=0).clip(1e-9)
    points = []
    for side, result in enumerate(results):
        labels, names = result.split.labels, [*map(escape, result.split.classes), "not known"]
        shown = np.where(labels == UNKNOWN, result.predictions, labels)
        for index, (x, y) in enumerate(5 + 88 * (places[side] - low) / extent):
            colour = CLASS_COLOURS[shown[index] % 10] if by_class else (SOURCE, TARGET)[side]
            truth, answer = names[labels[index]], names[result.predictions[index]]
            points.append(
                f'<i style="left:{x:.1f}%;top:{y:.1f}%;background:{colour};'
                f'border-radius:{5 * (1 - side)}px">'
                f"<b>{tags[side][index]}<br>true class {truth}<br>read as {answer}</b></i>"
            )
    return f'<div class="addalib-map mathjax_ignore">&nbsp;{title}{"".join(points)}</div>'
