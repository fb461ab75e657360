"""The captioned pictures that the training notebooks and the report share."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from addalib.data.catalogue import shift_title, title
from addalib.data.domain import Split
from addalib.exhibits import Picture
from addalib.plots.curves import adaptation_curves, pretraining_curves
from addalib.plots.images import Row, image_rows
from addalib.randomization import Images
from addalib.records import Curves
from addalib.runtime import random_stream
from addalib.settings import Randomization


def samples(splits: Mapping[str, Split], figure_1: bool = False) -> Picture:
    """For each domain, six 3s (the paper's choice) and one image of every class."""
    rows = {}
    for name, split in splits.items():
        by_class = [np.flatnonzero(split.labels == label) for label in range(len(split.classes))]
        chosen = np.concatenate([*(members[:1] for members in by_class), by_class[3][1:7]])
        rows[title(name)] = Row(split.images[chosen])
    caption = (
        f"Training images of {', '.join(rows)}, as the network sees them: one of each digit, "
        "then more 3s. Compare stroke, size and background: a model learns these with the digits."
    )
    name, label = ("figure-1-samples", "Figure 1. ") if figure_1 else ("samples", "")
    return Picture.of(image_rows(rows), name, label + caption)


def randomized(split: Split, settings: Randomization | None, seed: int = 0) -> Picture | None:
    """Nothing, for a recipe that does not randomize."""
    if settings is None:
        return None
    shown = np.linspace(0, len(split) - 1, 14).astype(int)
    draw = Images(torch.tensor(split.images), settings)
    rows = {"as given": Row(split.images[shown])}
    with random_stream(torch.device("cpu"), "samples", seed):
        for number in (1, 2, 3):
            pixels = draw(torch.tensor(shown)).permute(0, 2, 3, 1)
            rows[f"draw {number}"] = Row((255 * pixels).round().byte().numpy())
    caption = "Randomized training images. Each column should still show the class at its top."
    return Picture.of(image_rows(rows), "randomized", caption, with_pdf=False)


def pretraining(source: str, seeds: Sequence[Curves]) -> Picture:
    caption = (
        f"Pretraining on {title(source)}{_of_seeds(seeds)}. "
        "Once the accuracy is level, more epochs add nothing."
    )
    figure = pretraining_curves(seeds).titled(f"Pretraining on {title(source)}")
    return Picture.of(figure, f"pretraining-{source}", caption)


def adaptation(source: str, target: str, seeds: Sequence[Curves]) -> Picture:
    caption = (
        f"Adapting {title(source)} to {title(target)}{_of_seeds(seeds)}. "
        "Epoch 0 is the base model. "
        "Only the left panel needs labels, and training never sees it: look for whether the "
        "others would have warned of a fall in it."
    )
    figure = adaptation_curves(seeds).titled(shift_title(source, target))
    return Picture.of(figure, f"curves-{source}-{target}", caption)


def _of_seeds(seeds: Sequence[Curves]) -> str:
    return f": the mean of {len(seeds)} seeds, each a thin line" if len(seeds) > 1 else ""
