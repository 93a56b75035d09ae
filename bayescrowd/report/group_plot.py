"""Each group's class shares, with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayescrowd.report import canvas
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.groups import shown_classes

MOST_GROUPS = 40


def groups(fit: Fit, *, prob: float = 0.9) -> Figure:
    """Plot the class shares in each of the 40 largest groups.

    Args:
        fit: A fit that has groups.
        prob: The probability that each interval covers.

    Returns:
        A figure of the positive class, or of the four classes that differ most between groups. The
        vertical line is the share among all the items.
    """
    need_fit(fit, "plots.groups")
    table, labels = fit.groups(prob), fit.labels
    assert labels.groups is not None
    sizes = pd.Series(labels.groups.sizes(), labels.groups.ids)
    sizes = sizes[sizes.index.isin(sizes.nlargest(MOST_GROUPS).index)]
    table, classes = table[table["group"].isin(sizes.index)], shown_classes(fit)
    which = "group" if len(sizes) == len(labels.groups.ids) else "of the largest groups"
    intervals = f", with {100 * prob:g}% intervals" if fit.has_intervals else " (point fit)"
    title = f"Class shares in each {which}{intervals}"
    figure = canvas.new_figure(max(7.5, 2 + 2.3 * len(classes)), 1.9 + 0.24 * len(sizes), title)
    panels = figure.subplots(1, len(classes), sharey=True, squeeze=False)[0]
    overall, rows = fit.classes().set_index("class")["estimate"], np.arange(len(sizes))
    for axes, name in zip(panels, classes, strict=True):
        own, side = table[table["class"] == name], "group (items)" if axes is panels[0] else ""
        canvas.style(axes, f"class {canvas.short(name)}", x="share of items", y=side, grid="x")
        axes.axvline(overall[name], color=canvas.GREY, linewidth=0.8, label="all items")
        axes.hlines(rows, own["low"], own["high"], color=canvas.BLUE, alpha=0.35, linewidth=5)
        axes.plot(own["estimate"], rows, "o", color=canvas.BLUE, markersize=5, label="group")
        axes.locator_params("x", nbins=4)
        canvas.as_percent(axes.xaxis)
    canvas.name_ticks(panels[0].yaxis, (f"{canvas.short(g)} ({n:,})" for g, n in sizes.items()))
    panels[0].set_ylim(len(sizes) - 0.4, -0.6)
    canvas.legend_below(figure, panels[0])
    return figure
