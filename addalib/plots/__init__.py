"""Plots take arrays and return a Figure. None of them runs a model."""

from addalib.plots.classes import confusion_matrices, embedding
from addalib.plots.curves import adaptation_curves, pretraining_curves
from addalib.plots.images import image_rows, samples, with_heat
from addalib.plots.style import GREY, SOURCE, TARGET, labels, panels, render, use_style
