"""Each group's class shares, and the differences between groups."""

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats
from bayescrowd.data.classes import positive_class
from bayescrowd.data.labels import Labels, Partition
from bayescrowd.errors import InputError
from bayescrowd.models.estimate import GROUP_SHARES, Estimate
from bayescrowd.results.record import Record
from bayescrowd.results.tables import interval, mean

MOST_CONTRASTED = 100  # groups. The pairs grow as the square.
MOST_SHOWN = 4  # classes, in a plot or a summary


def shares(labels: Labels, estimate: Estimate, prob: float) -> pd.DataFrame:
    ids, draws = _groups(labels).ids, estimate.draws[GROUP_SHARES]
    group, k = np.indices(draws.shape[2:]).reshape(2, -1)
    low, high = interval(draws, prob)
    names = {"group": ids.take(group), "class": labels.classes.take(k)}
    figures = {"estimate": mean(draws), "low": low, "high": high}
    return pd.DataFrame(names | {name: values.ravel() for name, values in figures.items()})


def contrasts(labels: Labels, estimate: Estimate, prob: float) -> pd.DataFrame:
    groups = _groups(labels)
    largest = np.sort(np.argsort(-groups.sizes(), kind="stable")[:MOST_CONTRASTED])
    ids, draws, pieces = groups.ids[largest], estimate.draws[GROUP_SHARES][:, :, largest], []
    for first in range(len(ids) - 1):
        gap = draws[:, :, first, None] - draws[:, :, first + 1 :]
        other, k = np.indices(gap.shape[2:]).reshape(2, -1)
        names = {
            "group": ids.take(np.full(len(k), first)),
            "other": ids.take(first + 1 + other),
            "class": labels.classes.take(k),
        }
        pieces.append(pd.DataFrame(names | _summary(gap, prob)))
    return pd.concat(pieces, ignore_index=True)


def shown_classes(fit: Record) -> pd.Index:
    """Those that differ most between groups. With two classes, the other says the same."""
    classes = fit.labels.classes
    if len(classes) == 2:
        return classes[[positive_class(classes)]]
    spread = mean(fit.reported.draws[GROUP_SHARES]).std(0)
    return classes[np.sort(np.argsort(-spread, kind="stable")[:MOST_SHOWN])]


def clearest_contrasts(fit: Record, prob: float, most: int) -> pd.DataFrame:
    table = contrasts(fit.labels, fit.reported, prob)
    table = table[table["class"].isin(shown_classes(fit))]
    clearness = table["difference"].abs() / (table["high"] - table["low"]).fillna(1)
    return table.loc[clearness.nlargest(most).index]


def group_basis(fit: Record) -> str:
    """What the groups' figures rest on."""
    if fit.is_measured:
        return "They are corrected by gold, and hold even if workers favour some groups."
    if fit.gap and fit.gap.exact < 0.5:
        return "They allow that workers may favour some groups. Only random gold can narrow that."
    return (
        "They assume that workers err alike in every group. If workers may favour some groups, "
        "add a random sample of gold, with --random-gold."
    )


def _summary(gap: Floats, prob: float) -> dict[str, Floats]:
    low, high = interval(gap, prob)
    greater = np.where(np.isnan(low), np.nan, (gap > 0).mean((0, 1)))
    figures = {"difference": mean(gap), "low": low, "high": high, "p_greater": greater}
    return {name: values.ravel() for name, values in figures.items()}


def _groups(labels: Labels) -> Partition:
    if labels.groups is None:
        raise InputError("This fit has no groups. Fit again with --groups, or groups= in Python.")
    return labels.groups
