"""Confusion matrices, and accuracy by shift and recipe."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from addalib.plots.style import CLASS_COLOURS, GREY, SOURCE, TARGET, Figure, panels, short, styled

if TYPE_CHECKING:
    from pandas import DataFrame

_PAPER: dict[str, Any] = {"color": "black", "marker": "|", "ms": 12, "mew": 2, "linestyle": ""}


@styled
def confusion_matrices(
    counts: Mapping[str, np.ndarray], classes: Sequence[str], rows: str = "true class"
) -> Figure:
    """One panel for each title, normalised by row."""
    figure, axes = panels(1, len(counts), (3.6 * len(counts), 3.8))
    for ax, (title, matrix) in zip(axes, counts.items(), strict=True):
        percent = 100 * matrix / matrix.sum(1, keepdims=True).clip(1)
        ax.imshow(percent, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        for row, column in np.argwhere(percent > 0.5) if len(classes) <= 15 else ():
            value = percent[row, column]
            colour = "white" if value > 55 else "black"
            text = f"{value:.0f}"
            ax.text(
                column, row, text, ha="center", va="center", size=7.5, c=colour, in_layout=False
            )
        ticks, names = _named_ticks(classes, 20)
        ax.set_xticks(ticks, names, rotation=90 if max(map(len, names)) > 2 else 0)
        ax.set_yticks(ticks, names)
        ax.set(title=title, xlabel="answer (% of the row)", ylabel=rows)
        ax.tick_params(length=0)
        ax.spines[:].set(visible=True, color="#cccccc")
    return figure


@styled
def class_shares(counts: Mapping[str, np.ndarray], classes: Sequence[str]) -> Figure:
    figure, (ax,) = panels(1, 1, (9, 3.2))
    colours = SOURCE, GREY, TARGET
    for place, ((label, values), colour) in enumerate(
        zip(counts.items(), colours, strict=True), -1
    ):
        places = np.arange(len(classes)) + 0.27 * place
        ax.bar(places, 100 * values / values.sum(), 0.27, color=colour, label=label)
    ax.set_xticks(*_named_ticks(classes, 50), rotation=90 if len(classes) > 10 else 0)
    ax.set_ylabel("% of the images")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _named_ticks(classes: Sequence[str], most: int) -> tuple[range, list[str]]:
    ticks = range(0, len(classes), -(-len(classes) // most))
    return ticks, [short(classes[tick]) for tick in ticks]


@styled
def accuracy_overview(scores: "DataFrame") -> Figure:
    """Columns: `label` (a row of the plot), `column` (a panel), `accuracy` and `paper`."""
    import seaborn  # here, as it is slow to import and only the report needs it

    labels, columns = scores["label"].unique(), scores["column"].unique()
    figure, axes = panels(1, len(columns), (10, 1.3 + 0.32 * len(labels)), sharey=True)
    for ax, column, colour in zip(axes, columns, (GREY, TARGET, SOURCE), strict=True):
        rows = scores[scores["column"] == column]
        place = {"x": "accuracy", "y": "label", "order": labels, "ax": ax}
        seaborn.barplot(rows, **place, color=colour, alpha=0.3, errorbar=None, width=0.65)
        seaborn.stripplot(rows, **place, color=colour, size=4.5, jitter=False)
        published = rows.groupby("label")["paper"].first()[labels].to_numpy(float)
        ax.plot(published, range(len(labels)), zorder=5, **_PAPER)
        ax.set(title=column, xlim=(0, 1.03), ylabel="", ylim=(len(labels) - 0.5, -0.5))
        ax.grid(axis="x", color="#e5e5e5")
        ax.set_axisbelow(True)
    handles = [
        Patch(color=GREY, alpha=0.3, label="our mean"),
        Line2D([], [], color=GREY, marker="o", ms=4.5, ls="", label="one seed"),
    ]
    if scores["paper"].notna().any():
        handles.append(Line2D([], [], label="the paper", **_PAPER))
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


@styled
def accuracy_against_time(means: "DataFrame") -> Figure:
    """A row for each recipe, with the columns `minutes` and `accuracy`."""
    figure, (ax,) = panels(1, 1, (7.5, 3.8))
    ordered = means.sort_values("accuracy", ascending=False)
    looks = zip(cycle(CLASS_COLOURS), cycle("os^Dv<>"))
    for (recipe, row), (colour, marker) in zip(ordered.iterrows(), looks, strict=False):
        label = f"{recipe}: {row.accuracy:.3f}"
        # Hollow, so that recipes which tie stay visible.
        ax.plot(row.minutes, row.accuracy, marker, c=colour, mfc="none", ms=8, mew=1.4, label=label)
    ax.set(xlabel="minutes of training for one shift", ylabel="target accuracy", ylim=(0, 1.03))
    ax.set_xlim(0, 1.1 * means["minutes"].max() or 1)
    ax.grid(color="#e5e5e5")
    figure.legend(loc="outside right upper")
    return figure
