"""The leaderboard of a fit of pairs."""

from matplotlib.figure import Figure

from bayescrowd.report import canvas
from bayescrowd.results.fit import Fit, need_fit

MOST_SYSTEMS = 40


def systems(fit: Fit, *, prob: float = 0.9) -> Figure:
    """Plot the strengths of the 40 best systems.

    Args:
        fit: A fit that has pairs.
        prob: The probability that each interval covers.

    Returns:
        A figure with the best system at the top. The vertical line is the average system.
    """
    need_fit(fit, "plots.systems")
    table = fit.systems(prob).head(MOST_SYSTEMS)
    title = canvas.titled("The systems' strengths", prob, has_intervals=True)
    figure = canvas.new_figure(7.5, 1.3 + 0.24 * len(table), title)
    axes = figure.subplots()
    canvas.style(axes, x="strength, in log odds", y="system (comparisons)", grid="x")
    axes.axvline(0, color=canvas.GREY, linewidth=0.8)
    canvas.draw_rows(axes, table[["system", "n_items", "strength", "low", "high"]])
    return figure
