"""How far one more label on an item is likely to repeat the earlier ones.

Workers share errors, so a label on a much-labelled item mostly repeats what is already there. With
correlation ρ the labels of an item are a Pólya urn: after n of them, the next is the worker's own
with probability (1 - ρ) / (1 + (n - 1)ρ), and otherwise a copy of an earlier one.
"""

import numpy as np
from numpy.typing import ArrayLike

from bayescrowd.arrays import Floats, pick
from bayescrowd.data.labels import Labels

MOST_RHO = 0.9
MOST_CELLS = 2**19  # labels × classes, from which the correlation is measured


def p_own(rho: float, n_labels: ArrayLike) -> Floats:
    """The probability that the next label is not a copy."""
    return (1 - rho) / (1 + (np.asarray(n_labels) - 1) * rho)


def error_correlation(labels: Labels, probabilities: Floats, confusion: Floats) -> float:
    """The correlation between two labels of one item, given its class. Large data is sampled."""
    n_classes = labels.n_classes
    rng = np.random.default_rng(0)
    chosen = rng.random(labels.n_items) * labels.n_labels * n_classes < MOST_CELLS
    rows = np.flatnonzero(chosen[labels.item])
    items, starts, where, sizes = np.unique(
        labels.item[rows], return_index=True, return_inverse=True, return_counts=True
    )
    worker, label = labels.worker[rows], labels.label[rows]
    shared = total = 0.0
    for _ in range(int(np.clip(MOST_CELLS // (len(rows) * n_classes + 1), 1, 8))):
        residual = -confusion[worker, pick(probabilities[items], rng)[where]]
        residual[np.arange(len(rows)), label] += 1
        squares = np.add.reduceat((residual**2).sum(1), starts)
        shared += (((np.add.reduceat(residual, starts) ** 2).sum(1) - squares) / sizes).sum()
        total += (squares * (sizes - 1) / sizes).sum()
    return float(np.clip(shared / total, 0, MOST_RHO)) if total > 0 else 0.0
