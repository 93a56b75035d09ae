"""Confusion matrices as heat maps."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from bayescrowd.arrays import Floats
from bayescrowd.errors import InputError
from bayescrowd.report import canvas
from bayescrowd.report.mistakes import confused_pairs, crowd_counts, row_shares
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.text import counted, listed

MOST_CLASSES_IN_GRID, MOST_TICKS, MOST_NUMBERED = 12, 30, 6
WEAK_SHOWN, STRONG_SHOWN, MOST_CHOSEN, PAIRS_SHOWN = 5, 2, 23, 15


def confusion(fit: Fit, *, workers: Iterable[object] | None = None) -> Figure:
    """Plot how often each true class (a row) is given each label (a column).

    Args:
        fit: The fit of one question.
        workers: The id of a worker to show, or up to 23 ids. The default is the five least and the
            two most accurate of the busier workers.

    Returns:
        A figure of the whole crowd's matrix and each chosen worker's. With over 12 classes and no
        `workers`, it shows the crowd's matrix and the commonest mistakes.
    """
    need_fit(fit, "plots.confusion")
    classes = fit.labels.classes
    if workers is None and len(classes) > MOST_CLASSES_IN_GRID:
        return _overview(fit)
    table = fit.workers()
    ids = fit.labels.worker_ids
    chosen = _weakest_and_strongest(table) if workers is None else _named(ids, workers)
    everyone = f"All workers\n{counted(fit.labels.n_labels, 'label')}"
    panels = [(everyone, row_shares(crowd_counts(fit)))]
    for code, row in zip(chosen, table.iloc[chosen].itertuples(), strict=True):
        figures = f"{row.accuracy:.0%} right, {counted(row.n_labels, 'label')}"
        name = f"Worker {row.worker}" if len(row.worker) <= 12 else row.worker
        panels.append((f"{canvas.short(name)}\n{figures}", fit.reported.confusion_mean[code]))

    many = len(classes) > MOST_CLASSES_IN_GRID
    columns, side = min(len(panels), 2 if many else 4), 4.6 if many else 2.3
    rows = -(-len(panels) // columns)
    margin = 0.06 * min(14, max(map(len, classes)))
    size = side * columns + 1.2 + margin, (side + 0.3) * rows + 0.8 + margin
    figure = canvas.new_figure(*size, "What workers answer for each class")
    grid = figure.subplots(rows, columns, squeeze=False).ravel()
    for place, (title, matrix) in enumerate(panels):
        left, bottom = place % columns == 0, place + columns >= len(panels)
        image = _heat_map(grid[place], matrix, classes, title, left, bottom)
    for spare in grid[len(panels) :]:
        spare.set_axis_off()
    _colour_bar(figure, image, list(grid))
    return figure


def _weakest_and_strongest(table: pd.DataFrame) -> list[int]:
    """With few labels a worker's matrix is mostly the prior, so the busy ones come first."""
    shown = WEAK_SHOWN + STRONG_SHOWN
    enough = int((table["n_labels"] >= table["n_labels"].median() / 2).sum())
    busy = table.nlargest(max(shown, enough), "n_labels")
    order = list(busy.sort_values("accuracy", kind="stable").index)
    return order if len(order) <= shown else order[:WEAK_SHOWN] + order[-STRONG_SHOWN:]


def _named(ids: pd.Index, workers: Any) -> list[int]:
    several = isinstance(workers, Iterable) and not isinstance(workers, str)
    names = [str(name) for name in (workers if several else [workers])]
    if unknown := [name for name in names if name not in ids]:
        raise InputError(f"There is no worker {listed(unknown)}. The workers are {listed(ids)}.")
    if len(names) > MOST_CHOSEN:
        raise InputError(
            f"One figure holds {MOST_CHOSEN} workers, and {len(names):,} were named. Name fewer, "
            "or read them all from fit.confusion()."
        )
    return list(ids.get_indexer(names))


def _overview(fit: Fit) -> Figure:
    figure = canvas.new_figure(12, 5.8, "What workers answer for each class")
    whole, bars = figure.subplots(1, 2, width_ratios=[5, 3])
    title = f"All workers, {fit.labels.n_classes:,} classes"
    image = _heat_map(whole, row_shares(crowd_counts(fit)), fit.labels.classes, title, True, True)
    _colour_bar(figure, image, [whole])
    pairs = confused_pairs(fit, PAIRS_SHOWN)
    canvas.style(bars, "Commonest mistakes (true → given)", x="labels", grid="x")
    bars.barh(range(len(pairs)), pairs["labels"], color=canvas.ORANGE, height=0.6)
    names = zip(pairs["true"], pairs["given"], strict=True)
    canvas.name_ticks(bars.yaxis, (" → ".join(canvas.short(c, 16) for c in two) for two in names))
    bars.set_ylim(PAIRS_SHOWN - 0.5, -0.5)
    return figure


def _heat_map(
    axes: Axes, matrix: Floats, classes: pd.Index, title: str, left: bool, bottom: bool
) -> AxesImage:
    canvas.style(axes, title, x="given label" if bottom else "", y="true class" if left else "")
    # Mistakes spread over many classes are each small, and a straight scale would hide them.
    scale = PowerNorm(0.5 if len(classes) > MOST_NUMBERED else 1, 0, 1)
    image = axes.imshow(matrix, cmap="Blues", norm=scale, interpolation="nearest", aspect="auto")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelleft=left, labelbottom=bottom)
    ticks = range(0, len(classes), -(-len(classes) // MOST_TICKS))
    names = [canvas.short(classes[k], 14) for k in ticks]
    crowded = len(names) * (max(map(len, names)) + 1) > 30
    axes.set_xticks(ticks, names, fontfamily=canvas.fonts(), rotation=90 if crowded else 0)
    axes.set_yticks(ticks, names, fontfamily=canvas.fonts())
    if len(classes) <= MOST_NUMBERED:
        for (true, given), share in np.ndenumerate(matrix):
            text: dict[str, Any] = {"ha": "center", "va": "center", "size": canvas.SMALL}
            axes.text(given, true, f"{share:.0%}", c="white" if share > 0.6 else canvas.INK, **text)
    return image


def _colour_bar(figure: Figure, image: AxesImage, beside: list[Axes]) -> None:
    bar = figure.colorbar(image, ax=beside, shrink=0.6, aspect=30, pad=0.02)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0, labelsize=canvas.SMALL)
    canvas.as_percent(bar.ax.yaxis)
