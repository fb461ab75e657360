"""A model is an encoder and a linear classifier. The discriminator is its adversary."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from addalib.backbones.features import features_of
from addalib.backbones.weights import Backbone
from addalib.data.domain import check_images, format_of
from addalib.encoders import make_encoder
from addalib.settings import ImageFormat


@dataclass
class History:
    """How a model was trained: one row of mean losses and observations per epoch."""

    rows: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0.0
    device: str = ""
    precision: str = ""
    origin: dict[str, Any] = field(default_factory=dict)  # commit, revision, versions, hardware


class Model(nn.Module):
    """An encoder and a classifier: the paper's base model, or its ADDA model once adapted."""

    def __init__(self, encoder: str, image: ImageFormat, classes: Sequence[str]) -> None:
        super().__init__()
        self.encoder_name, self.image, self.classes = encoder, image, tuple(classes)
        self.encoder = make_encoder(encoder, image)
        self.classifier = nn.Linear(self.encoder.width, len(classes))
        self.history = History()
        self.temperature = (
            1.0  # divides the logits, so that a probability is a chance of being right
        )
        # Batch-norm statistics of the source, if a method keeps them beside the target's.
        self.source_statistics: dict[str, Tensor] = {}

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classifier(self.encoder(pixels))

    def inputs(self, images: np.ndarray) -> np.ndarray:
        """What `to_pixels` takes: the images themselves, or a backbone's features of them."""
        if isinstance(self.encoder_name, Backbone):
            format_of(images)
            return features_of(self.encoder_name, images)
        check_images(images, self.image)
        return np.asarray(images)

    def copy(self) -> Model:
        """With weights of its own, and the same history."""
        return deepcopy(self, {id(self.history): self.history})

    def for_source(self) -> Model:
        """A copy for source images. It differs only if the model has `source_statistics`."""
        model = self.copy()
        model.load_state_dict(self.source_statistics, strict=False)
        return model

    def keep_source_statistics(self, buffers: dict[str, Tensor]) -> None:
        same = all(torch.equal(value, buffers[name]) for name, value in self.named_buffers())
        self.source_statistics = {} if same else buffers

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
    """Bytes as (image, row, column, channel) to what a network sees: channels-last, in [0, 1].

    A backbone's features are floats already, and keep their values.
    """
    pixels = images.permute(0, 3, 1, 2).float()
    return pixels if images.is_floating_point() else pixels.div_(255)
