"""The pictures of a shift whose target has labels to score with."""

import numpy as np

from addalib.plots.embeddings import tsne_by_class
from addalib.plots.images import Row, image_rows
from addalib.plots.scores import confusion_matrices
from addalib.plots.style import Figure
from addalib.records import Record
from addalib.reporting.diagnosis.base import ROW, Diagnosis, notes, picture


class Labelled(Diagnosis):
    record: Record

    @picture
    def confusion(self) -> tuple[Figure, str]:
        record = self.record
        panels = {
            f"Base model on {self.target}": record.baseline,
            f"{self.adapted} on {self.target}": record.adapted_target,
            f"{self.adapted} on {self.source}": record.adapted_source,
        }
        counts = {
            f"{name[0].upper()}{name[1:]}: {panel.accuracy:.3f}": panel.counts
            for name, panel in panels.items()
        }
        return confusion_matrices(counts, record.classes), (
            f"Confusion matrices of {record.title}, normalised by row. A dark diagonal is right; "
            "a dark column is a class that the model falls back on. The best relabelling of "
            f"classes would score {record.adapted_target.relabelled_accuracy:.3f} on the target, "
            f"against {record.adapted_target.accuracy:.3f}."
        )

    @picture
    def tsne(self) -> tuple[Figure, str]:
        _, target, source = self.after
        sets = {
            f"{self.source}: purity {self.record.adapted_source.mean_purity:.2f}": source,
            f"{self.target}: purity {self.record.adapted_target.mean_purity:.2f}": target,
        }
        return tsne_by_class(sets, self.record.classes), (
            f"t-SNE of the target encoder's features after {self.record.title}, on the source "
            "and on the target. Look for one island per class. Purity, the share of a point's ten "
            "nearest neighbours with its label, is measured on the features, not on the picture."
        )

    @picture
    def tsne_together(self) -> tuple[Figure, str]:
        record = self.record
        return self.together(), (
            f"t-SNE of {self.source} and {self.target} together, before and after adapting, with "
            "each domain through its own encoder. Adapting tries to mix the domains (above), "
            "which helps only if each class meets its own kind (below). The domain distance goes "
            f"from {record.distance_before:.3f} to {record.distance_after:.3f}, and the target's "
            f"purity from {record.baseline.mean_purity:.2f} "
            f"to {record.adapted_target.mean_purity:.2f}."
        )

    @picture
    def errors(self) -> tuple[Figure, str]:
        results = {"base model": self.analysis.baseline, self.adapted: self.analysis.adapted_target}
        rows = {}
        for name, result in results.items():
            wrong = np.flatnonzero(~result.correct)
            # The runners-up's total keeps its order where the winner's share has rounded to 1.
            doubt = np.sort(result.probabilities[wrong], axis=1)[:, :-1].sum(1)
            chosen = wrong[np.argsort(doubt, kind="stable")[:ROW]]
            rows[name] = Row(result.split.images[chosen], notes(result, chosen))
        return image_rows(rows), (
            f"The most confident errors on {self.target}, marked true class → answer. "
            "Look for what they share: polarity, a stroke, something else in the frame."
        )

    @picture
    def grad_cam(self) -> tuple[Figure, str]:
        analysis, rows = self.analysis, {}
        right = analysis.adapted_target.correct
        for kind, members in {"right": right, "wrong": ~right}.items():
            chosen = np.flatnonzero(members)[:ROW]
            rows[f"{kind} after\nadapting"] = Row(analysis.baseline.split.images[chosen])
            rows |= {f"{kind}: {when}": row for when, row in self.heat_rows(chosen).items()}
        return image_rows(rows), (
            f"Grad-CAM before and after adapting, on the first {self.target} test images that the "
            "ADDA model gets right and wrong, marked true class → answer. Yellow is the strongest "
            "evidence for the answer. The map is coarse (8×8 for LeNet at 28 pixels); each cell "
            "sees much of the image and is drawn at its centre, so look for a lean to one side. "
            "An even square means that the encoder finds nothing in the image."
        )
