"""The plan's table and chart."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.decisions.planning import BANDS, Plan
from bayescrowd.report.page.lists import View


def view(plan: Plan, price: float | None) -> View:
    table = plan.table()
    answer, advice = plan.outlook()
    return {
        "answer": answer,
        "advice": advice,
        "target": plan.target,
        "price": price,
        "rows": plan.abridged().to_dict("records"),
        "chart": _chart(table, plan.target),
    }


def _chart(table: pd.DataFrame, target: float | None) -> View:
    """Positions as percentages of the chart, so that it stretches while its text does not."""
    depth = table["labels_per_item"].to_numpy()
    lowest = min(table["low"].min(), table["by_queue_low"].min(), target or 1)
    floor = min(np.floor(lowest * 20) / 20, 0.9)

    def across(value: Any) -> Any:
        return np.round(100 * (value - 1) / max(depth[-1] - 1, 1), 2)

    def down(value: Any) -> Any:
        return np.round(100 * (1 - value) / (1 - floor), 2)

    def points(column: str, part: slice = slice(None)) -> str:
        pairs = zip(across(depth)[part], down(table[column].to_numpy())[part], strict=True)
        return " ".join(f"{x},{y}" for x, y in pairs)

    measured = {
        way: max(int((~table[column]).cumprod().sum()), 1)
        for way, column in (("even", "extrapolated"), ("queue", "by_queue_extrapolated"))
    }
    levels = np.round(
        np.arange(1, 0, -(0.02 if floor > 0.85 else 0.05 if floor > 0.65 else 0.1)), 6
    )
    step = next(each for each in (1, 2, 5, 10) if depth[-1] <= 10 * each)
    counts = np.unique([1, *range(step, depth[-1] + 1, step)])
    return {
        "ways": {
            way: {
                "band": f"{points(high)} {points(low, slice(None, None, -1))}",
                "measured": points(middle, slice(measured[way])),
                "extrapolated": points(middle, slice(measured[way] - 1, None)),
            }
            for way, (low, middle, high) in BANDS.items()
        },
        "extrapolated_from": across(measured["even"]) if measured["even"] < len(depth) else None,
        "target": None if target is None else down(target),
        "y_ticks": [(level, down(level)) for level in levels if floor - 1e-9 <= level <= 1],
        "x_ticks": [(count, across(count)) for count in counts if 1 <= count <= depth[-1]],
    }
