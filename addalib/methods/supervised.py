"""Pretraining: the encoder and the classifier learn from the source's labels."""

from typing import Any

from torch import Tensor

from addalib.methods.base import Method, descend
from addalib.models import Model
from addalib.randomization import Images
from addalib.settings import Pretrain


class Supervised(Method):
    """An encoder and a linear classifier minimise the cross-entropy of the source's labels."""

    replayable = True

    class Settings(Pretrain):
        pass

    def __init__(self, model: Model, images: Tensor, labels: Tensor, settings: Pretrain) -> None:
        super().__init__(model.train(), settings, len(images))
        self.settings: Any = settings
        self.labels = labels
        self.source = Images(images, settings.randomization)
        self.optimizer = self.adam(settings.learning_rate, model)

    def step(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        (batch,) = batches
        loss = self.classifier_loss(self.model.encoder(self.source(batch)), self.labels[batch])
        descend(loss, self.optimizer)
        return {"classifier_loss": loss}
