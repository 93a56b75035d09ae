"""Differences between groups, between workers and between kinds of worker."""

from collections.abc import Iterable

import pandas as pd

from bayescrowd.checks.check import Check
from bayescrowd.report.page.formats import between, chance, of_workers
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.report.page.workers import kinds_of
from bayescrowd.results.fit import Fit
from bayescrowd.results.groups import clearest_contrasts
from bayescrowd.results.raters import MOST_PAIRED
from bayescrowd.text import quoted

MOST_CONTRASTS = 50


def groups(fit: Fit, prob: float) -> Listing | None:
    if not fit.labels.groups:
        return None
    return Listing.of("contrasts", clearest_contrasts(fit, prob, MOST_CONTRASTS), _shown_contrasts)


def workers(check: Check) -> View | None:
    """None if there is nothing to show beyond the verdicts."""
    fit, prob = check.fit, check.prob
    labels, view = fit.labels, dict.fromkeys(("rates", "pairs", "kinds", "against_kinds"))
    is_nominal = not fit.scores  # On a scale, biases say more than exact agreement does.
    if is_nominal and labels.n_classes == 2 and not labels.pairs:
        view["rates"] = Listing.of(
            "workers",
            fit.workers(prob),
            lambda rows: of_workers(rows, kinds_of(fit), "sensitivity", "specificity"),
        )
    if is_nominal and fit.has_intervals and 1 < labels.n_workers <= MOST_PAIRED:
        view["pairs"] = Listing.of("differences", check.differences(), _shown_pairs)
    if labels.kinds:
        view["kinds"] = fit.kinds(prob).to_dict("records")
        view["against_kinds"] = Listing.of("kind_contrasts", fit.kind_contrasts(prob), _shown_kinds)
    view["panel"] = check.panel and check.panel.sentences()
    return view if any(view.values()) else None


def _shown_contrasts(table: pd.DataFrame) -> Shown:
    what = [f"Share of {quoted(name)}" for name in table["class"]]
    return _shown_differences(table, "group", "other", what, "p_greater")


def _shown_pairs(table: pd.DataFrame) -> Shown:
    what = table["measure"].str.capitalize()
    return _shown_differences(table, "worker_a", "worker_b", what, "p_greater")


def _shown_kinds(table: pd.DataFrame) -> Shown:
    return _shown_differences(table, "worker", "other_kind", ["Accuracy"] * len(table), "p_as_good")


def _shown_differences(
    table: pd.DataFrame, first: str, second: str, what: Iterable[str], higher: str
) -> Shown:
    """`first`, `second` and `higher` name columns: the two sides, and the chance of a lead."""
    return {
        "first": table[first],
        "second": table[second],
        "what": what,
        "points": map("{:+.1f}".format, 100 * table["difference"]),
        "interval": between(100 * table["low"], 100 * table["high"], "{:+.1f}"),
        "higher": table[higher].map(chance, na_action="ignore").fillna(""),
    }
