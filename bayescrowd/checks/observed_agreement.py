"""How much the labels agree, without a model."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import Labels
from bayescrowd.data.scales import levels


@dataclass(frozen=True)
class ObservedAgreement:
    """A figure is None where it is undefined, and `why_undefined` then gives the reason."""

    raw: float | None
    alpha: float | None
    why_undefined: str | None = None


def agreement(labels: Labels) -> ObservedAgreement:
    """Raw agreement and Krippendorff's alpha for nominal classes.

    Raw agreement is the share of agreeing pairs among all pairs of labels on one item. Alpha is
    1 − observed / expected disagreement, where an item with m labels weighs each of its pairs by
    1 / (m − 1). Both count a worker's repeat ratings like any other labels.
    """
    per_item = labels.per_item().astype(np.float64)
    pairable = per_item >= 2
    if not pairable.any():
        return ObservedAgreement(None, None, "no item has two labels")
    # Only the (item, class) cells that occur, since items × classes can be far larger.
    cells, counts = np.unique(
        labels.item.astype(np.int64) * labels.n_classes + labels.label, return_counts=True
    )
    item, label = np.divmod(cells, labels.n_classes)
    agreeing = np.bincount(item, weights=counts * (counts - 1.0), minlength=labels.n_items)
    raw = float(agreeing.sum() / (per_item * (per_item - 1)).sum())
    per_class = np.bincount(label, weights=np.where(pairable[item], counts, 0))
    if np.count_nonzero(per_class) < 2:
        reason = "items with two or more labels all got one and the same class"
        return ObservedAgreement(raw, None, reason)
    total = per_class.sum()
    observed = 1 - (agreeing[pairable] / (per_item[pairable] - 1)).sum() / total
    expected = 1 - (per_class * (per_class - 1)).sum() / (total * (total - 1))
    return ObservedAgreement(raw, float(1 - observed / expected))


def scale_alphas(labels: Labels) -> tuple[float, float] | None:
    """Krippendorff's ordinal and interval alpha for the result of `as_scale`, if they are defined.

    Both weigh a disagreement by its squared length: in mid-ranks, and in the levels' own values.
    """
    per_item = labels.per_item()
    pairable = (per_item >= 2)[labels.item]
    item, label = labels.item[pairable], labels.label[pairable]
    counts = np.bincount(label, minlength=labels.n_classes)
    if np.count_nonzero(counts) < 2:
        return None

    def alpha(values: Floats) -> float:
        value, size = values[label] - values[label].mean(), per_item[item]
        within = value - np.bincount(item, value)[item] / size
        return float(1 - (within**2 * size / (size - 1)).mean() / value.var(ddof=1))

    return alpha(np.cumsum(counts) - counts / 2), alpha(np.array(levels(labels.classes)))
