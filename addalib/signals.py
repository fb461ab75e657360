"""What a model's answers on the target say without any labels."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from addalib.models import Model, to_pixels

SAMPLE = 2000


def label_free_signals(probabilities: np.ndarray, before: np.ndarray) -> dict[str, float]:
    """Each runs from 0 to 1.

    entropy: how unsure the model is. spread: how evenly its answers cover the classes.
    drift: the share of answers that differ from the base model's.
    """
    return {
        "entropy": entropy(probabilities),
        "spread": spread(probabilities),
        "drift": float((probabilities.argmax(1) != before).mean()),
    }


def entropy(shares: np.ndarray) -> float:
    return float(-(shares * np.log(shares.clip(1e-12))).sum(-1).mean() / np.log(shares.shape[-1]))


def spread(probabilities: np.ndarray) -> float:
    counts = np.bincount(probabilities.argmax(1), minlength=probabilities.shape[1])
    return entropy(counts / len(probabilities))


class Selection(nn.Module):
    """Keeps the model whose answers on the target's training images carry most information.

    The score is spread minus entropy: sure answers that cover all classes. Low entropy alone
    would choose a collapsed model. The base model is a candidate too.
    """

    best: Tensor

    def __init__(self, model: Model, target: Tensor) -> None:
        super().__init__()
        self.images = even_sample(target, SAMPLE)
        self.kept, self.kept_for_source = model.copy(), model.copy()  # so checkpoints hold both
        self.register_buffer("best", torch.tensor(-math.inf))

    def consider(self, model: Model) -> dict[str, float]:
        probabilities = chances(model, self.images).cpu().numpy()
        score = spread(probabilities) - entropy(probabilities)
        if score > self.best:
            self.kept, self.kept_for_source = model, model.for_source()
            self.best.fill_(score)
        return {"information": score}

    def result(self) -> Model:
        self.kept.keep_source_statistics(dict(self.kept_for_source.named_buffers()))
        return self.kept


@torch.no_grad()
def chances(model: Model, images: Tensor) -> Tensor:
    logits = torch.cat([model.eval()(to_pixels(batch)) for batch in images.split(200)])
    return logits.float().softmax(1)


def neighbours_mean(features: Tensor, values: Tensor, count: int) -> Tensor:
    """For each row, the mean value of so many rows with the nearest features, itself among them."""
    unit, count = nn.functional.normalize(features), min(count, len(features))
    with torch.autocast(unit.device.type, enabled=False):
        nearest = ((rows @ unit.T).topk(count).indices for rows in unit.split(200))
        return torch.cat([values[indices].mean(1) for indices in nearest])


def even_sample(images: Tensor, count: int) -> Tensor:
    """Fixed, and shuffled: a user's images may be sorted by class."""
    order = torch.randperm(len(images), generator=torch.Generator().manual_seed(0))
    return images[order[:count].to(images.device)]


def estimate_statistics(
    model: Model, images: Tensor, shared: Model, weight: float
) -> dict[str, Tensor]:
    """Gives `model` the images' batch-norm statistics by this weight, and the rest `shared`'s."""
    sample = even_sample(images, SAMPLE)
    update_bn(map(to_pixels, sample.tensor_split(-(-len(sample) // 250))), model)
    for own, other in zip(model.buffers(), shared.buffers(), strict=True):
        if own.is_floating_point():
            own.lerp_(other, 1 - weight)
    return {name: value.clone() for name, value in model.named_buffers()}
