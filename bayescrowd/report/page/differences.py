"""Differences between groups, between workers and between kinds of worker."""

from collections.abc import Iterable

import pandas as pd

from bayescrowd.checks.check import Check
from bayescrowd.report import group_plot
from bayescrowd.report.page.formats import chance, picture, span
from bayescrowd.report.page.lists import MOST_ROWS, Listing, View
from bayescrowd.results.fit import Fit
from bayescrowd.results.groups import clearest_contrasts, group_basis
from bayescrowd.results.raters import MOST_PAIRED
from bayescrowd.text import quoted

MOST_CONTRASTS = 50


def groups(fit: Fit, prob: float) -> View:
    table = clearest_contrasts(fit, prob, MOST_CONTRASTS)
    what = map("Share of {}".format, map(quoted, table["class"]))
    return {
        "basis": group_basis(fit),
        "picture": picture(group_plot.groups(fit, prob=prob)),
        "contrasts": _listing("contrasts", table, table["group"], table["other"], what),
    }


def workers(check: Check) -> View | None:
    """None if there is nothing to show beyond the verdicts."""
    fit, prob = check.fit, check.prob
    labels, view = fit.labels, dict.fromkeys(("rates", "pairs", "kinds", "against_kinds"))
    is_nominal = not fit.model.is_ordinal  # On a scale, biases say more than exact agreement does.
    if is_nominal and labels.n_classes == 2:
        view["rates"] = _rates(fit, prob)
    if is_nominal and fit.has_intervals and 1 < labels.n_workers <= MOST_PAIRED:
        table = check.differences()
        pair, what = (table["worker_a"], table["worker_b"]), table["measure"].str.capitalize()
        view["pairs"] = _listing("differences", table, *pair, what)
    if labels.kinds:
        table = fit.kind_contrasts(prob).head(MOST_ROWS)
        what = pd.Series("Accuracy", table.index)
        view["kinds"] = fit.kinds(prob).to_dict("records")
        view["against_kinds"] = _listing(
            "kind_contrasts", table, table["worker"], table["other_kind"], what
        )
    return view if any(view.values()) else None


def _rates(fit: Fit, prob: float) -> Listing:
    table = fit.workers(prob).head(MOST_ROWS)
    shown = {"worker": table["worker"]}
    for name in ("sensitivity", "specificity"):
        shown[f"{name}_text"] = map(chance, table[name])
        shown[f"{name}_interval"] = map(span, table[f"{name}_low"], table[f"{name}_high"])
    return Listing.of("workers", table, shown, fit.labels.n_workers)


def _listing(
    file: str, table: pd.DataFrame, first: pd.Series, second: pd.Series, what: Iterable[str]
) -> Listing:
    """Each table ends with a difference, its interval and the chance that it is above 0."""
    difference, low, high, higher = (column for _, column in table.iloc[:, -4:].items())
    intervals = map("{:+.1f} to {:+.1f}".format, 100 * low, 100 * high)
    shown = {
        "first": first,
        "second": second,
        "what": what,
        "points": map("{:+.1f}".format, 100 * difference),
        "interval": pd.Series(intervals, table.index, object).where(low.notna(), ""),
        "higher": higher.map(chance, na_action="ignore").fillna(""),
    }
    return Listing.of(file, table, shown)
