"""The pictures of a shift whose target has no labels. None of them shows an accuracy."""

import numpy as np

from addalib.plots.images import Row, image_rows
from addalib.plots.scores import class_shares
from addalib.plots.style import Figure
from addalib.records import UnlabelledRecord
from addalib.reporting.diagnosis.base import ROW, Diagnosis, notes, picture


class Unlabelled(Diagnosis):
    record: UnlabelledRecord

    @picture
    def confusion(self) -> tuple[Figure, str]:
        answers = np.array(self.record.answers)
        counts = {
            f"labels of {self.source}": self.record.in_domain.counts.sum(1),
            f"base model on {self.target}": answers.sum(1),
            f"{self.adapted} on {self.target}": answers.sum(0),
        }
        return class_shares(counts, self.record.classes), (
            f"The share of each class among the answers on {self.target}. Compare them with what "
            "you expect of your images: a class that is far too common has swallowed others."
        )

    def tsne(self) -> None:
        """Purity needs labels. The joint picture shows the rest."""

    @picture
    def tsne_together(self) -> tuple[Figure, str]:
        return self.together(), (
            f"t-SNE of {self.source} and {self.target} together, before and after adapting. Below, "
            "a target image has the colour of the model's answer. Look for islands that hold both "
            f"domains. The domain distance goes from {self.record.distance_before:.3f} to "
            f"{self.record.distance_after:.3f}."
        )

    @picture
    def errors(self) -> tuple[Figure, str]:
        rows = {}
        for name, result in {
            "base model": self.analysis.baseline,
            self.adapted: self.analysis.adapted_target,
        }.items():
            chosen = np.argsort(result.probabilities.max(1), kind="stable")[:ROW]
            rows[name] = Row(result.split.images[chosen], notes(result, chosen))
        return image_rows(rows), (
            f"The images of {self.target} that each model is least certain of, with its answer. "
            "Look for ones that belong to no class."
        )

    @picture
    def grad_cam(self) -> tuple[Figure, str]:
        before, after = self.analysis.baseline, self.analysis.adapted_target
        differing = np.flatnonzero(before.predictions != after.predictions)
        chosen = np.random.default_rng(0).permutation(differing)[:ROW]
        rows = {"image": Row(before.split.images[chosen])} | self.heat_rows(chosen)
        return image_rows(rows), (
            f"A random few of the {len(differing):,} images on which the two models disagree, with "
            "each one's answer and Grad-CAM. Count which row is right more often: that is the "
            "model to use."
        )
