"""How a fit got there: EM's iterations, and the samplers' chains."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from bayescrowd.errors import InputError
from bayescrowd.inference.mixing import Mixing, measure_mixing
from bayescrowd.report import canvas
from bayescrowd.results.fit import Fit, need_fit
from bayescrowd.results.tree import draws_dataset, entry_names

SHARES_SHOWN, SHOWN, LONGEST_ENTRY = 2, 6, 50
MOST_POINTS, RANK_BINS = 1000, 20


def em_trace(fit: Fit) -> Figure:
    """Plot how EM converged.

    Args:
        fit: A fit made by EM.

    Returns:
        A figure of the log posterior at each iteration of the best start, and of where every start
        ended.
    """
    need_fit(fit, "plots.em_trace")
    objective, optimisation = fit.estimate.trace, fit.estimate.optimisation
    if objective is None or optimisation is None:
        raise InputError(
            "plots.em_trace shows EM's iterations, and this fit has none. Fit one model with "
            "method='em', or use plots.trace for a sampler's draws."
        )
    state = "converged" if fit.converged else "stopped before converging"
    figure = canvas.new_figure(10, 3.6, f"EM {state} at iteration {len(objective):,}")
    best, starts = figure.subplots(1, 2, width_ratios=[3, 2])
    canvas.style(best, "The best start", x="iteration", y="log posterior", grid="y")
    marker = "o" if len(objective) <= 60 else ""
    best.plot(np.arange(1, len(objective) + 1), objective, marker=marker, ms=3, c=canvas.BLUE)
    best.ticklabel_format(axis="y", useOffset=False)

    gaps = np.asarray(optimisation.restart_log_posteriors) - objective[-1]
    canvas.style(starts, "Where each start ended", x="start", y="against the best", grid="y")
    starts.plot(np.arange(1, len(gaps) + 1), gaps, "o", markersize=4, color=canvas.BLUE)
    depth = max(1.0, -gaps.min())
    starts.set_ylim(-1.1 * depth, max(gaps.max(), 0) + 0.1 * depth)
    for axes in (best, starts):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def trace(fit: Fit) -> Figure:
    """Plot each chain's draws. Healthy chains overlap.

    Args:
        fit: A fit made by Gibbs or NUTS.

    Returns:
        A figure of the class shares and accuracies that have the worst R-hat. If the fit has not
        converged and another parameter mixed worse, the last panel shows its worst entry.
    """
    _need_draws(fit, "plots.trace")
    figure, panels = _panels(fit, "Traces: healthy chains overlap", "draw")
    for axes, draws in panels:
        kept = np.arange(0, draws.shape[1], -(-draws.shape[1] // MOST_POINTS))
        for chain, values in enumerate(draws):
            axes.plot(kept, values[kept], linewidth=0.6, alpha=0.7, **_chain_style(chain))
        axes.margins(x=0)
    canvas.legend_below(figure, panels[0][0])
    for line in figure.legends[0].get_lines():
        line.set_linewidth(3)
    return figure


def ranks(fit: Fit) -> Figure:
    """Plot where each chain's draws rank among all the draws. Healthy chains are flat.

    Args:
        fit: A fit made by Gibbs or NUTS.

    Returns:
        A figure with a histogram for each chain, for the same quantities as `plots.trace`.
    """
    _need_draws(fit, "plots.ranks")
    title = "Ranks: healthy chains are flat"
    figure, panels = _panels(fit, title, "rank among all chains' draws")
    for axes, draws in panels:
        order = pd.Series(draws.ravel()).rank().to_numpy()
        shares = (order.reshape(draws.shape) - 0.5) / draws.size
        edges = np.linspace(0, 1, min(RANK_BINS, draws.shape[1]) + 1)
        counts = np.array([np.histogram(chain, edges)[0] for chain in shares])
        scale = 0.9 / counts.max()
        for chain, heights in enumerate(counts * scale):
            axes.stairs(chain + heights, edges, baseline=chain, fill=True, **_chain_style(chain))
            axes.axhline(chain + counts.mean() * scale, color=canvas.INK, lw=0.7, linestyle="--")
        axes.set(xlim=(0, 1), ylim=(0, len(draws)), yticks=[])
        canvas.as_percent(axes.xaxis)
    canvas.legend_below(figure, panels[0][0])
    return figure


def _need_draws(fit: Fit, caller: str) -> None:
    need_fit(fit, caller)
    if not fit.has_draws:
        raise InputError(
            f"{caller} shows MCMC draws, and this is a point fit. Fit with method='gibbs' or "
            "'nuts', or use plots.em_trace."
        )


def _chain_style(chain: int) -> dict[str, Any]:
    colours = canvas.CHAIN_COLOURS
    label = f"chain {chain}" if chain < len(colours) else None
    return {"color": colours[chain % len(colours)], "label": label}


def _panels(fit: Fit, title: str, x: str) -> tuple[Figure, list[tuple[Axes, NDArray[Any]]]]:
    shown = _worst_mixed(fit)
    rows = -(-len(shown) // 2)
    figure = canvas.new_figure(10, 1.1 + 2.0 * rows, title)
    grid = figure.subplots(rows, 2, squeeze=False).ravel()
    for place, (name, _) in enumerate(shown):
        canvas.style(grid[place], name, x=x if place + 2 >= len(shown) else "")
    for spare in grid[len(shown) :]:
        spare.set_axis_off()
    return figure, [(axes, draws) for axes, (_, draws) in zip(grid, shown, strict=False)]


def _worst_mixed(fit: Fit) -> list[tuple[str, NDArray[Any]]]:
    labels = fit.labels
    shown: list[tuple[str, NDArray[Any]]] = []
    arrays = fit.estimate.chain_draws()
    n_shares = min(SHARES_SHOWN, labels.n_classes - 1)  # The last share follows from the others.
    for name, what, ids in (
        ("class_prior", "share of class", labels.classes),
        ("accuracy", "accuracy of worker", labels.worker_ids),
    ):
        draws = arrays[name]
        mixing = measure_mixing(draws)
        order = np.argsort(-np.nan_to_num(mixing.rhat), kind="stable")
        moving = order[np.ptp(draws, axis=(0, 1))[order] > 0]
        chosen = moving[:n_shares] if name == "class_prior" else order[: SHOWN - len(shown)]
        for k in chosen:
            caption = _caption(mixing, k)
            shown.append((f"{what} {canvas.short(ids[k])}\n{caption}", draws[..., k]))
    worst = fit.estimate.figures.get("max_rhat_in", "accuracy")
    if fit.converged or worst in ("class_prior", "accuracy"):
        return shown
    return [*shown[: SHOWN - 1], _worst_entry(fit, worst, fit.model.comparable(arrays)[worst])]


def _worst_entry(fit: Fit, name: str, draws: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    flat = draws.reshape(*draws.shape[:2], -1)
    mixing = measure_mixing(flat)
    k = int(np.nan_to_num(mixing.rhat).argmax())
    entry = next(islice(entry_names(draws_dataset(fit, {name: draws})[name]), k, None))
    return f"{canvas.short(entry, LONGEST_ENTRY)}\n{_caption(mixing, k)}", flat[..., k]


def _caption(mixing: Mixing, k: int) -> str:
    return f"R-hat {mixing.rhat[k]:.3f}, ESS {mixing.ess_bulk[k]:,.0f}"
