"""An adversarial autoencoder over both domains."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from addalib.methods.adda import accuracy, discriminator_loss, domain_labels, encoder_loss
from addalib.methods.base import Adaptation, descend
from addalib.models import discriminator


class Aae(Adaptation):
    """Makhzani, Shlens, Jaitly, Goodfellow and Frey, "Adversarial Autoencoders" (arXiv:1511.05644).

    The features are the code. A decoder rebuilds the images of both domains from it, and a
    discriminator tells codes from draws of one standard normal prior, which pulls both domains to
    that prior. The encoder and the classifier keep learning the source's labels.
    """

    replayable = True

    def prepare(self) -> None:
        settings, width = self.settings, self.model.encoder.width
        pixels = self.target.images[0].numel()
        self.decoder = nn.Sequential(nn.Linear(width, 500), nn.ReLU(), nn.Linear(500, pixels))
        self.discriminator = discriminator(width, settings.discriminator_width)
        self.to(self.model.device).train()
        self.optimizer = self.adam(settings.learning_rate, self.model, self.decoder)
        self.discriminator_optimizer = self.adam(
            settings.discriminator_learning_rate or settings.learning_rate, self.discriminator
        )

    def step(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        source_batch, target_batch = batches
        pixels = torch.cat([self.source(source_batch), self.target(target_batch)])
        codes = self.model.encoder(pixels)

        prior = torch.randn_like(codes)  # plays the source's part in ADDA's two losses
        kinds = domain_labels(prior, codes)
        guesses = self.discriminator(torch.cat([prior, codes.detach()]))
        loss_d = discriminator_loss(guesses, kinds)
        descend(loss_d, self.discriminator_optimizer)

        loss_c = self.classifier_loss(codes[: len(source_batch)], self.labels[source_batch])
        loss_r = binary_cross_entropy_with_logits(self.decoder(codes), pixels.flatten(1))
        loss_m = encoder_loss(self.discriminator(codes))
        descend(loss_c + loss_r + self.adversarial_weight(0.1) * loss_m, self.optimizer)
        return {
            "classifier_loss": loss_c,
            "reconstruction_loss": loss_r,
            "encoder_loss": loss_m,
            "discriminator_loss": loss_d,
            "prior_accuracy": accuracy(guesses, kinds),
        }
