"""The two figures of docs/calibration.md."""

import numpy as np
from matplotlib.figure import Figure

from .calibration_rules import ALPHA

COLOURS = ("#0072B2", "#56B4E9", "#009E73", "#CC79A7", "#E69F00", "#D55E00", "#555555")
MARKERS = "osD^vP*"


def plot_false_promotions(table, path):
    figure = Figure(figsize=(10, 8), layout="constrained")
    axes = figure.subplots()
    for column, colour, marker in zip(next(iter(table.values())), COLOURS, MARKERS, strict=True):
        rates = [100 * row[column] for row in table.values()]
        axes.scatter(rates, list(table), s=28, color=colour, marker=marker, label=column, zorder=2)
    axes.axvline(100 * ALPHA, color="black", linewidth=1)
    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.abs(x)), np.square))
    axes.set(xlim=(0, 100), xticks=[0, 1, 2, 5, 10, 20, 40, 60, 80, 100], ylim=(len(table), -1))
    axes.set_xlabel("Promotions when no challenger is better (%, square-root scale)")
    axes.grid(color="0.92")
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def plot_power(panels, on_top, path):
    """The first `on_top` panels share the upper row and its legend."""
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    titles = list(panels)
    for part, row in zip(figure.subfigures(2), (titles[:on_top], titles[on_top:]), strict=True):
        for axes, title in zip(part.subplots(1, len(row), sharey=True), row, strict=True):
            gains, curves = panels[title]
            for (name, rates), colour, marker in zip(
                curves.items(), COLOURS, MARKERS, strict=False
            ):
                percent = 100 * np.array(rates)
                axes.plot(100 * gains, percent, color=colour, marker=marker, ms=4, label=name)
            axes.axhline(100 * ALPHA, color="black", linewidth=0.7)
            axes.set(title=title, xlabel="True cut in MSE (%)", ylim=(0, 101))
            axes.grid(color="0.92")
        part.axes[0].set_ylabel("Promoted (%)")
        handles, labels = axes.get_legend_handles_labels()
        part.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    figure.savefig(path, dpi=100)
