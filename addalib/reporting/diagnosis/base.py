"""What the pictures of a shift share, with or without the target's labels."""

import json
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any

import numpy as np

from addalib import files, paper
from addalib.analysis import Analysis
from addalib.data.catalogue import title
from addalib.evaluation import Evaluation
from addalib.gradcam import grad_cam
from addalib.jobs import PICTURES_FILE
from addalib.plots.embeddings import Points, tsne_together
from addalib.plots.images import Row, with_heat
from addalib.plots.style import Figure, short
from addalib.records import worded
from addalib.reporting.exhibits import Picture
from addalib.reporting.pictures import embedded

ROW = 12  # images


def picture(draw: Callable[[Any], tuple[Figure, str]]) -> Callable[[Any], Picture | None]:
    """Name a drawing, with the paper's number where it has one, and save it for the report."""

    @wraps(draw)
    def named(self: "Diagnosis") -> Picture | None:
        job, kind = self.analysis.job, draw.__name__.replace("_", "-")
        if not job.has_pictures:
            return None
        figure, caption = draw(self)
        figure.titled(f"{self.record.title}, seed {job.seed}")
        name = f"{kind}-{job.source}-{job.target}"
        if number := paper.FIGURES.get((kind, job.source, job.target)):
            name, caption = f"figure-{number}-{name}", f"Figure {number}. {caption}"
        self.drawn[name] = None
        return Picture.of(figure, name, worded(caption, [self.record])).save(job.analysis_folder)

    return named


class Diagnosis:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.record = analysis, analysis.record
        self.source, self.target = map(title, self.record.shift)
        self.adapted = worded("ADDA model", [self.record])
        self.drawn: dict[str, None] = {}

    def save(self) -> None:
        """The record goes last: it marks the stage as finished."""
        if self.drawn:
            files.write(
                self.analysis.job.analysis_folder / PICTURES_FILE, json.dumps([*self.drawn])
            )
        self.analysis.save()

    def together(self) -> Figure:
        """Both domains in one t-SNE, before and after."""
        analysis = self.analysis
        before = embedded((self.source, analysis.in_domain), (self.target, analysis.baseline))
        source = self.after[0 if analysis.source_after is analysis.in_domain else 2]
        moments = {"Before": (before[0], before[1]), "After": (source, self.after[1])}
        return tsne_together(moments, self.record.classes)

    def heat_rows(self, chosen: np.ndarray) -> dict[str, Row]:
        """Grad-CAM of the chosen target images, before and after."""
        analysis, rows = self.analysis, {}
        images = analysis.baseline.split.images[chosen]
        for name, model, result in (
            ("before", analysis.base, analysis.baseline),
            ("after", analysis.adapted, analysis.adapted_target),
        ):
            if len(chosen):
                maps = grad_cam(model, images, result.predictions[chosen])
                heat = with_heat(images, maps, model.encoder.attention_stride)
                rows[name] = Row(heat, notes(result, chosen))
        return rows

    @cached_property
    def after(self) -> list[Points]:
        """One embedding serves the paper's panels and the joint picture."""
        analysis = self.analysis
        return embedded(
            (self.source, analysis.in_domain),
            (self.target, analysis.adapted_target),
            (self.source, analysis.adapted_source),
        )


def notes(result: Evaluation, chosen: np.ndarray) -> list[str]:
    """The answers, after the true classes if there are any."""
    names = np.array([short(name) for name in result.split.classes])
    answers = names[result.predictions[chosen]]
    if not result.split.labelled:
        return answers.tolist()
    gap = " " if max(map(len, names)) < 3 else "\n"
    return [f"{a}{gap}→ {b}" for a, b in zip(names[result.labels[chosen]], answers, strict=True)]
