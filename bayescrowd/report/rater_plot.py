"""Each worker's bias and noise on a rating scale."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescrowd.errors import InputError
from bayescrowd.report import canvas
from bayescrowd.results.fit import Fit, need_fit

MOST_NAMED, NAMED_OF_MANY = 30, 5
NAME_ROOM = 0.2, 0.04  # as shares of the width and the height
AXES = {
    "bias": "bias: strict to the left, lenient to the right",
    "noise": "noise, in points of the scale",
    "within_one": "ratings within one level of the truth",
}


def raters(fit: Fit, *, prob: float = 0.9) -> Figure:
    """Plot each worker's bias, noise and share of ratings within one level of the truth.

    Args:
        fit: A fit of the ordinal model.
        prob: The probability that each interval covers.

    Returns:
        A figure with a row for each worker. With over 30 workers it plots bias against noise
        instead, and names those who most surely stand out.
    """
    need_fit(fit, "plots.raters")
    if not fit.scores:
        raise InputError("Only the ordinal model has biases and noises. Fit with --model ordinal.")
    table = fit.workers(prob).sort_values("bias", kind="stable")
    title = canvas.titled("Workers' bias and noise", prob, fit.has_draws)
    if len(table) > MOST_NAMED:
        figure = canvas.new_figure(9, 5.6, title)
        _draw_scatter(figure.subplots(), table)
        return figure
    figure = canvas.new_figure(11, 1.4 + 0.24 * len(table), title)
    panels = figure.subplots(1, len(AXES), sharey=True)
    for axes, (name, text) in zip(panels, AXES.items(), strict=True):
        canvas.style(axes, x=text, grid="x")
        canvas.draw_rows(axes, table[["worker", "n_labels", name, f"{name}_low", f"{name}_high"]])
    bias, noise, within_one = panels
    bias.axvline(0, color=canvas.GREY, linewidth=0.8)
    bias.set_ylabel("worker (labels given)")
    noise.set_xlim(left=0)
    canvas.as_percent(within_one.xaxis)
    return figure


def _draw_scatter(axes: Axes, table: pd.DataFrame) -> None:
    canvas.style(axes, "A larger dot has more labels", x=AXES["bias"], y=AXES["noise"], grid="both")
    axes.axvline(0, color=canvas.GREY, linewidth=0.8)
    faint: dict[str, Any] = {
        "color": canvas.BLUE,
        "alpha": min(0.3, 15 / len(table)),
        "linewidth": 1,
    }
    axes.hlines(table["noise"], table["bias_low"], table["bias_high"], **faint)
    axes.vlines(table["bias"], table["noise_low"], table["noise_high"], **faint)
    sizes = 6 + 70 * np.sqrt(table["n_labels"] / table["n_labels"].max())
    axes.scatter(table["bias"], table["noise"], sizes, canvas.BLUE, alpha=0.75, linewidths=0)
    axes.set_ylim(0, 1.25 * table["noise"].max())
    surely = [
        sign * table[f"{name}_{side}"].fillna(table[name])
        for name, side, sign in (("bias", "high", -1), ("bias", "low", 1), ("noise", "low", 1))
    ]
    named = table.loc[pd.concat([each.nlargest(NAMED_OF_MANY) for each in surely]).index.unique()]
    axes.autoscale_view(scaley=False)
    taken: list[Any] = []
    for row in named.itertuples():
        where = axes.transLimits.transform((row.bias, row.noise))
        if any((abs(where - other) < NAME_ROOM).all() for other in taken):
            continue
        taken.append(where)
        text: dict[str, Any] = {
            "fontsize": canvas.SMALL,
            "color": canvas.INK,
            "fontfamily": canvas.fonts(),
        }
        place = row.bias, row.noise
        axes.annotate(canvas.short(row.worker), place, (4, 4), textcoords="offset points", **text)
