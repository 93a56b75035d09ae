"""Do errors cross the kinds? Then the kinds are not what ties workers together.

Hard items fool a whole crowd, however it is sorted. Treating such kinds as independent witnesses
would bring back the overconfidence that the gap removes.
"""

import numpy as np
from scipy.special import ndtri

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import Labels

LIKELIEST_CLASSES = 3
FALSE_ALARMS = 0.025  # of each of the two tests
MOST_ERROR = 2.0  # of a kind's own correlation, as a multiple of that between kinds


def errors_cross(labels: Labels, q: Floats, confusion: Floats, kinds: Integers) -> bool:
    """Whether residuals clearly correlate between kinds, and in no kind clearly more.

    A kind that never has two labels on an item is left out: it could not show its own correlation.
    """
    size = int(kinds.max()) + 1
    keys = labels.item.astype(np.int64) * size + kinds[labels.worker]
    keys, part = np.unique(keys, return_inverse=True)  # A part is one kind's labels on one item.
    item, kind = np.divmod(keys, size)
    paired = np.bincount(kind, np.bincount(part) > 1, size) > 0
    scale = paired[kinds[labels.worker]] / np.sqrt(labels.per_item()[labels.item])

    def over_pairs(values: Floats) -> Floats:
        """Sums of products, as [within the part or with the item's other parts, part]."""
        sums, squares = (np.bincount(part, (scale * values) ** power) for power in (1, 2))
        return np.stack([sums**2 - squares, sums * (np.bincount(item, sums)[item] - sums)])

    pairs = over_pairs(np.ones(labels.n_labels))
    if not pairs[1].any():
        return False
    right = np.einsum("wkk->wk", confusion)
    products = np.zeros_like(pairs)
    for true in np.argsort(-q, axis=1)[:, :LIKELIEST_CLASSES].T:
        residual = (labels.label == true[labels.item]) - right[labels.worker, true[labels.item]]
        products += q[item, true[item]] * over_pairs(residual)

    def mean(row: int, weights: Floats) -> tuple[float, Floats]:
        """The mean product, and each item's part in its error."""
        total = pairs[row] @ weights
        value = products[row] @ weights / total
        return value, np.bincount(item, weights * (products[row] - value * pairs[row]) / total)

    between, noise = mean(1, np.ones(len(item)))
    if between < -ndtri(FALSE_ALARMS) * np.linalg.norm(noise):
        return False
    least_z = -ndtri(FALSE_ALARMS / paired.sum())
    within = (mean(0, 1.0 * (kind == each)) for each in np.flatnonzero(paired))
    gaps = [(value - between, np.linalg.norm(own - noise)) for value, own in within]
    # A kind with few pairs of labels could hide any excess, and is then taken at the user's word.
    return all(gap < least_z * error and error < MOST_ERROR * between for gap, error in gaps)
