"""Run a model over images, and score it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch

from addalib.data.domain import UNKNOWN, Split
from addalib.errors import AddalibError
from addalib.models import Model, to_pixels
from addalib.runtime import exactly, random_stream
from addalib.settings import Scoring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BATCH = 200  # the paper's; it matters only to scoring in training mode


def infer(
    model: Model, images: np.ndarray, scoring: Scoring = "evaluation"
) -> tuple[np.ndarray, np.ndarray]:
    """The encoder's features and the class probabilities. The model is left as it was."""
    images = model.inputs(images)
    model = model.copy().train(scoring == "training")
    features = np.empty((len(images), model.encoder.width), np.float32)
    probabilities = np.empty((len(images), len(model.classes)), np.float32)
    with torch.no_grad(), exactly(model.device), random_stream(model.device, "scoring"):
        for start in range(0, len(images), _BATCH):
            batch = slice(start, start + _BATCH)
            encoded = model.encoder(to_pixels(torch.tensor(images[batch]).to(model.device)))
            features[batch] = encoded.float().cpu().numpy()
            logits = model.classifier(encoded).float() / model.temperature
            probabilities[batch] = logits.softmax(1).cpu().numpy()
    return features, probabilities


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's answers on a split. With labels, it shows in Jupyter as a confusion matrix."""

    split: Split
    features: np.ndarray
    probabilities: np.ndarray

    @property
    def predictions(self) -> np.ndarray:
        return self.probabilities.argmax(1)

    @property
    def labels(self) -> np.ndarray:
        if not self.split.labelled:
            raise AddalibError("These images have no labels, so their answers cannot be scored.")
        return self.split.labels

    @property
    def correct(self) -> np.ndarray:
        return self.predictions == self.labels

    @property
    def accuracy(self) -> float:
        return float(self.correct[self.labels != UNKNOWN].mean())

    @property
    def confusion(self) -> np.ndarray:
        """Counts, with a row for each true class."""
        scored = self[self.labels != UNKNOWN]
        return cross_count(scored.labels, scored.predictions, len(self.split.classes))

    def __getitem__(self, chosen: slice | np.ndarray) -> Evaluation:
        return Evaluation(self.split[chosen], self.features[chosen], self.probabilities[chosen])

    def sample(self, count: int) -> Evaluation:
        return self[self.split.sample_indices(count)]

    def plot(self) -> "Figure":  # noqa: UP037
        from addalib.plots import confusion_matrices  # here, as it is slow to import

        return confusion_matrices({repr(self): self.confusion}, self.split.classes)

    def __repr__(self) -> str:
        if not self.split.labelled:
            return f"answers on {len(self.split):,} images that have no labels"
        return f"accuracy {self.accuracy:.4f} on {self.confusion.sum():,} images"

    def _repr_png_(self) -> bytes | None:
        from addalib.plots import render

        return render(self.plot()) if self.split.labelled else None


def cross_count(rows: np.ndarray, columns: np.ndarray, classes: int) -> np.ndarray:
    cells = rows.astype(int) * classes + columns
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def evaluate(model: Model, split: Split, scoring: Scoring = "evaluation") -> Evaluation:
    return Evaluation(split.in_classes(model.classes), *infer(model, split.images, scoring))
