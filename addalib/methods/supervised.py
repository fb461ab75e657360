"""Pretraining: the encoder and the classifier learn from the source's labels."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from addalib.methods.base import Method, descend
from addalib.models import Model, to_pixels
from addalib.settings import Pretrain


class Supervised(Method):
    def __init__(self, model: Model, images: Tensor, labels: Tensor, settings: Pretrain) -> None:
        super().__init__(model.train(), settings, len(images))
        self.images, self.labels = images, labels
        self.optimizer = self.adam(model, settings.learning_rate)

    def step(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        (batch,) = batches
        logits = self.model(to_pixels(self.images.index_select(0, batch)))
        loss = cross_entropy(logits, self.labels[batch])
        descend(loss, self.optimizer)
        return {"classifier_loss": loss}
