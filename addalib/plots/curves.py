"""Learning curves. Several seeds show as thin lines behind their mean."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from addalib.plots.style import AMBER, GREEN, GREY, PINK, SOURCE, TARGET, Figure, panels, styled

Curves = Mapping[str, Sequence[float | None]]
_Look = tuple[str, str]  # a colour and a line style
_LOSS_LOOKS = (GREEN, "--"), (PINK, "-"), (AMBER, "-."), (GREY, ":")
_GUESSES = "discriminator_accuracy", "prior_accuracy"


@styled
def pretraining_curves(seeds: Sequence[Curves]) -> Figure:
    figure, (loss, accuracy) = panels(1, 2, (8, 2.7))
    for name, look in zip(_losses(seeds), cycle(_LOSS_LOOKS)):
        _lines(loss, seeds, name, look)
    trained = [{name: values[1:] for name, values in curves.items()} for curves in seeds]
    _lines(accuracy, trained, "source_accuracy", (SOURCE, "-"))
    loss.set(title="Training loss", ylim=(0, None))
    accuracy.set(title="Accuracy on source test images")
    return figure


@styled
def adaptation_curves(seeds: Sequence[Curves]) -> Figure:
    """A panel for each kind of curve that the method and the target's labels allow."""
    losses = zip(_losses(seeds), cycle(_LOSS_LOOKS))
    wanted = {
        "Test accuracy": {"source_accuracy": (SOURCE, "--"), "target_accuracy": (TARGET, "-")},
        "Losses": dict(losses),
        "Discriminator accuracy": dict.fromkeys(_GUESSES, (GREEN, "-")),
        "Share of the target given a label": {"confident_share": (GREEN, "-")},
        "Signals that need no labels": {
            "spread": (SOURCE, "-"),
            "drift": (AMBER, "--"),
            "entropy": ("black", ":"),
        },
    }
    shown = {title: looks for title, looks in wanted.items() if looks.keys() & seeds[0].keys()}
    figure, axes = panels(1, len(shown), (2.875 * max(2, len(shown)), 3.4))
    last = seeds[0]["epoch"][-1] or 1
    for ax, (title, looks) in zip(axes, shown.items(), strict=True):
        for name in (name for name in looks if name in seeds[0]):
            label = re.sub("_(accuracy|loss|share)", "", name).replace("_", "-")
            _lines(ax, seeds, name, looks[name], label)
            if name in _GUESSES:
                ax.axhline(0.5, color=GREY, linestyle=":", label="a guess")
        ax.set(title=title, ylim=(0, None if title == "Losses" else 1.02))
        # Stretched at the start, where most of the change happens.
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set(xlim=(0, last), xlabel="epoch (logarithmic)")
        ax.set_xticks([0, *(tick for tick in (1, 3, 10, 30, 100, 300) if 2 * tick <= last), last])
        ax.xaxis.set_major_formatter(ScalarFormatter())
        ax.minorticks_off()
        columns = 2 if title == "Losses" else 3
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=columns, columnspacing=0.8)
    return figure


def _losses(seeds: Sequence[Curves]) -> list[str]:
    return [name for name in seeds[0] if name.endswith("loss")]


def _lines(ax: Axes, seeds: Sequence[Curves], name: str, look: _Look, label: str = "") -> None:
    (colour, style), values = look, np.array([curves[name] for curves in seeds], float)
    measured = ~np.isnan(values).any(0)
    epochs, values = np.array(seeds[0]["epoch"])[measured], values[:, measured]
    if len(seeds) > 1:
        ax.plot(epochs, values.T, color=colour, alpha=0.3, linewidth=0.7)
    marker = "o" if len(epochs) == 1 else ""
    ax.plot(epochs, values.mean(0), color=colour, label=label, linestyle=style, marker=marker)
    ax.set_xlabel("epoch")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
