"""Learning curves. Several seeds show as thin lines behind their mean."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from addalib.plots.style import AMBER, GREEN, GREY, PINK, SOURCE, TARGET, Figure, panels, styled

Curves = Mapping[str, Sequence[float | None]]
_LOSS_LOOKS = (GREEN, "--"), (PINK, "-"), (AMBER, "-."), (GREY, ":")
_GAUGES = {
    "discriminator_accuracy": "Discriminator accuracy",
    "prior_accuracy": "Codes told from the prior",
    "confident_share": "Share of the target given a label",
}


@styled
def pretraining_curves(seeds: Sequence[Curves]) -> Figure:
    figure, (loss, accuracy) = panels(1, 2, (8, 2.7))
    _lines(loss, seeds, "classifier_loss", GREY)
    _lines(accuracy, seeds, "source_accuracy", SOURCE, start=1)
    loss.set(title="Training loss", ylim=(0, None))
    accuracy.set(title="Accuracy on source test images")
    return figure


@styled
def adaptation_curves(seeds: Sequence[Curves]) -> Figure:
    figure, axes = panels(1, 4, (11.5, 3.4))
    accuracy, losses, gauge, signals = axes
    _lines(accuracy, seeds, "source_accuracy", SOURCE, "source", "--")
    _lines(accuracy, seeds, "target_accuracy", TARGET, "target")
    names = [name for name in seeds[0] if name.endswith("_loss")]
    for name, (colour, style) in zip(names, cycle(_LOSS_LOOKS)):
        _lines(losses, seeds, name, colour, name.removesuffix("_loss").replace("_", "-"), style)
    for name in [name for name in _GAUGES if name in seeds[0]][:1]:
        _lines(gauge, seeds, name, GREEN, "in training")
        gauge.set(title=_GAUGES[name], ylim=(0, 1.02))
        if name.endswith("accuracy"):
            gauge.axhline(0.5, color=GREY, linestyle=":", label="a guess")
    _lines(signals, seeds, "spread", SOURCE, "spread")
    _lines(signals, seeds, "drift", AMBER, "drift", "--")
    _lines(signals, seeds, "entropy", "black", "entropy", ":")
    accuracy.set(title="Test accuracy", ylim=(0, 1.02))
    losses.set(title="Losses", ylim=(0, None))
    signals.set(title="Signals that need no labels", ylim=(0, 1.02))
    last = seeds[0]["epoch"][-1] or 1
    for ax in axes:
        if not ax.lines:
            ax.set_visible(False)
            continue
        # Stretched at the start, where most of the change happens.
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set(xlim=(0, last), xlabel="epoch (logarithmic)")
        ax.set_xticks([0, *(tick for tick in (1, 3, 10, 30, 100, 300) if 2 * tick <= last), last])
        ax.xaxis.set_major_formatter(ScalarFormatter())
        ax.minorticks_off()
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2 if ax is losses else 3, columnspacing=0.8)
    return figure


def _lines(
    ax: Axes,
    seeds: Sequence[Curves],
    name: str,
    colour: str,
    label: str = "",
    style: str = "-",
    start: int = 0,
) -> None:
    values = np.array([curves[name][start:] for curves in seeds], float)
    measured = ~np.isnan(values).any(0)
    epochs, values = np.array(seeds[0]["epoch"][start:])[measured], values[:, measured]
    if len(seeds) > 1:
        ax.plot(epochs, values.T, color=colour, alpha=0.3, linewidth=0.7)
    marker = "o" if len(epochs) == 1 else ""
    ax.plot(epochs, values.mean(0), color=colour, label=label, linestyle=style, marker=marker)
    ax.set_xlabel("epoch")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
