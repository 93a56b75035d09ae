"""Plots of the model checks and of calibration on gold."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescrowd.checks.agreement import Agreement
from bayescrowd.checks.calibration import Calibration
from bayescrowd.checks.check import Check
from bayescrowd.checks.loo import Loo
from bayescrowd.checks.prior import prior_agreement
from bayescrowd.models.base import Model
from bayescrowd.options import instance_of, probability
from bayescrowd.report import canvas

MOST_PAIRS_DRAWN, MOST_PAIRS_NAMED = 3000, 3


def check(check: Check) -> Figure:
    """Plot the checks of a fit.

    Args:
        check: The result of `check`.

    Returns:
        A figure of the observed and expected agreement within items and between pairs of workers,
        and of each item's Pareto k.
    """
    instance_of(check, Check, "plots.check", "bayescrowd.check(fit)")
    finding = "does not fit these labels" if check.misfit else "shows no misfit"
    figure = canvas.new_figure(12, 4.2, f"The {check.fit.model.name} model {finding}")
    items, pairs, pareto = figure.subplots(1, 3)
    for axes, name in ((items, "agreement"), (pairs, "pairs"), (pareto, "loo")):
        if name in check.skipped:
            axes.set_axis_off()
            reason = textwrap.fill(check.skipped[name], 36)
            axes.text(0.5, 0.5, reason, ha="center", va="center", color=canvas.GREY)
    if check.figures.agreement:
        _draw_bands(items, check.figures.agreement, check.prob, "the fit")
    if "pairs" not in check.skipped:
        _draw_pairs(pairs, check)
    if check.figures.loo:
        _draw_pareto(pareto, check.figures.loo)
    return figure


def prior_predictive(
    labels: Any, model: Model | str = "dawid-skene", *, prob: float = 0.9, seed: int = 0
) -> Figure:
    """Plot the agreement in the labels against that in crowds drawn from the model's prior.

    Args:
        labels: `Labels`, or anything that `read_labels` reads.
        model: A model or its name.
        prob: The probability that each interval covers.
        seed: The random seed.

    Returns:
        A figure of the mean agreement, and of the sizes of the items' majorities.
    """
    probability(prob, "prob")
    agreement = prior_agreement(labels, model, seed)
    figure = canvas.new_figure(9.5, 3.8, "What the prior expects")
    mean, bands = figure.subplots(1, 2)
    canvas.style(mean, "Mean agreement", x="pairs of labels on one item that agree", y="crowds")
    mean.hist(agreement.replicated[:, 0], 20, color=canvas.BLUE, alpha=0.6, label="the prior")
    mean.axvline(agreement.observed[0], color=canvas.INK, label="observed")
    canvas.as_percent(mean.xaxis)
    canvas.legend_inside(mean)
    _draw_bands(bands, agreement, prob, "the prior")
    return figure


def calibration(calibration: Calibration) -> Figure:
    """Plot confidence against accuracy on hidden gold items.

    Args:
        calibration: The result of `calibrate`.

    Returns:
        A figure with one panel for the model's own confidence, and one for it once recalibrated.
    """
    instance_of(calibration, Calibration, "plots.calibration", "bayescrowd.calibrate(fit)")
    figure = canvas.new_figure(9.5, 4.6, "Does confidence match accuracy?")
    table = calibration.table()
    lowest = min(table["confidence"].min(), table["accuracy_low"].min())
    panels = ("model", "The model", canvas.ORANGE), ("recalibrated", "Recalibrated", canvas.BLUE)
    for axes, (source, title, colour) in zip(figure.subplots(1, 2), panels, strict=True):
        rows = table[table["source"] == source]
        interval = f"{100 * calibration.prob:g}% interval"
        canvas.style(axes, title, x="confidence", y=f"accuracy, {interval}")
        x, y = rows["confidence"], rows["accuracy"]
        axes.vlines(x, rows["accuracy_low"], rows["accuracy_high"], color=colour, alpha=0.5)
        axes.scatter(x, y, 15 + 200 * rows["n_items"] / rows["n_items"].sum(), color=colour)
        for point, n in zip(zip(x, y, strict=True), rows["n_items"], strict=True):
            _name_point(axes, f"{n:,}", point, canvas.GREY)
        canvas.equal_scales(axes, lowest)
    caption = " ".join([*calibration.sentences(), "Numbers count gold items."])
    figure.supxlabel(textwrap.fill(caption, 125), x=0.01, ha="left", fontsize=canvas.NORMAL)
    return figure


def _draw_bands(axes: Axes, agreement: Agreement, prob: float, source: str) -> None:
    bands = agreement.bands(prob)
    canvas.style(axes, "Agreement within items", x="labels in the item's majority", y="items")
    x = np.arange(len(bands))
    axes.bar(x, bands["observed"], color="#c3cad4", label="observed")
    axes.vlines(x, bands["low"], bands["high"], color=canvas.BLUE, linewidth=2.5)
    label = f"{source}, {100 * prob:g}% interval"
    axes.plot(x, bands["expected"], "_", color=canvas.BLUE, markersize=12, label=label)
    canvas.name_ticks(axes.xaxis, bands["majority"], rotation=30 if len(bands) > 6 else 0)
    axes.margins(y=0.25)
    canvas.as_percent(axes.yaxis)
    canvas.legend_inside(axes)


def _draw_pairs(axes: Axes, check: Check) -> None:
    table = check.pairs()
    canvas.style(axes, "Agreement between two workers", x="expected", y="observed")
    flagged = table["excessive"] | table["copying"]
    usual = table[~flagged].iloc[:: max(1, len(table) // MOST_PAIRS_DRAWN)]
    for rows, colour, alpha in ((usual, canvas.BLUE, 0.35), (table[flagged], canvas.ORANGE, 1)):
        sizes = 4 + 40 * np.sqrt(rows["n_common"] / table["n_common"].max())
        axes.scatter(rows["expected"], rows["agreement"], sizes, color=colour, alpha=alpha, lw=0)
    for pair in table[flagged].head(MOST_PAIRS_NAMED).itertuples():
        name = f"{canvas.short(pair.worker_a, 12)} & {canvas.short(pair.worker_b, 12)}"
        _name_point(axes, name, (pair.expected, pair.agreement), canvas.ORANGE)
    canvas.equal_scales(axes, table[["expected", "agreement"]].min(axis=None))


def _draw_pareto(axes: Axes, loo: Loo) -> None:
    canvas.style(axes, "Leave-one-out, by item", x="log density of its labels", y="Pareto k")
    table = loo.by_item
    colours = np.where(table["pareto_k"] > loo.good_k, canvas.ORANGE, canvas.BLUE)
    axes.scatter(table["elpd"], table["pareto_k"].clip(upper=2), 8, colours, alpha=0.5, lw=0)
    axes.axhline(loo.good_k, color=canvas.GREY, linewidth=0.8, label="unreliable above this")
    axes.set_ylim(top=max(axes.get_ylim()[1], loo.good_k + 0.2))  # Room for the legend.
    canvas.legend_inside(axes)


def _name_point(axes: Axes, name: str, point: tuple[float, float], colour: str) -> None:
    text: dict[str, Any] = {"fontsize": canvas.SMALL, "fontfamily": canvas.fonts(), "color": colour}
    axes.annotate(name, point, (-8, 0), textcoords="offset points", ha="right", va="center", **text)
