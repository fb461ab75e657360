"""The pictures of one analysed shift. They are drawn for an experiment's first seed only."""

import json
from collections.abc import Callable
from functools import cached_property, wraps

import numpy as np

from addalib import files, paper
from addalib.analysis import Analysis
from addalib.data.catalogue import title
from addalib.evaluation import Evaluation
from addalib.exhibits import Picture
from addalib.features import embed
from addalib.gradcam import grad_cam
from addalib.jobs import PICTURES_FILE
from addalib.plots.embeddings import Points, tsne_by_class, tsne_together
from addalib.plots.images import Row, image_rows, with_heat
from addalib.plots.scores import confusion_matrices
from addalib.plots.style import Figure
from addalib.records import worded

TSNE_SAMPLE = 500  # from each domain
_ROW = 12  # images


def _picture(
    draw: Callable[["Diagnosis"], tuple[Figure, str]],
) -> Callable[["Diagnosis"], Picture | None]:
    """Name a drawing, with the paper's number where it has one, and save it for the report."""

    @wraps(draw)
    def picture(self: "Diagnosis") -> Picture | None:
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

    return picture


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

    @_picture
    def confusion(self) -> tuple[Figure, str]:
        record = self.record
        panels = {
            f"Base model on {self.target}": record.baseline,
            f"{self.adapted} on {self.target}": record.adapted_target,
            f"{self.adapted} on {self.source}": record.adapted_source,
        }
        counts = {f"{name}: {panel.accuracy:.3f}": panel.counts for name, panel in panels.items()}
        return confusion_matrices(counts, record.classes), (
            f"Confusion matrices of {record.title}, normalised by row. A dark diagonal is right; "
            "a dark column is a class that the model falls back on. The best relabelling of "
            f"classes would score {record.adapted_target.relabelled_accuracy:.3f} on the target, "
            f"against {record.adapted_target.accuracy:.3f}."
        )

    @_picture
    def tsne(self) -> tuple[Figure, str]:
        _, target, source = self._after
        sets = {
            f"{self.source}: purity {self.record.adapted_source.mean_purity:.2f}": source,
            f"{self.target}: purity {self.record.adapted_target.mean_purity:.2f}": target,
        }
        return tsne_by_class(sets, self.record.classes), (
            f"t-SNE of the target encoder's features after {self.record.title}, on the source "
            "and on the target. Look for one island per digit. Purity, the share of a point's ten "
            "nearest neighbours with its label, is measured on the features, not on the picture."
        )

    @_picture
    def tsne_together(self) -> tuple[Figure, str]:
        record, analysis = self.record, self.analysis
        before = _embed((self.source, analysis.in_domain), (self.target, analysis.baseline))
        source = self._after[0 if analysis.source_after is analysis.in_domain else 2]
        moments = {"Before": (before[0], before[1]), "After": (source, self._after[1])}
        return tsne_together(moments, record.classes), (
            f"t-SNE of {self.source} and {self.target} together, before and after adapting, with "
            "each domain through its own encoder. Adapting tries to mix the domains (above), "
            "which helps only if each digit meets its own kind (below). The domain distance goes "
            f"from {record.distance_before:.3f} to {record.distance_after:.3f}, and the target's "
            f"purity from {record.baseline.mean_purity:.2f} "
            f"to {record.adapted_target.mean_purity:.2f}."
        )

    @_picture
    def errors(self) -> tuple[Figure, str]:
        results = {"base model": self.analysis.baseline, self.adapted: self.analysis.adapted_target}
        rows = {}
        for name, result in results.items():
            wrong = np.flatnonzero(~result.correct)
            # The runners-up's total keeps its order where the winner's share has rounded to 1.
            doubt = np.sort(result.probabilities[wrong], axis=1)[:, :-1].sum(1)
            chosen = wrong[np.argsort(doubt, kind="stable")[:_ROW]]
            rows[name] = Row(result.split.images[chosen], _notes(result, chosen))
        return image_rows(rows), (
            f"The most confident errors on {self.target}, marked true class → answer. "
            "Look for what they share: polarity, a stroke, a neighbouring digit."
        )

    @_picture
    def grad_cam(self) -> tuple[Figure, str]:
        analysis, rows = self.analysis, {}
        right = analysis.adapted_target.correct
        for kind, members in {"right": right, "wrong": ~right}.items():
            chosen = np.flatnonzero(members)[:_ROW]
            images = analysis.baseline.split.images[chosen]
            rows[f"{kind} after\nadapting"] = Row(images)
            for name, model, result in (
                ("before", analysis.base, analysis.baseline),
                ("after", analysis.adapted, analysis.adapted_target),
            ):
                if len(chosen):
                    maps = grad_cam(model, images, result.predictions[chosen])
                    heat = with_heat(images, maps, model.encoder.attention_stride)
                    rows[f"{kind}: {name}"] = Row(heat, _notes(result, chosen))
        return image_rows(rows), (
            f"Grad-CAM before and after adapting, on the first {self.target} test images that the "
            "ADDA model gets right and wrong, marked true class → answer. Yellow is the strongest "
            "evidence for the answer. The map is coarse (8×8 for LeNet at 28 pixels); each cell "
            "sees much of the image and is drawn at its centre, so look for a lean to one side."
        )

    @cached_property
    def _after(self) -> list[Points]:
        """One embedding serves the paper's panels and the joint picture."""
        analysis = self.analysis
        return _embed(
            (self.source, analysis.in_domain),
            (self.target, analysis.adapted_target),
            (self.source, analysis.adapted_source),
        )


def _embed(*named: tuple[str, Evaluation]) -> list[Points]:
    samples = [result.sample(TSNE_SAMPLE) for _, result in named]
    embedded = embed(*(sample.features for sample in samples))
    return [
        Points(name, xy, sample.split.labels)
        for (name, _), xy, sample in zip(named, embedded, samples, strict=True)
    ]


def _notes(result: Evaluation, chosen: np.ndarray) -> list[str]:
    names = np.array(result.split.classes)
    pairs = zip(names[result.split.labels[chosen]], names[result.predictions[chosen]], strict=True)
    return [f"{truth} → {answer}" for truth, answer in pairs]
