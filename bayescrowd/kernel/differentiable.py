"""Each item's log evidence in a form that JAX can differentiate, for the NumPyro program.

The barriers keep the compiler from taking each logarithm again for every label.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.lax import optimization_barrier as barrier
from jax.typing import ArrayLike

from bayescrowd.arrays import Floats
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.kernel.tables import IMPOSSIBLE, LOG_ZERO, cell_rows
from bayescrowd.kernel.tiles import label_cells

MOST_COUNTS_PER_LABEL = 6  # Up to here a matrix product beats looking each label up.
MOST_LOOPED = 2**15  # counts. Up to here a CPU loop beats the call to a matrix library.


class LabelList(NamedTuple):
    item: ArrayLike  # [label], ascending
    cell: ArrayLike  # [label]
    gold: ArrayLike  # [item]
    log_prior: ArrayLike | None  # [item, class]


class CountMatrix(NamedTuple):
    """For studies in which most workers see most items. It has no forward-mode derivative."""

    by_cell: ArrayLike  # [cell, item]
    by_item: ArrayLike  # its transpose
    gold: ArrayLike  # [item]
    log_prior: ArrayLike | None  # [item, class]


Observed = LabelList | CountMatrix


def label_list(labels: Labels, log_prior: Floats | None = None) -> LabelList:
    item, cell = labels.item.astype(np.uint32), label_cells(labels).astype(np.uint32)
    return LabelList(item, cell, labels.gold, log_prior)


def observe(labels: Labels, log_prior: Floats | None = None) -> Observed:
    """The faster form for these labels. The choice follows from their sizes alone."""
    shape = labels.n_workers * labels.n_classes, labels.n_items
    if shape[0] * shape[1] > MOST_COUNTS_PER_LABEL * labels.n_labels:
        return label_list(labels, log_prior)
    counts = np.zeros(shape)
    np.add.at(counts, (label_cells(labels), labels.item), 1)
    return CountMatrix(counts, counts.T.copy(), labels.gold, log_prior)


def log_evidence(answer: Array, observed: Observed) -> Array:
    """The log probability of each item's labels and gold, plus its log prior, as [item, state]."""
    n_workers, n_classes, n_substates, _ = answer.shape
    gold = jnp.asarray(observed.gold)[:, None]
    rows = barrier(cell_rows(answer)[: n_workers * n_classes])
    if isinstance(observed, CountMatrix):
        evidence = barrier(_sum_rows(rows, observed.by_cell, observed.by_item)).T
    else:
        per_label = rows.at[observed.cell].get(mode="promise_in_bounds")
        evidence = jax.ops.segment_sum(
            per_label, observed.item, len(gold), indices_are_sorted=True, mode="promise_in_bounds"
        )
    if observed.log_prior is not None:
        evidence += jnp.repeat(jnp.maximum(observed.log_prior, LOG_ZERO), n_substates, axis=1)
    allowed = (gold == NO_GOLD) | (gold == jnp.repeat(jnp.arange(n_classes), n_substates))
    return barrier(jnp.where(allowed, barrier(evidence), IMPOSSIBLE))


@jax.custom_vjp
def _sum_rows(rows: Array, by_cell: ArrayLike, by_item: ArrayLike) -> Array:
    """As [state, item]. The gradient is the same product over the transposed counts."""
    return _product(rows, jnp.asarray(by_cell))


_sum_rows.defvjp(
    lambda rows, by_cell, by_item: (_product(rows, by_cell), by_item),
    lambda by_item, gradient: (_product(gradient.T, by_item).T, None, None),
)


def _product(left: Array, right: Array) -> Array:
    """`left.T @ right`."""
    if right.size > MOST_LOOPED or jax.default_backend() != "cpu":
        return left.T @ right

    def add_outer(total: Array, pair: tuple[Array, Array]) -> tuple[Array, None]:
        return total + jnp.outer(*pair), None

    return lax.scan(add_outer, jnp.zeros((left.shape[1], right.shape[1])), (left, right))[0]
