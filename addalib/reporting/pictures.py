"""The captioned pictures that the training notebooks and the report share."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from addalib.data.catalogue import DIGITS, shift_title, title
from addalib.data.domain import Split
from addalib.evaluation import Evaluation
from addalib.plots.curves import adaptation_curves, pretraining_curves
from addalib.plots.embeddings import Points, tsne_together
from addalib.plots.images import Row, image_rows
from addalib.plots.style import short
from addalib.randomization import Images
from addalib.records import Curves
from addalib.reporting.exhibits import Picture
from addalib.runtime import random_stream
from addalib.settings import Randomization


def samples(splits: Mapping[str, Split], figure_1: bool = False) -> Picture:
    """For each domain, one image of every class, and for digits six 3s (the paper's choice)."""
    rows, digits = {}, all(split.classes == DIGITS for split in splits.values())
    for name, split in splits.items():
        by_class = [np.flatnonzero(split.labels == label) for label in np.unique(split.labels)]
        if digits and split.labelled:
            chosen = np.concatenate([*(members[:1] for members in by_class), by_class[3][1:7]])
            rows[title(name)] = Row(split.images[chosen])
        else:
            spaced = [m[:: max(1, len(m) // 16)][: max(1, 16 // len(by_class))] for m in by_class]
            shown = split[np.concatenate(spaced)[:16]]
            notes = [short(split.classes[label]) for label in shown.labels if split.labelled]
            rows[title(name)] = Row(shown.images, notes)
    caption = (
        f"Training images of {', '.join(rows)}, as the network sees them"
        f"{': one of each digit, then more 3s' * digits}. "
        "Compare stroke, size and background: a model learns these with the classes."
    )
    name, label = ("figure-1-samples", "Figure 1. ") if figure_1 and digits else ("samples", "")
    return Picture.of(image_rows(rows), name, label + caption)


def randomized(split: Split, settings: Randomization | None) -> Picture | None:
    """Nothing, for a recipe that does not randomize."""
    if settings is None:
        return None
    rows = {name: Row(images) for name, images in randomized_draws(split, settings).items()}
    caption = "Randomized training images. Each column should still show the class at its top."
    return Picture.of(image_rows(rows), "randomized", caption, with_pdf=False)


def randomized_draws(split: Split, settings: Randomization) -> dict[str, np.ndarray]:
    shown, draw = split.sample_indices(12), Images(torch.tensor(split.images), settings)
    rows = {"as given": split.images[shown]}
    with random_stream(torch.device("cpu"), "samples"):
        for number in (1, 2, 3):
            pixels = draw(torch.tensor(shown)).permute(0, 2, 3, 1)
            rows[f"draw {number}"] = (255 * pixels).round().byte().numpy()
    return rows


def features_together(source: Evaluation, before: Evaluation, after: Evaluation) -> Picture:
    """For ADDA, where the source keeps the base model's encoder."""
    moments = {
        name: embedded(("source", source), ("target", target), count=300)
        for name, target in {"Before": before, "After": after}.items()
    }
    caption = (
        "t-SNE of both domains' features, before and after adapting. Look for the two colours to "
        "mix (above) with each class meeting its own kind (below)."
    )
    return Picture.of(tsne_together(moments, source.split.classes), "together", caption, False)


def embedded(*named: tuple[str, Evaluation], count: int = 500) -> list[Points]:
    """One t-SNE of so many images of each. Without labels, the answers stand in for them."""
    from addalib.features import embed  # here, as the training notebooks do without scikit-learn

    chosen = [result.sample(count) for _, result in named]
    places = embed(*(sample.features for sample in chosen))
    return [
        Points(name, xy, sample.labels if sample.split.labelled else sample.predictions)
        for (name, _), xy, sample in zip(named, places, chosen, strict=True)
    ]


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
    ) + (
        "Only the left panel needs labels, and training never sees it: look for whether the "
        "others would have warned of a fall in it."
        if "target_accuracy" in seeds[0]
        else "It is a good sign when entropy falls while spread holds."
    )
    figure = adaptation_curves(seeds).titled(shift_title(source, target))
    return Picture.of(figure, f"curves-{source}-{target}", caption)


def _of_seeds(seeds: Sequence[Curves]) -> str:
    return f": the mean of {len(seeds)} seeds, each a thin line" if len(seeds) > 1 else ""
