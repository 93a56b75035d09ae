"""EM against MCMC: where the MAP is enough, where it hides doubt, and where it is wrong."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bayescrowd.checks.comparison import Comparison
from bayescrowd.options import instance_of
from bayescrowd.report import canvas

MOST_ITEMS_DRAWN = 5000


def comparison(comparison: Comparison) -> Figure:
    """Plot EM's estimate (the MAP) against the posterior.

    Args:
        comparison: The result of `compare`.

    Returns:
        A figure of the workers and the items, in which orange marks where the MAP is wrong.
    """
    instance_of(comparison, Comparison, "plots.comparison", "bayescrowd.compare(em_fit, mcmc_fit)")
    figure = canvas.new_figure(12, 4.9, "When is the MAP enough?")
    against, funnel, items = figure.subplots(1, 3)
    _draw_workers(against, funnel, comparison.workers(), comparison.prob)
    _draw_items(items, comparison)
    for axes in (against, items):
        canvas.legend_inside(axes)
    verdict = "\n".join(textwrap.fill(line, 150) for line in comparison.summary()["verdict"])
    figure.supxlabel(verdict, x=0.01, ha="left", fontsize=canvas.NORMAL, color=canvas.INK)
    return figure


def _draw_workers(against: Axes, funnel: Axes, table: pd.DataFrame, prob: float) -> None:
    posterior = f"MCMC mean and {100 * prob:g}% interval"
    canvas.style(against, "Each worker's accuracy", x="MAP by EM", y=posterior)
    gap = f"{posterior}, less the MAP"
    canvas.style(funnel, "Doubt shrinks as labels grow", x="labels given", y=gap)
    size = float(np.clip(40 / np.sqrt(len(table)), 1.5, 5))
    kinds = (
        ("uncertain", canvas.GREY, "uncertain"),
        ("map_enough", canvas.BLUE, "MAP is enough"),
        ("map_outside", canvas.ORANGE, "MAP is wrong"),
    )
    for column, colour, name in kinds:
        rows = table[table[column]]
        point, label = rows["map_accuracy"], f"{name} ({len(rows):,})"
        for axes, x, shift in ((against, point, 0), (funnel, rows["n_labels"].clip(1), point)):
            low, high = rows["accuracy_low"] - shift, rows["accuracy_high"] - shift
            axes.vlines(x, low, high, color=colour, alpha=0.08 * size, linewidth=size / 3)
            axes.plot(x, rows["accuracy"] - shift, "o", color=colour, ms=size, label=label)
    canvas.equal_scales(against, min(table["accuracy_low"].min(), table["map_accuracy"].min()))
    funnel.axhline(0, color=canvas.GREY, linewidth=0.8)
    funnel.set_xscale("log")
    fewest, most = max(table["n_labels"].min(), 1), table["n_labels"].max()
    funnel.set_xlim(fewest / 1.7, most * 1.7)
    funnel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 200 * fewest else (1,)))
    funnel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    funnel.xaxis.set_minor_formatter(NullFormatter())
    canvas.as_percent(funnel.yaxis)


def _draw_items(axes: Axes, comparison: Comparison) -> None:
    em, mcmc = (comparison.probabilities()[name] for name in ("em", "mcmc"))
    chosen = em.argmax(1)
    same = chosen == mcmc.argmax(1)
    canvas.style(axes, "Each item's probability of EM's label", x="by EM", y="by MCMC")
    lowest = 1.0
    kinds = (same, canvas.BLUE, "same label"), (~same, canvas.ORANGE, "another label")
    for mask, colour, name in kinds:
        rows = np.flatnonzero(mask)
        label = f"{name} ({len(rows):,})"
        rows = rows[:: max(1, -(-len(rows) // MOST_ITEMS_DRAWN))]
        x, y = em[rows, chosen[rows]], mcmc[rows, chosen[rows]]
        axes.plot(x, y, "o", color=colour, markersize=3, alpha=0.6, mew=0, label=label)
        lowest = min(x.min(initial=lowest), y.min(initial=lowest))
    canvas.equal_scales(axes, lowest)
