"""Self-training: confident answers on the target become its labels."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from addalib.backbones import is_backbone
from addalib.methods.base import Adaptation, descend
from addalib.methods.dann import ramp, reversed_game
from addalib.models import Model, discriminator
from addalib.randomization import Images
from addalib.settings import Beta, Count, Randomization, Share, Weight
from addalib.signals import (
    SAMPLE,
    chances,
    entropy,
    estimate_statistics,
    even_sample,
    neighbours_mean,
)

TEACHER_DECAY = 0.98
MOST_BOOST = 3.0  # too little to overturn a sure answer
EVEN_ENTROPY = 0.7, 0.94  # of the labels' shares, at an evenness of 0 and of 1
MOST_TRIAL_STEPS = 200
MATCHED = 0.8  # how far the source's shares move to the target's, so that no class is forgotten


class Distortion(Randomization):
    """The view of a target image on which self-training must repeat its own answer."""

    thicken: Share = 0.0
    neighbours: Share = 0.0
    serifs: Share = 0.0
    squeeze: Beta = 0.0
    blur: Share = 0.4
    cutout: Share = 0.28


class SelfTraining(Adaptation):
    """After FixMatch (Sohn et al., arXiv:2001.07685), with the averaged teacher of French,
    Mackiewicz and Fisher (arXiv:1706.05208).

    A teacher, the running average of the model, answers on clean target images. Its confident
    answers become labels for a distorted view, with help for a class that is losing its share. The
    encoder and the classifier keep learning the source's labels. The result is the teacher, with
    one set of batch-norm statistics for each domain.

    Both the help and statistics of its own would spread a target of one class over all classes.
    So training starts with *cautious* steps, whose source images are drawn with the shares of the
    teacher's labels, and share the target's batch and statistics. The more even those shares turn
    out to be, the more of the later steps are *bold* ones, with the help and own statistics.
    """

    revision, replayable = 3, True
    boosts: Tensor  # added to the logits of classes that get too few labels
    evenness: Tensor  # the share of bold steps; negative until it is settled
    settled = -1.0  # the same as a number, since reading a tensor makes a GPU wait
    shares: Tensor  # of the classes among the teacher's recent labels

    class Settings(Adaptation.Settings):
        distortion: Distortion = Distortion()
        confidence: Share = 0.55  # above this, an answer on the target becomes a label
        rarest: Share = 0.6  # of an equal share: a class that sinks below this is helped
        smoothing: Count = 1  # on a backbone: the teacher sees the mean of so many near images
        target_classes: Literal["auto", "even", "uneven"] = "auto"
        discriminator_width: Count = 500  # units in each of its two hidden layers
        adversarial_weight: Weight = 0.0  # of DANN's loss

    def step(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        source_batch, target_batch = batches[0][::2], batches[1]  # the source is learnt already
        if self.variant == "cautious":
            source_batch = self.matched(len(source_batch))
        labels, confident = self.pseudo_labels(self.clean(target_batch))
        source, target = self.features(self.source(source_batch), self.distorted(target_batch))
        errors = cross_entropy(self.model.classifier(target), labels, reduction="none")
        shown = {
            "classifier_loss": self.classifier_loss(source, self.labels[source_batch]),
            "self_training_loss": (errors * confident).mean(),
        }
        if weight := self.settings.adversarial_weight:
            ramped = weight * ramp(self.progress)
            shown |= reversed_game(self.discriminator, source, target[::2], ramped)
        losses = [value for name, value in shown.items() if name.endswith("_loss")]
        descend(torch.stack(losses).sum(), self.optimizer)
        for average, new in zip(_averaged(self.teacher), _averaged(self.model), strict=True):
            average.lerp_(new.detach(), 1 - TEACHER_DECAY)
        return shown | {
            "confident_share": confident.float().mean(),
            "evenness": self.evenness.relu(),
        }

    def advance(self, progress: float) -> None:
        """The trial ends early if the shares are even. The evenness is then settled for good, as
        bold steps would even out the shares themselves."""
        super().advance(progress)
        if self.settled < 0:
            if self.evenness < 0:
                found = np.interp(entropy(self.shares.cpu().numpy()), EVEN_ENTROPY, (0, 1))
                self.evenness.fill_(found if found == 1 or progress >= self.trial else -1)
            self.settled = self.evenness.item()
        bold = self.settled == 1 or torch.rand(()).item() < self.settled
        if (variant := "bold" if bold else "cautious") != self.variant:
            self.variant = variant
            self.teacher.train(bold).encoder.set_dropout(False)

    def matched(self, count: int) -> Tensor:
        """Source indices, drawn with nearly the target's shares of the classes."""
        weights = self.source_shares.lerp(self.shares, MATCHED) / self.source_shares
        edges = weights[self.labels].cumsum(0)
        return torch.searchsorted(edges, edges[-1] * torch.rand(count, device=edges.device))

    def features(self, source: Tensor, target: Tensor) -> Sequence[Tensor]:
        if self.variant == "bold":  # a pass for each domain, so that batch norm never mixes them
            return self.model.encoder(source), self.model.encoder(target)
        return self.model.encoder(torch.cat([source, target])).tensor_split([len(source)])

    def pseudo_labels(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Without the boosts, one class can swallow another: every 9 becomes a 7."""
        confidence, labels = (self.teacher(pixels).float() + self.boosts).softmax(1).max(1)
        confident = confidence > self.settings.confidence
        answers = one_hot(labels, len(self.boosts))
        self.shares.lerp_(answers.float().mean(0), 1 - TEACHER_DECAY)
        given = (answers * confident[:, None]).sum(0)
        shortfall = self.evenness.relu() * self.floors - given / given.float().mean().clamp(
            min=1e-6
        )
        self.boosts.add_(0.1 * shortfall).clamp_(0, MOST_BOOST)
        return labels, confident

    def prepare(self) -> None:
        model, settings = self.model, self.settings
        answers = chances(model, even_sample(self.target.images, SAMPLE))
        # In equal shares. A class that the base model seldom sees may truly be rare.
        self.floors = (answers.shape[1] * answers.mean(0)).clamp(max=settings.rarest)
        self.register_buffer("shares", one_hot(answers.argmax(1), answers.shape[1]).float().mean(0))
        self.source_shares = self.labels.bincount(minlength=answers.shape[1]) / len(self.labels)
        told = {"auto": -1.0, "even": 1.0, "uneven": 0.0}[settings.target_classes]
        self.register_buffer("evenness", torch.tensor(told))
        self.trial = min(0.2, MOST_TRIAL_STEPS / settings.length(*self.sizes)[1])  # of the run
        model.train()
        self.clean, self.distorted = self.target, self.target
        if is_backbone(model.encoder_name):  # its features are distorted by dropout alone
            features = self.target.images.flatten(1).float()
            smoothed = neighbours_mean(features, features, settings.smoothing)
            self.clean = Images(normalize(smoothed)[:, None, None])
        else:
            self.distorted = Images(self.target.images, settings.distortion)
        self.teacher = model.copy().requires_grad_(False)
        self.register_buffer("boosts", torch.zeros(len(model.classes)))
        self.discriminator = discriminator(model.encoder.width, settings.discriminator_width)
        self.to(model.device)
        self.optimizer = self.adam(settings.learning_rate, model, self.discriminator)

    def result(self) -> Model:
        if not self.progress:  # the base model, as it is
            return super().result()
        model = self.teacher.copy().requires_grad_(True)
        if (evenness := float(self.evenness)) > 0:
            of_source = estimate_statistics(model, self.source.images, self.teacher, evenness)
            estimate_statistics(model, self.target.images, self.teacher, evenness)
            model.keep_source_statistics(of_source)
        return model


def _averaged(model: Model) -> list[Tensor]:
    return [*model.parameters(), *filter(torch.is_floating_point, model.buffers())]
