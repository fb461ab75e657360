"""A slider over the epochs, and sliders for the randomization."""

import ipywidgets as widgets
import torch
import yaml

from addalib.evaluation import cross_count
from addalib.explorers.markup import paragraph, strips
from addalib.explorers.study import Study
from addalib.plots import confusion_matrices, render
from addalib.randomization import ON_PLAIN_ONLY, has_plain_background, randomized_samples
from addalib.settings import Randomization


def epochs_view(study: Study) -> widgets.Widget:
    rows, (kind, truth) = study.adapted.history.rows, study.rows
    epochs = sorted(epoch for epoch in study.answers if epoch < len(rows))
    if not epochs:
        return widgets.HTML(paragraph("This run kept no answers by epoch."))
    slider = widgets.SelectionSlider(options=epochs, description="epoch", continuous_update=False)
    picture, values = widgets.Image(width=380).add_class("addalib-epoch"), widgets.HTML()

    def show(*_: object) -> None:
        counts = cross_count(truth, study.answers[slider.value], len(study.base.classes))
        title = f"Epoch {slider.value}"
        picture.value = render(confusion_matrices({title: counts}, study.base.classes, kind))
        values.value = "".join(
            paragraph(f"{name.replace('_', ' ')}: {value:.3f}")
            for name, value in rows[slider.value].items()
            if name not in ("epoch", "step")
        )

    slider.observe(show, "value")
    show()
    return widgets.VBox([slider, widgets.HBox([picture, values])])


def randomization_view(study: Study) -> widgets.Widget:
    shown = study.source.train.sample(200).images
    idle = () if has_plain_background(torch.tensor(shown)) else ON_PLAIN_ONLY
    sliders = {
        name: widgets.FloatSlider(
            value, max=0.95 if name in ("squeeze", "fade") else 1, step=0.01, description=name
        )
        for name, value in study.randomization
        if name not in idle
    }
    samples = widgets.HTML().add_class("addalib-samples")

    def show(*_: object) -> None:
        settings = Randomization(**{name: round(s.value, 2) for name, s in sliders.items()})
        given = {"pretrain": {"randomization": settings.changes()}}
        line = yaml.safe_dump(given, default_flow_style=True, width=1000).strip()[1:-1]
        samples.value = (
            strips(randomized_samples(shown, settings))
            + paragraph(f"In a recipe of an experiment file: {line}")
            + paragraph(f"{', '.join(idle)} need a plain background, which this source lacks.")
            * bool(idle)
        )

    for slider in sliders.values():
        slider.observe(show, "value")
    show()
    return widgets.VBox([widgets.HBox([*sliders.values()], layout={"flex_flow": "wrap"}), samples])
