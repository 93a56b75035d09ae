"""Several fits of the same labels, side by side."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import expected_errors
from bayescrowd.checks.check import Check
from bayescrowd.checks.loo import loo, why_no_loo
from bayescrowd.checks.shared_errors import shared_errors_test
from bayescrowd.errors import InputError
from bayescrowd.results.fit import Fit, need_fit, same_labels
from bayescrowd.text import quoted

COLUMNS = (
    "name", "model", "method", "elpd", "se", "elpd_diff", "diff_se", "p_loo", "n_high_k",
    "shared_errors_z", "expected_errors", "converged",
)  # fmt: skip


def compare_models(fits: Iterable[Fit | Check] | Mapping[str, Fit | Check]) -> pd.DataFrame:
    """Rank fits of the same labels by how well they predict a left-out item (PSIS-LOO).

    Auto is scored by its first layer. Point fits have no score, and follow the others. Fits that
    have not converged come last.

    Args:
        fits: Two fits or more, as a list or as a mapping from names of your choice. A `Check` may
            stand for its fit, which saves computing the score again.

    Returns:
        The table of `models.csv`, the best fit first: `name`, `model`, `method`, the score `elpd`
        with its `se`, `elpd_diff` from the best converged fit with its `diff_se`, `p_loo`,
        `n_high_k`, `shared_errors_z`, `expected_errors` and `converged`.
    """
    named = _named(fits)
    plain = {name: each.fit if isinstance(each, Check) else each for name, each in named.items()}
    need_same_labels(plain)
    rows: dict[str, dict[str, Any]] = {}
    scores = {}
    for name, fit in plain.items():
        shared = shared_errors_test(fit)
        rows[name] = {
            "name": name,
            "model": fit.model.name,
            "method": fit.method.name,
            "shared_errors_z": shared.z if shared else fit.estimate.figures.get("shared_errors_z"),
            "expected_errors": expected_errors(fit.reported.item_probabilities),
            "converged": fit.converged,
        }
        if not why_no_loo(fit):
            given = named[name]
            scores[name] = (isinstance(given, Check) and given.figures.loo) or loo(fit)
            rows[name] |= scores[name].summary()
    by_item = {name: score.by_item["elpd"].to_numpy() for name, score in scores.items()}
    for name, score in scores.items():
        best = max(by_item, key=lambda each: (plain[each].converged, by_item[each].sum()))
        difference = by_item[name] - by_item[best]
        rows[name]["elpd_diff"], rows[name]["diff_se"] = score.total(difference)
    table = pd.DataFrame(rows.values(), columns=COLUMNS).astype(
        {"n_high_k": "Int64", "shared_errors_z": float}
    )
    return table.sort_values(
        ["converged", "elpd"], ascending=False, kind="stable", ignore_index=True
    )


def need_same_labels(fits: Mapping[str, Fit]) -> None:
    for fit in fits.values():
        need_fit(fit, "compare_models")
    (first_name, first), *others = fits.items()
    for name, fit in others:
        is_same = same_labels(fit, first)
        if not (is_same and np.array_equal(fit.labels.gold, first.labels.gold)):
            raise InputError(
                f"{quoted(name)} and {quoted(first_name)} were fitted to different "
                f"{'gold' if is_same else 'labels'}, so they cannot be compared. "
                "Fit both to the same input, or check each by itself."
            )


def _named(fits: Any) -> dict[str, Any]:
    if isinstance(fits, Mapping):
        named = {str(name): fit for name, fit in fits.items()}
    else:
        named, seen = {}, Counter[str]()
        for each in fits if isinstance(fits, Iterable) else [fits]:
            fit = each.fit if isinstance(each, Check) else each
            need_fit(fit, "compare_models")
            name = fit.model.name
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name} {seen[name]}"] = each
    if len(named) < 2:
        raise InputError("compare_models needs two fits or more, in a list or a dict.")
    return named
