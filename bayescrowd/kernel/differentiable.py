"""Each item's log evidence in a form that JAX can differentiate, for the NumPyro program.

The barriers keep the compiler from taking each logarithm again for every label.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier as barrier
from jax.typing import ArrayLike

from bayescrowd.arrays import Integers
from bayescrowd.data.labels import NO_GOLD, Labels, of_items
from bayescrowd.kernel.tables import IMPOSSIBLE, LOG_ZERO, cell_rows
from bayescrowd.kernel.tiles import distinct_items, label_cells

MOST_COUNTS_PER_LABEL = 6  # Up to here a matrix product beats looking each label up.
FEWEST_PATTERNS, LEAST_REPEATS = 32, 3


class LabelList(NamedTuple):
    item: ArrayLike  # [label], ascending
    worker: ArrayLike  # [label]
    given: ArrayLike  # [label]
    gold: ArrayLike  # [item]
    log_prior: ArrayLike | None  # [item, class]
    weight: ArrayLike | None = None  # [item]: how many alike it stands for
    group: ArrayLike | None = None  # [item]


class CountMatrix(NamedTuple):
    """For studies in which most workers see most items."""

    given: ArrayLike  # [item, cell]
    gold: ArrayLike  # [item]
    log_prior: ArrayLike | None  # [item, class]
    weight: ArrayLike | None = None
    group: ArrayLike | None = None


Observed = LabelList | CountMatrix


def label_list(labels: Labels) -> LabelList:
    item, worker, label = (c.astype(np.uint32) for c in (labels.item, labels.worker, labels.label))
    return LabelList(item, worker, label, labels.gold, labels.evidence, group=_group(labels))


def observe(labels: Labels) -> Observed:
    """The fastest form for these labels. Where a few answer patterns recur, each counts once."""
    items, _, counts = distinct_items(labels)
    # Items of no weight fill up to a power of two, so that like studies share a compilation.
    size = max(1 << (len(items) - 1).bit_length(), FEWEST_PATTERNS)
    if size * LEAST_REPEATS > labels.n_items:
        return _by_size(labels)
    weight = np.zeros(labels.n_items)
    weight[items] = counts
    kept = np.sort(np.argsort(-weight, kind="stable")[:size])
    return _by_size(of_items(labels, kept))._replace(weight=weight[kept])


def _by_size(labels: Labels) -> Observed:
    shape = labels.n_items, labels.n_workers * labels.n_classes
    if shape[0] * shape[1] > MOST_COUNTS_PER_LABEL * labels.n_labels:
        return label_list(labels)
    counts = np.zeros(shape)
    np.add.at(counts, (labels.item, label_cells(labels)), 1)
    return CountMatrix(counts, labels.gold, labels.evidence, group=_group(labels))


def _group(labels: Labels) -> Integers | None:
    return labels.groups.codes if labels.groups else None


def log_evidence(answer: Array, observed: Observed) -> Array:
    """The log probability of each item's labels and gold, plus its log prior, as [item, state]."""
    n_workers, n_classes, n_substates, _ = answer.shape
    rows = barrier(cell_rows(answer)[: n_workers * n_classes])
    if isinstance(observed, CountMatrix):
        evidence = observed.given @ rows
    else:
        cell = jnp.asarray(observed.worker) * n_classes + observed.given
        per_label, n_items = rows.at[cell].get(mode="promise_in_bounds"), jnp.size(observed.gold)
        evidence = jax.ops.segment_sum(
            per_label, observed.item, n_items, indices_are_sorted=True, mode="promise_in_bounds"
        )
    if observed.log_prior is not None:
        evidence += jnp.repeat(jnp.maximum(observed.log_prior, LOG_ZERO), n_substates, axis=1)
    return barrier(jnp.where(gold_allows(observed.gold, answer), barrier(evidence), IMPOSSIBLE))


def gold_allows(gold: ArrayLike, answer: Array) -> Array:
    """As [item, state], for the states of this answer table."""
    known, (n_classes, n_substates) = jnp.asarray(gold)[:, None], answer.shape[1:3]
    return (known == NO_GOLD) | (known == jnp.repeat(jnp.arange(n_classes), n_substates))
