"""Adversarial Discriminative Domain Adaptation."""

from copy import deepcopy
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from addalib.methods.base import Adaptation, descend
from addalib.models import discriminator, to_pixels
from addalib.settings import Count, Rate

SOURCE, TARGET = 1, 0  # the discriminator's two classes


def discriminator_loss(guesses: Tensor, domains: Tensor) -> Tensor:
    """L_adv_D: tell source from target, over the joint batch."""
    return cross_entropy(guesses, domains)


def encoder_loss(target_guesses: Tensor) -> Tensor:
    """L_adv_M: have the target taken for the source (the GAN loss with inverted labels)."""
    return cross_entropy(target_guesses, _all(SOURCE, target_guesses))


class Adda(Adaptation):
    r"""ADDA, of Tzeng, Hoffman, Saenko and Darrell, CVPR 2017 (arXiv:1702.05464).

    The source encoder $M_s$ and the classifier $C$ are frozen. A discriminator $D$ learns to tell
    source features from target features:

    $$L_{adv_D} = -E_{x_s} \log D(M_s(x_s)) - E_{x_t} \log (1 - D(M_t(x_t)))$$

    In turn with it, the target encoder $M_t$, a copy of $M_s$ at first, learns to fool it:

    $$L_{adv_M} = -E_{x_t} \log D(M_t(x_t))$$

    The adapted model is $C(M_t(x))$. Neither loss asks a target image to land in its own class.
    """

    shared_encoder, replayable = False, True

    def step(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        source_maps = self.source_maps.index_select(0, batches[0]).permute(0, 3, 1, 2)
        source = self.view(self.source_encoder.head(source_maps))
        target = self.view(self.model.encoder(self.target_pixels(*batches)))

        domains = domain_labels(source, target)
        guesses = self.discriminator(torch.cat([source, target.detach()]))
        loss_d = discriminator_loss(guesses, domains)
        descend(loss_d, self.discriminator_optimizer)

        loss_m = encoder_loss(self.discriminator(target))  # against the updated discriminator
        descend(loss_m, self.encoder_optimizer)

        return {
            "discriminator_loss": loss_d,
            "encoder_loss": loss_m,
            "discriminator_accuracy": accuracy(guesses, domains),
        }

    class Settings(Adaptation.Settings):
        unread: ClassVar[tuple[str, ...]] = ("label_smoothing", "randomization")

        discriminator_learning_rate: Rate | None = None  # the encoder's, unless given
        discriminator_width: Count = 500  # units in each of its two hidden layers
        discriminator_input: Literal["features", "logits"] = "features"
        source_dropout: bool = True  # the frozen source encoder keeps dropping channels

    def target_pixels(self, source_batch: Tensor, target_batch: Tensor) -> Tensor:
        return self.target(target_batch)

    def prepare(self) -> None:
        model, settings = self.model, self.settings
        self.source_encoder = deepcopy(model.encoder).eval().requires_grad_(False)
        self.source_maps = self.convolve_once(self.source.images)
        self.source_encoder.set_dropout(settings.source_dropout)
        model.encoder.train()

        on_logits = settings.discriminator_input == "logits"
        self.view = deepcopy(model.classifier).requires_grad_(False) if on_logits else nn.Identity()
        inputs = len(model.classes) if on_logits else model.encoder.width
        self.discriminator = discriminator(inputs, settings.discriminator_width).to(model.device)
        self.encoder_optimizer = self.adam(settings.learning_rate, model.encoder)
        self.discriminator_optimizer = self.adam(
            settings.discriminator_learning_rate or settings.learning_rate, self.discriminator
        )

    def convolve_once(self, source: Tensor) -> Tensor:
        """The frozen convolutions give the same maps in every epoch. Kept channels-last."""
        maps = (self.source_encoder.convolutions(to_pixels(batch)) for batch in source.split(200))
        return torch.cat([batch.permute(0, 2, 3, 1) for batch in maps])


def domain_labels(source: Tensor, target: Tensor) -> Tensor:
    return torch.cat([_all(SOURCE, source), _all(TARGET, target)])


def accuracy(guesses: Tensor, domains: Tensor) -> Tensor:
    return (guesses.argmax(1) == domains).float().mean()


def _all(domain: int, batch: Tensor) -> Tensor:
    return torch.full((len(batch),), domain, device=batch.device)
