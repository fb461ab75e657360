"""Choose a cell of the confusion matrix, and see its images with their Grad-CAM."""

from functools import partial

import ipywidgets as widgets
import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from addalib.evaluation import cross_count
from addalib.explorers.markup import paragraph, strips
from addalib.explorers.study import Study
from addalib.gradcam import grad_cam
from addalib.plots.images import with_heat
from addalib.plots.style import short

_MOST_BUTTONS = 12  # a side; beyond that, the two lists choose the cell
_SHOWN = 10


def confusion_view(study: Study) -> widgets.Widget:
    (kind, truth), answers, classes = study.rows, study.after.predictions, study.base.classes
    counts = cross_count(truth, answers, len(classes))
    worst = np.unravel_index((counts - np.diag(counts.diagonal())).argmax(), counts.shape)
    options = [(name, index) for index, name in enumerate(classes)]
    row, column = (
        widgets.Dropdown(
            options=options, value=int(first), description=name, style={"description_width": "auto"}
        )
        for name, first in zip((kind, "answer"), worst, strict=True)
    )
    gallery = widgets.HTML().add_class("addalib-gallery")

    def show(*_: object) -> None:
        members = np.flatnonzero((truth == row.value) & (answers == column.value))
        images = study.after.split.images[members[:_SHOWN]]
        rows = {"image": images}
        moments = {"before": (study.base, study.before), "after": (study.adapted, study.after)}
        for name, (model, result) in moments.items() if len(images) else ():
            maps = grad_cam(model, images, result.predictions[members[:_SHOWN]])
            rows[f"Grad-CAM {name}"] = with_heat(images, maps, model.encoder.attention_stride)
        gallery.value = paragraph(
            f"{len(members)} of {len(answers):,} target images have the {kind} "
            f"{classes[row.value]} and the adapted model's answer {classes[column.value]}."
        ) + strips(rows)

    def choose(cell: tuple[int, int], _: object) -> None:
        row.value, column.value = cell

    for control in (row, column):
        control.observe(show, "value")
    show()
    lists = widgets.VBox([row, column])
    if len(classes) > _MOST_BUTTONS:
        return widgets.VBox([lists, gallery])
    size = widgets.Layout(width="auto", height="24px", margin="0", padding="0")
    cells = [widgets.Label(name, layout=size) for name in ("", *map(short, classes))]
    for i, name in enumerate(classes):
        cells.append(widgets.Label(short(name), layout=size))
        for j, share in enumerate(counts[i] / max(1, counts[i].sum())):
            look = {"button_color": to_hex(colormaps["Blues"](0.6 * share**0.5))}
            button = widgets.Button(description=str(counts[i, j] or ""), layout=size, style=look)
            button.style.text_color = "black"
            button.on_click(partial(choose, (i, j)))
            cells.append(button.add_class(f"addalib-cell-{i}-{j}"))
    width = max(38, 8 * max(len(short(name)) for name in classes))
    grid = {"grid_template_columns": f"repeat({len(classes) + 1}, {width}px)", "grid_gap": "1px"}
    return widgets.VBox([widgets.HBox([widgets.GridBox(cells, layout=grid), lists]), gallery])
