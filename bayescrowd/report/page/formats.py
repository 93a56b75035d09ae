"""Figures and pictures as the page shows them."""

import base64
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayescrowd import report
from bayescrowd.arrays import Integers
from bayescrowd.results.fit import Fit
from bayescrowd.text import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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


def scores(fit: Fit, prob: float, items: Integers) -> tuple[Iterable[str], Iterable[str]]:
    """These items' scores, and their intervals."""
    assert fit.scores
    score, low, high = (column[items] for column in fit.scores.columns(prob).values())
    pattern = _three_digits(np.ptp(fit.scores.scale.levels))
    return map(pattern.format, score), between(low, high, pattern)


def rater_patterns(workers: pd.DataFrame) -> tuple[str, str]:
    """For a bias, and for a noise."""
    largest = workers.filter(regex="^(bias|noise)").abs().max(axis=None)
    return _three_digits(largest, "+"), _three_digits(largest)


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


def picture(figure: "Figure") -> str:
    return f"data:image/png;base64,{base64.b64encode(report.canvas.as_png(figure)).decode()}"


def _three_digits(largest: float, sign: str = "") -> str:
    return f"{{:{sign}.{max(0, 2 - math.floor(math.log10(largest)))}f}}"
