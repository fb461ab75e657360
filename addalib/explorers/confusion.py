"""Choose a cell of the confusion matrix, and see its images with their Grad-CAM."""

from functools import partial

import ipywidgets as widgets
import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from addalib.evaluation import cross_count
from addalib.explorers.markup import paragraph, strips
from addalib.explorers.study import Study
from addalib.plots import TARGET, with_heat
from addalib.study.gradcam import grad_cam

_MOST_BUTTONS = 12  # a side; beyond that, the two lists choose the cell
_SHOWN = 10  # images on a page
_CELL = {"width": "auto", "height": "26px", "margin": "0", "padding": "0"}
_WIDE = {"description_width": "auto"}


def confusion_view(study: Study) -> widgets.Widget:
    (kind, truth), answers, classes = study.rows, study.after.predictions, study.base.classes
    counts = cross_count(truth, answers, len(classes))
    worst = np.unravel_index((counts - np.diag(counts.diagonal())).argmax(), counts.shape)
    options = [(name, index) for index, name in enumerate(classes)]
    row = widgets.Dropdown(options=options, value=int(worst[0]), description=kind, style=_WIDE)
    column = widgets.Dropdown(options=options, value=int(worst[1]), description="answer")
    gallery = widgets.HTML().add_class("addalib-gallery")
    page = widgets.IntSlider(1, 1, 1, description="page").add_class("addalib-page")
    buttons: dict[tuple[int, int], widgets.Button] = {}

    def show(*_: object) -> None:
        members = np.flatnonzero((truth == row.value) & (answers == column.value))
        page.max = max(1, -(-len(members) // _SHOWN))
        page.layout.display = None if page.max > 1 else "none"
        shown = members[_SHOWN * (page.value - 1) :][:_SHOWN]
        images = study.after.split.images[shown]
        rows = {"image": images}
        moments = {"before": (study.base, study.before), "after": (study.adapted, study.after)}
        for name, (model, result) in moments.items():
            if (maps := grad_cam(model, images, result.predictions[shown])).shape[1] > 1:
                rows[f"Grad-CAM {name}"] = with_heat(images, maps, model.encoder.attention_stride)
        gallery.value = paragraph(
            f"{len(members)} of {len(answers):,} target images have the {kind} "
            f"{classes[row.value]} and the adapted model's answer {classes[column.value]}."
        ) + strips(rows)
        for cell, button in buttons.items():
            chosen = cell == (row.value, column.value)
            button.layout.border = f"3px solid {TARGET}" if chosen else None

    def choose(cell: tuple[int, int], _: object) -> None:
        row.value, column.value, page.value = *cell, 1

    def label(text: str, **layout: str) -> widgets.HTML:
        return widgets.HTML(paragraph(text, "margin:0;text-align:center"), layout=layout)

    parts = [widgets.VBox([row, column])]
    if len(classes) <= _MOST_BUTTONS:
        cells = [  # by area, as JupyterLab drops grid_row and grid_column
            label(kind, grid_area="1 / 1 / 3 / 2"),
            label("adapted model's answer", grid_area="1 / 2 / 2 / -1"),
        ]
        cells += map(label, classes)
        for i, name in enumerate(classes):
            cells.append(label(name))
            for j, count in enumerate(counts[i]):
                shade = to_hex(colormaps["Blues"](0.6 * (count / max(1, counts[i].sum())) ** 0.5))
                look = {"layout": _CELL, "style": {"button_color": shade, "text_color": "black"}}
                buttons[i, j] = widgets.Button(description=str(count or ""), **look)
                buttons[i, j].on_click(partial(choose, (i, j)))
                cells.append(buttons[i, j].add_class(f"addalib-cell-{i}-{j}"))
        columns = f"90px repeat({len(classes)}, {max(42, min(80, 9 * max(map(len, classes))))}px)"
        grid = {"grid_template_columns": columns, "grid_gap": "1px"}
        parts.insert(0, widgets.GridBox(cells, layout=grid))
    for control in (row, column, page):
        control.observe(show, "value")
    show()
    return widgets.VBox([widgets.HBox(parts, layout={"flex_flow": "wrap"}), gallery, page])
