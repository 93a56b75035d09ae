"""Figures and pictures as the page shows them."""

import base64
import math
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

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


def between(low: Iterable[float], high: Iterable[float], pattern: str) -> list[str]:
    """Intervals whose ends have this pattern. Empty where there is none."""
    ends = zip(low, high, strict=True)
    return ["" if math.isnan(a) else f"{pattern} to {pattern}".format(a, b) for a, b in ends]


def scores(items: pd.DataFrame) -> tuple[Iterable[str], Iterable[str]]:
    """Each item's score, and its interval."""
    return items["score"].map("{:.2f}".format), between(
        items["score_low"], items["score_high"], "{:.1f}"
    )


def band(
    table: pd.DataFrame, name: str, line: Any, ends: tuple[float, float] = (0, 1)
) -> Iterable[str]:
    """The styles that draw a column and its interval between these ends, with an upright line."""
    columns = (table[name + side].fillna(table[name]) for side in ("_low", "", "_high"))
    places = [np.interp(each.to_numpy(float), ends, (0, 1)) for each in columns]
    places.append(
        np.broadcast_to(-1 if line is None else np.interp(line, ends, (0, 1)), len(table))
    )
    styles = map("--low:{:.1%};--mean:{:.1%};--high:{:.1%};--bar:{:.1%}".format, *places)
    return ["visibility:hidden" if "nan" in style else style for style in styles]


def of_workers(
    table: pd.DataFrame, kinds: Mapping[str, str], *names: str
) -> dict[str, Iterable[str]]:
    """What any list of workers shows: who, on how many labels, and `names` with their intervals."""
    shown: dict[str, Iterable[str]] = {
        "worker": table["worker"],
        "worker_kind": [kinds.get(worker, "") for worker in table["worker"]],
        "labels_text": map(number, table["n_labels"]),
    }
    for name in names:
        shown[f"{name}_text"] = ["" if math.isnan(each) else chance(each) for each in table[name]]
        shown[f"{name}_interval"] = map(span, table[f"{name}_low"], table[f"{name}_high"])
    return shown


def number(value: float) -> str:
    return f"{value:,.0f}"


def picture(plot: str, *subjects: Any, **options: Any) -> str:
    """`plot` is a module and its function. matplotlib is slow to load, and few pages need it."""
    from bayescrowd.report import canvas

    module, function = plot.split(".")
    figure = getattr(import_module(f"bayescrowd.report.{module}"), function)(*subjects, **options)
    return f"data:image/png;base64,{base64.b64encode(canvas.as_png(figure)).decode()}"
