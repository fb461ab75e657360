"""A slider over the epochs, and sliders for the randomization."""

import ipywidgets as widgets

from addalib.evaluation import cross_count
from addalib.explorers.markup import paragraph, strips
from addalib.explorers.study import Study
from addalib.plots.scores import confusion_matrices
from addalib.reporting.pictures import randomized_draws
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
        picture.value = confusion_matrices({title: counts}, study.base.classes, kind).png()
        values.value = "".join(
            paragraph(f"{name.replace('_', ' ')}: {value:.3f}")
            for name, value in rows[slider.value].items()
            if name not in ("epoch", "step")
        )

    slider.observe(show, "value")
    show()
    return widgets.VBox([slider, widgets.HBox([picture, values])])


def randomization_view(study: Study) -> widgets.Widget:
    sliders = {
        name: widgets.FloatSlider(
            value, max=0.95 if name in ("squeeze", "fade") else 1, step=0.01, description=name
        )
        for name, value in study.randomization
    }
    samples = widgets.HTML().add_class("addalib-samples")
    shown = study.source.train.sample(200)

    def show(*_: object) -> None:
        settings = Randomization(**{name: round(s.value, 2) for name, s in sliders.items()})
        samples.value = strips(randomized_draws(shown, settings)) + paragraph(
            f"In an experiment file: randomization: {settings.changes()}"
        )

    for slider in sliders.values():
        slider.observe(show, "value")
    show()
    return widgets.VBox([widgets.HBox([*sliders.values()], layout={"flex_flow": "wrap"}), samples])
