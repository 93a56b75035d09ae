"""Each group's class shares, with their intervals."""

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
    table = table.assign(n_items=table["group"].map(sizes)).dropna(subset="n_items")
    table, classes = table.astype({"n_items": int}), shown_classes(fit)
    which = "group" if len(sizes) == len(labels.groups.ids) else "of the largest groups"
    title = canvas.titled(f"Class shares in each {which}", prob, fit.has_intervals)
    figure = canvas.new_figure(max(7.5, 2 + 2.3 * len(classes)), 1.9 + 0.24 * len(sizes), title)
    panels = figure.subplots(1, len(classes), sharey=True, squeeze=False)[0]
    overall = fit.classes().set_index("class")["estimate"]
    for axes, name in zip(panels, classes, strict=True):
        own, side = table[table["class"] == name], "group (items)" if axes is panels[0] else ""
        canvas.style(axes, f"class {canvas.short(name)}", x="share of items", y=side, grid="x")
        axes.axvline(overall[name], color=canvas.GREY, linewidth=0.8, label="all items")
        canvas.draw_rows(axes, own[["group", "n_items", "estimate", "low", "high"]], "group")
        axes.locator_params("x", nbins=4)
        canvas.as_percent(axes.xaxis)
    canvas.legend_below(figure, panels[0])
    return figure
