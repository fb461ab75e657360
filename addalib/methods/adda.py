"""Adversarial Discriminative Domain Adaptation."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from addalib.methods.base import Adaptation, descend
from addalib.models import discriminator, to_pixels

SOURCE, TARGET = 1, 0  # the discriminator's two classes


def discriminator_loss(guesses: Tensor, domains: Tensor) -> Tensor:
    """L_adv_D: tell source from target, over the joint batch."""
    return cross_entropy(guesses, domains)


def encoder_loss(target_guesses: Tensor) -> Tensor:
    """L_adv_M: have the target taken for the source (the GAN loss with inverted labels)."""
    return cross_entropy(target_guesses, _all(SOURCE, target_guesses))


class Adda(Adaptation):
    """Tzeng, Hoffman, Saenko and Darrell, CVPR 2017 (arXiv:1702.05464).

    Trains the model's encoder, as the target encoder. The classifier stays frozen.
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

    def target_pixels(self, source_batch: Tensor, target_batch: Tensor) -> Tensor:
        return self.target(target_batch)

    def prepare(self) -> None:
        model, settings = self.model, self.settings
        self.source_encoder = deepcopy(model.encoder).eval().requires_grad_(False)
        self.source_maps = self.convolve_once(self.source.images)
        self.source_encoder.dropout.train(settings.source_dropout)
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
