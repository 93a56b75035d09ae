"""The look that all plots share. Style is set on each artist, never in matplotlib's settings."""

import io
from collections.abc import Iterable
from functools import cache
from typing import Any

import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import FuncFormatter

from bayescrowd.text import for_plot, for_terminal

# Told apart under the common kinds of colour blindness.
BLUE, ORANGE = "#1f6fb2", "#d9660b"
INK, GREY, FAINT = "#1c2430", "#687280", "#e4e8ed"
CHAIN_COLOURS = (BLUE, ORANGE, "#1b8a6b", "#9b59a6", "#c9a400", "#56b4e9", "#8c564b", GREY)
SMALL, NORMAL, LARGE = 8.5, 10, 13
DPI = 110
# matplotlib's own font has no Chinese, Japanese, Korean, Indic or Thai letters.
WIDE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Droid Sans Fallback",
    "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI",
    "Noto Sans Devanagari", "Noto Sans Thai",
)  # fmt: skip


class Plot(Figure):
    """A Figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return as_png(self)


def as_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def new_figure(width: float, height: float, title: str) -> Figure:
    figure = Plot(figsize=(width, height), dpi=DPI, facecolor="white")
    figure.set_layout_engine("constrained", w_pad=0.08, h_pad=0.08)
    FigureCanvasAgg(figure)
    figure.suptitle(title, x=0.01, ha="left", fontsize=LARGE, fontweight="bold", color=INK)
    return figure


def titled(subject: str, prob: float, has_intervals: bool) -> str:
    return subject + (f", with {100 * prob:g}% intervals" if has_intervals else " (point fit)")


def style(axes: Axes, title: str = "", *, x: str = "", y: str = "", grid: Any = None) -> None:
    axes.set_facecolor("white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#aab2bd")
    axes.tick_params(color="#aab2bd", labelcolor=INK, labelsize=SMALL)
    axes.set_title(title, loc="left", fontsize=NORMAL, color=INK, fontfamily=fonts())
    axes.set_xlabel(x, fontsize=NORMAL - 1, color=GREY)
    axes.set_ylabel(y, fontsize=NORMAL - 1, color=GREY)
    axes.grid(False)
    if grid:
        axes.grid(axis=grid, color=FAINT, linewidth=0.8)
        axes.set_axisbelow(True)


def legend_below(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    figure.legend(
        handles, names, loc="outside lower center", ncols=4, frameon=False, fontsize=SMALL + 0.5
    )


def legend_inside(axes: Axes) -> None:
    axes.legend(loc="upper left", fontsize=SMALL, edgecolor="none", framealpha=0.85)


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 4) + 0:g}%"))


def equal_scales(axes: Axes, lowest: float) -> None:
    """Percentages from just under `lowest` on both axes, with the diagonal drawn."""
    limits = min(lowest, 0.9) - 0.03, 1.03
    axes.axline((1, 1), slope=1, color=GREY, linewidth=0.8, zorder=0)
    axes.set(xlim=limits, ylim=limits)
    as_percent(axes.xaxis)
    as_percent(axes.yaxis)


def name_ticks(axis: Any, names: Iterable[str], **text: Any) -> None:
    """One tick for each name, which has been through `short`."""
    names = list(names)
    axis.set_ticks(range(len(names)), names, fontfamily=fonts(), **text)
    axis.set_tick_params(length=0)


def draw_rows(axes: Axes, table: pd.DataFrame, dot: str = "", band: str | None = None) -> None:
    """Columns: a name, a count, an estimate and its interval. `dot` and `band` go in a legend."""
    rows, (names, counts, mean, low, high) = range(len(table)), (table[name] for name in table)
    axes.hlines(rows, low, high, color=BLUE, alpha=0.35, linewidth=5, label=band or "")
    axes.plot(mean, rows, "o", color=BLUE, markersize=5, label=dot)
    name_ticks(axes.yaxis, map("{} ({:,})".format, map(short, names), counts))
    axes.set_ylim(len(table) - 0.4, -0.6)


def short(name: str, width: int = 22) -> str:
    """A user's id as a label. It is cut in the middle, since ids often differ only at one end."""
    drawable = _drawable()
    name = "".join(
        letter if ord(letter) in drawable else ascii(letter)[1:-1] for letter in for_terminal(name)
    )
    if len(name) > width:
        name = f"{name[: width // 2]}…{name[-((width - 1) // 2) :]}"
    return for_plot(name)


@cache
def fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in WIDE_FONTS if name in installed)]


@cache
def _drawable() -> frozenset[int]:
    files = (font_manager.findfont(FontProperties(family=[name])) for name in fonts())
    return frozenset(code for file in files for code in font_manager.get_font(file).get_charmap())
