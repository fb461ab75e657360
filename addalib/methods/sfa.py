"""Stochastic feature augmentation."""

import torch
from torch import Tensor

from addalib.methods.supervised import Supervised
from addalib.settings import Weight


class Sfa(Supervised):
    """Li, Li, Li, Gong, Fu and Hospedales, "A Simple Feature Augmentation for Domain
    Generalization", ICCV 2021.

    Pretraining with two kinds of Gaussian noise on the features: one that ignores the data, and
    one that follows the variation within the image's class. It needs no target images.
    """

    revision, replayable = 2, True

    class Settings(Supervised.Settings):
        feature_noise: Weight = 0.5  # the standard deviation of the noise that ignores the data
        adaptive_noise: Weight = 1.0  # of the other noise, relative to the spread within the class

    def classifier_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        gain, offset = self.settings.feature_noise * torch.randn_like(features.expand(2, -1, -1))
        # Not detached: the encoder would try to outgrow noise that grows with it, without end.
        adaptive = self.settings.adaptive_noise * class_noise(features, labels)
        return super().classifier_loss((1 + gain) * features + offset + adaptive, labels)


def class_noise(features: Tensor, labels: Tensor) -> Tensor:
    """Gaussian, with the covariance of each image's class in this batch.

    A random mix of the class's centred features has just that covariance, with none to factorise.
    """
    same = (labels[:, None] == labels).to(features.dtype)
    counts = same.sum(1, keepdim=True)
    centred = features - same @ features / counts
    return (same * torch.randn_like(same)) @ centred / (counts - 1).clamp(min=1).sqrt()
