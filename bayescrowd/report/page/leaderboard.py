"""The ranking of systems or of groups, with which the page opens."""

import pandas as pd

from bayescrowd.report import group_plot, system_plot
from bayescrowd.report.page.formats import chance, number, picture, span
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.results.fit import Fit
from bayescrowd.results.groups import group_basis, shown_classes


def view(fit: Fit, prob: float) -> View | None:
    if fit.labels.pairs:
        figure, workers = system_plot.systems(fit, prob=prob), fit.workers(prob)
        rows = Listing.of("systems", fit.systems(prob), _shown_systems)
        own = {"ranked_by": None, "biases": Listing.of("workers", workers, _shown_biases)}
    elif fit.labels.groups:
        figure, table, name = (
            group_plot.groups(fit, prob=prob),
            fit.groups(prob),
            shown_classes(fit)[-1],
        )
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


def _shown_biases(table: pd.DataFrame) -> Shown:
    names = ("position_bias" + end for end in ("", "_low", "_high"))
    return {
        "worker": table["worker"],
        "labels_text": map(number, table["n_labels"]),
        **_signed(table, *names),
    }


def _signed(table: pd.DataFrame, value: str, low: str, high: str) -> Shown:
    intervals = _between(table[low], table[high], "{:+.2f} to {:+.2f}")
    return {"value_text": map("{:+.2f}".format, table[value]), "value_interval": intervals}


def _ranks(table: pd.DataFrame) -> Shown:
    return {
        "rank_text": table["rank"].astype(str),
        "rank_interval": _between(table["rank_low"], table["rank_high"], "({:.0f} to {:.0f})").mask(
            table["rank_low"] == table["rank_high"], ""
        ),
        "best": table["p_best"].map(chance, na_action="ignore").fillna(""),
    }


def _between(low: pd.Series, high: pd.Series, pattern: str) -> pd.Series:
    return pd.Series(map(pattern.format, low, high), low.index, object).where(low.notna(), "")
