"""Each rater's bias and noise, and how far a score may be off."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.formats import band, between, of_workers, rater_patterns
from bayescrowd.report.page.lists import Listing, Shown, View
from bayescrowd.report.page.workers import habits, kinds_of


def view(contents: Contents) -> View | None:
    fit = contents.fit
    if not fit.scores:
        return None
    table = contents.decisions.workers().filter(regex="^(worker|kind|leaning|n_labels|bias|noise)")
    table = table.sort_values("bias", kind="stable")
    show = partial(_shown, kinds=kinds_of(fit))
    return {
        "margin": fit.scores.margin(contents.prob),
        "ends": [f"{level:g}" for level in fit.scores.scale.levels[[0, -1]]],
        "is_tied": fit.labels.has_gold or fit.history is not None,
        "listing": Listing.of("raters", table, show, contents.n_questions),
    }


def _shown(table: pd.DataFrame, kinds: Mapping[str, str]) -> Shown:
    shown = of_workers(table, kinds) | {"habit": map(", ".join, habits(table))}
    for name, pattern in zip(("bias", "noise"), rater_patterns(table), strict=True):
        reach = 1.3 * table[name].abs().max() + 1e-9
        shown |= {
            f"{name}_text": map(pattern.format, table[name]),
            f"{name}_interval": between(table[f"{name}_low"], table[f"{name}_high"], pattern),
            f"{name}_style": band(table, name, 0, (-reach if name == "bias" else 0, reach)),
        }
    return shown
