"""For recipes that change pretraining alone."""

from addalib.methods.base import Adaptation


class NoAdaptation(Adaptation):
    """Takes no step: the adapted model is the base model."""

    class Settings(Adaptation.Settings):
        unread = ("label_smoothing", "randomization")
