"""The paper's networks: a LeNet encoder, a linear classifier and the discriminator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor, nn

from addalib.convpool import ConvPool
from addalib.settings import EncoderName, ImageFormat


class LeNet(nn.Module):
    """Two convolutions and a linear layer, with nothing after it.

    `convolutions` is free of randomness, so a frozen encoder needs to run it only once an image.
    """

    width = 500

    def __init__(self, image: ImageFormat, batch_norm: bool = False) -> None:
        super().__init__()
        channels, side = 3 if image.colour else 1, ((image.size - 4) // 2 - 4) // 2
        self.convolutions = nn.Sequential(ConvPool(channels, 20, batch_norm), ConvPool(20, 50))
        self.dropout = nn.Dropout2d(0.5)  # whole channels, so it commutes with pooling and ReLU
        self.linear = nn.Linear(50 * side * side, self.width)

    def head(self, maps: Tensor) -> Tensor:
        return self.linear(self.dropout(maps).permute(0, 2, 3, 1).flatten(1))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.convolutions(pixels))


ENCODERS: dict[EncoderName, Callable[[ImageFormat], LeNet]] = {
    "lenet": LeNet,
    "lenet-batch-norm": partial(LeNet, batch_norm=True),
}


@dataclass
class History:
    """How a model was trained: one row of mean losses and observations per epoch."""

    rows: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0.0
    device: str = ""
    precision: str = ""


class Model(nn.Module):
    """An encoder and a classifier: the paper's base model, or its ADDA model once adapted."""

    def __init__(self, encoder: EncoderName, image: ImageFormat, classes: Sequence[str]) -> None:
        super().__init__()
        self.encoder_name, self.image, self.classes = encoder, image, tuple(classes)
        self.encoder = ENCODERS[encoder](image)
        self.classifier = nn.Linear(self.encoder.width, len(classes))
        self.history = History()

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classifier(self.encoder(pixels))

    @property
    def device(self) -> torch.device:
        return self.classifier.weight.device


def discriminator(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(inplace=True),
        nn.Linear(width, width),
        nn.ReLU(inplace=True),
        nn.Linear(width, 2),
    )


def to_pixels(images: Tensor) -> Tensor:
    """Bytes as (image, row, column, channel) to what a network sees: channels-last, in [0, 1]."""
    return images.permute(0, 3, 1, 2).float().div_(255)
