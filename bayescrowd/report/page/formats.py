"""Figures and pictures as the page shows them."""

import base64
import math
from collections.abc import Iterable

import pandas as pd
from matplotlib.figure import Figure

from bayescrowd.report import canvas
from bayescrowd.text import percent

LEAST_CHANCE = 1e-9


def exact_percent(setting: float) -> str:
    return f"{100 * setting:g}%"


def chance(probability: float) -> str:
    """For an estimate, which is 0 or 1 only because draws and floats are finite."""
    return percent(min(max(probability, LEAST_CHANCE), 1 - LEAST_CHANCE))


def span(low: float, high: float, digits: int = 0) -> str:
    """An interval of shares, such as 12–34%. Empty for a point fit, which has none."""
    if math.isnan(low):
        return ""
    step = 10.0 ** -(digits + 2)
    first, last = (f"{100 * end:.{digits}f}" for end in (min(low, 1 - step), max(high, step)))
    return span(low, high, 1) if first == last and not digits else f"{first}–{last}%"


def of_workers(table: pd.DataFrame, *names: str) -> dict[str, Iterable[str]]:
    """What any list of workers shows: who, on how many labels, and `names` with their intervals."""
    shown: dict[str, Iterable[str]] = {
        "worker": table["worker"],
        "labels_text": map(number, table["n_labels"]),
    }
    for name in names:
        shown[f"{name}_text"] = map(chance, table[name])
        shown[f"{name}_interval"] = map(span, table[f"{name}_low"], table[f"{name}_high"])
    return shown


def number(value: float) -> str:
    return f"{value:,.0f}"


def picture(figure: Figure) -> str:
    return f"data:image/png;base64,{base64.b64encode(canvas.as_png(figure)).decode()}"
