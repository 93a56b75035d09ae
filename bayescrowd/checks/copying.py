"""Does one worker copy another, or are both just good?

The likelihood ratio of two small models: Dawid-Skene, and Dawid-Skene in which one of the pair
repeats the other's label on some share of their common items. Two experts agree when the rest of
the crowd does. A copy agrees also when the rest of the crowd is against it.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import xlog1py
from scipy.special import ndtr

from bayescrowd import textbook
from bayescrowd.arrays import Floats, confusion_matrix, log, pad, softmax
from bayescrowd.checks.sample import compiled, sample_items, with_few_workers, with_padding
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.sparse import SparseLabels
from bayescrowd.results.fit import Fit

MOST_LABELS, MOST_CELLS, MOST_PER_ITEM = 8000, 400_000, 40  # Cells are of a table or of q.
ITERATIONS = 40
# How many labels the prior of a confusion row is worth. The pair's own rows are left nearly free,
# so that the prior does not stop them from being experts.
STRENGTH, PAIR_STRENGTH = 3.0, 0.1
COPIER, SOURCE, MATCHING = 0, 1, -1  # as workers' numbers; see `_Pair`


@dataclass(frozen=True)
class Copying:
    share: float  # of their common items
    p: float


class _Pair(NamedTuple):
    """The copier's labels that match the source's count as those of one more worker, `MATCHING`."""

    prior: Floats  # [worker, class, label]: counts
    n_items: int  # The rest are padding.
    n_common: int
    n_matching: int


class _Optimum(NamedTuple):
    q: Floats
    share: float
    log_posterior: float


def copying_evidence(fit: Fit, first: int, second: int, least_share: float) -> Copying | None:
    """None if they seem to copy on less than `least_share` of their common items."""
    labels, rng, size = fit.labels, np.random.default_rng(fit.seed), fit.labels.n_classes
    items = {worker: labels.item[labels.worker == worker] for worker in (first, second)}
    common, most = np.intersect1d(items[first], items[second]), min(MOST_LABELS, MOST_CELLS // size)
    sample = sample_items(labels, rng, most, most_per_item=MOST_PER_ITEM, first=common)
    copier_and_source = np.array(sorted(items, key=lambda worker: len(items[worker])))
    sample = with_few_workers(sample.one_for_each_worker(rng), MOST_CELLS, copier_and_source)

    original = np.full(sample.n_items, -1)
    original[sample.item[sample.worker == SOURCE]] = sample.label[sample.worker == SOURCE]
    could_copy = (sample.worker == COPIER) & (original[sample.item] >= 0)
    matching = could_copy & (original[sample.item] == sample.label)
    if not matching.any():
        return None
    fitted = fit.estimate.item_probabilities[sample.codes]
    votes = softmax(SparseLabels(sample).with_gold(log(sample.votes().astype(float) + 0.1)))
    accuracy = (fitted[sample.item, sample.label].sum() + 1) / (sample.n_labels + 2)
    padded = with_padding(replace(sample, worker=np.where(matching, MATCHING, sample.worker)))
    strength = np.full((padded.n_workers, 1, 1), STRENGTH)
    strength[[COPIER, SOURCE]] = PAIR_STRENGTH
    prior = strength * confusion_matrix(accuracy, 1 - accuracy, size)
    pair = _Pair(prior, sample.n_items, could_copy.sum(), matching.sum())

    def estimate(q: Floats, share: float) -> _Optimum:
        return compiled(_em, padded, pair, pad(q, padded.n_items, 0), share)

    with_copy = estimate(votes, 0.9)
    if with_copy.share < least_share:
        return None
    without = max(estimate(start, 0.0).log_posterior for start in (with_copy.q, fitted))
    z = np.sqrt(2 * max(with_copy.log_posterior - without, 0))
    return Copying(float(with_copy.share), float(ndtr(-z)))


def _em(labels: Labels, pair: _Pair, q: Array, share: Array) -> _Optimum:
    """The textbook's EM, and the share copied. A share of 0 stays 0, which is plain Dawid-Skene."""
    is_real = (jnp.arange(labels.n_items) < pair.n_items)[:, None]

    def step(carry: tuple[Array, Array], _: None) -> tuple[Any, Any]:
        q, copied = carry  # the chance that a matching label was copied, as [class, label]
        matches = textbook.expected_counts(labels, q)[MATCHING]
        share = (matches * copied).sum() / pair.n_common
        beta = jnp.asarray(pair.prior + 1).at[COPIER].add(matches * (1 - copied))
        class_prior, confusion = textbook.m_step(labels, q, 2, beta)
        log_prior = (pair.prior * jnp.log(confusion))[:MATCHING].sum() + jnp.log(class_prior).sum()
        confusion = confusion.at[MATCHING].set(share + (1 - share) * confusion[COPIER])
        joint = textbook.log_joint(labels, class_prior, confusion)
        # The copier's other labels on common items are their own work, which has chance 1 - share.
        own_work = xlog1py(pair.n_common - pair.n_matching, -share)
        log_posterior = jax.nn.logsumexp(joint, axis=1).sum() + own_work + log_prior
        q = jnp.where(is_real, textbook.e_step(labels, class_prior, confusion), 0)
        return (q, share / confusion[MATCHING]), (share, log_posterior)

    start = q, jnp.full((labels.n_classes, labels.n_classes), share, float)
    (q, _), (shares, log_posteriors) = jax.lax.scan(step, start, length=ITERATIONS)
    return _Optimum(q, shares[-1], log_posteriors[-1])  # type: ignore[arg-type]
