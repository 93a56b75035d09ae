"""Each worker's accuracy, with its interval."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayescrowd.errors import InputError
from bayescrowd.report import canvas
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.text import listed

MOST_NAMED, NAMED_OF_MANY = 40, 20


def workers(
    fit: Fit, *, prob: float = 0.9, truth: pd.Series | Mapping[str, float] | None = None
) -> Figure:
    """Plot each worker's accuracy and its interval, the least accurate first.

    Args:
        fit: The fit of one question.
        prob: The probability that each interval covers.
        truth: Known accuracies to mark, by worker, such as `Simulation.accuracy`.

    Returns:
        A figure of all the workers. With over 40, it names only the 20 who are most surely weak.
    """
    need_fit(fit, "plots.workers")
    table = fit.workers(prob).sort_values("accuracy", kind="stable")
    table["truth"] = np.nan if truth is None else _known(table["worker"], truth)
    interval = f"{100 * prob:g}% interval" if fit.has_intervals else None
    title = canvas.titled("Worker accuracy", prob, fit.has_intervals)
    if len(table) <= MOST_NAMED:
        figure = canvas.new_figure(7.5, 1.7 + 0.22 * len(table), title)
        named = figure.subplots()
        _draw_named(named, table, interval)
    else:
        figure = canvas.new_figure(11, 5.6, title)
        everyone, named = figure.subplots(1, 2)
        _draw_ranked(everyone, table)
        weak = table.nsmallest(NAMED_OF_MANY, "accuracy_high" if interval else "accuracy")
        heading = "most surely weak" if interval else "least accurate"
        _draw_named(named, weak.sort_values("accuracy"), interval, f"The {len(weak)} {heading}")
    canvas.legend_below(figure, named)
    return figure


def _draw_named(axes: Axes, table: pd.DataFrame, interval: str | None, title: str = "") -> None:
    rows = np.arange(len(table))
    canvas.style(axes, title, x="accuracy", y="worker (labels given)", grid="x")
    centre = "posterior mean" if interval else "MAP"
    columns = ["worker", "n_labels", "accuracy", "accuracy_low", "accuracy_high"]
    canvas.draw_rows(axes, table[columns], centre, interval)
    if table["truth"].notna().any():
        axes.plot(table["truth"], rows, "|", color=canvas.ORANGE, ms=10, mew=2, label="truth")
    axes.set_xlim(max(axes.get_xlim()[0] - 0.02, -0.01), 1.01)
    canvas.as_percent(axes.xaxis)


def _draw_ranked(axes: Axes, table: pd.DataFrame) -> None:
    ranks = np.arange(1, len(table) + 1)
    title = f"All {len(table):,} workers"
    canvas.style(axes, title, x="rank, from the least accurate", y="accuracy", grid="y")
    width = float(np.clip(220 / len(table), 0.3, 4))
    bounds = table["accuracy_low"], table["accuracy_high"]
    axes.vlines(ranks, *bounds, color=canvas.BLUE, alpha=0.35, linewidth=width)
    axes.plot(ranks, table["truth"], ".", color=canvas.ORANGE, markersize=width + 1.5)
    axes.plot(ranks, table["accuracy"], ".", color=canvas.BLUE, markersize=width + 2.5)
    axes.set_ylim(max(axes.get_ylim()[0], -0.01), 1.01)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    canvas.as_percent(axes.yaxis)


def _known(ids: pd.Series, truth: object) -> pd.Series:
    wanted = "truth must map workers to their known accuracy, from 0 to 1"
    if not isinstance(truth, pd.Series | Mapping):
        raise InputError(f"{wanted}, but is a {type(truth).__name__}. Give a Series or a dict.")
    known = ids.map({str(worker): value for worker, value in truth.items()})
    if known.isna().all():
        raise InputError(f"{wanted}, but names none of the workers, such as {listed(ids, 3)}.")
    numbers = pd.to_numeric(known, errors="coerce")
    if len(bad := known[known.notna() & ~numbers.between(0, 1)]):
        raise InputError(f"{wanted}, but holds {listed(bad, 3)}.")
    return numbers
