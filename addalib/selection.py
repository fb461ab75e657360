"""Choose an epoch without labels."""

import math

import torch
from torch import Tensor, nn

from addalib.models import Model, to_pixels
from addalib.signals import entropy, spread

SAMPLE = 2000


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


def even_sample(images: Tensor, count: int) -> Tensor:
    """Fixed, and shuffled: a user's images may be sorted by class."""
    order = torch.randperm(len(images), generator=torch.Generator().manual_seed(0))
    return images[order[:count].to(images.device)]
