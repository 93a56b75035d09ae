"""The ranking of systems or of groups, with which the page opens."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from bayescrowd import report
from bayescrowd.report.page.formats import between, chance, of_workers, picture, span
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.report.page.workers import kinds_of
from bayescrowd.results.fit import Fit
from bayescrowd.results.groups import group_basis, shown_classes


def view(fit: Fit, prob: float) -> View | None:
    if fit.labels.pairs:
        figure, workers = report.system_plot.systems(fit, prob=prob), fit.workers(prob)
        rows = Listing.of("systems", fit.systems(prob), _shown_systems)
        biases = Listing.of("workers", workers, partial(_shown_biases, kinds=kinds_of(fit)))
        own = {"ranked_by": None, "biases": biases}
    elif fit.labels.groups:
        figure = report.group_plot.groups(fit, prob=prob)
        table, name = fit.groups(prob), shown_classes(fit)[-1]
        rows = Listing.of(
            "groups", table[table["class"] == name].sort_values("rank"), _shown_groups
        )
        own = {"ranked_by": name, "biases": None}
    else:
        return None
    return {"rows": rows, "picture": picture(figure), "basis": group_basis(fit), **own}


def _shown_systems(table: pd.DataFrame) -> Shown:
    return {"name": table["system"], **_signed(table, "strength", "low", "high"), **_ranks(table)}


def _shown_groups(table: pd.DataFrame) -> Shown:
    intervals = map(span, table["low"], table["high"])
    figures = {"value_text": map(chance, table["estimate"]), "value_interval": intervals}
    return {"name": table["group"], **figures, **_ranks(table)}


def _shown_biases(table: pd.DataFrame, kinds: Mapping[str, str]) -> Shown:
    names = ("position_bias" + end for end in ("", "_low", "_high"))
    return {**of_workers(table, kinds), **_signed(table, *names)}


def _signed(table: pd.DataFrame, value: str, low: str, high: str) -> Shown:
    intervals = between(table[low], table[high], "{:+.2f}")
    return {"value_text": map("{:+.2f}".format, table[value]), "value_interval": intervals}


def _ranks(table: pd.DataFrame) -> Shown:
    return {
        "rank_text": table["rank"].astype(str),
        "rank_interval": [
            f"({low:.0f} to {high:.0f})" if low < high else ""
            for low, high in zip(table["rank_low"], table["rank_high"], strict=True)
        ],
        "best": table["p_best"].map(chance, na_action="ignore").fillna(""),
    }
