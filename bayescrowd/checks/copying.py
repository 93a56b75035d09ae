"""Does one worker copy another, or are both just good?

The likelihood ratio of two small models: Dawid-Skene, and Dawid-Skene in which one of the pair
repeats the other's label on some share of their common items. Two experts agree when the rest of
the crowd does. A copy agrees also when the rest of the crowd is against it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bayescrowd.checks.independent import among, candidates, dense
from bayescrowd.checks.sample import Floats, Integers, Sample, log, sample_items
from bayescrowd.results.fit import Fit

MOST_LABELS, MOST_PER_ITEM = 8000, 40
ITERATIONS = 40
# How many labels the prior of a confusion row is worth. The pair's own rows are left nearly free,
# so that the prior does not stop them from being experts.
STRENGTH, PAIR_STRENGTH = 3.0, 0.1


@dataclass(frozen=True)
class Copying:
    share: float  # of their common items
    p: float


def copying_evidence(fit: Fit, first: int, second: int, least_share: float) -> Copying | None:
    """None if they seem to copy on less than `least_share` of their common items."""
    labels, rng = fit.labels, np.random.default_rng(fit.seed)
    items = {worker: labels.item[labels.worker == worker] for worker in (first, second)}
    common = np.intersect1d(*items.values())
    sample = sample_items(labels, rng, MOST_LABELS, most_per_item=MOST_PER_ITEM, first=common)
    sample = sample.one_for_each_worker(rng)
    copier, source = sorted(items, key=lambda worker: len(items[worker]))

    fitted = fit.estimate.item_probabilities[sample.codes]
    votes = sample.votes(sample.label).astype(np.float64) + 0.1
    votes /= votes.sum(1, keepdims=True)
    classes = candidates(fitted + votes)
    rival = _Rival(sample, classes, among(classes, fitted, sample), source, copier)
    q, share, with_copy = rival.climb(among(classes, votes, sample), 0.9)
    if share < least_share:
        return None
    without = max(rival.climb(start, 0)[2] for start in (q, among(classes, fitted, sample)))
    return Copying(share, float(ndtr(-np.sqrt(2 * max(with_copy - without, 0)))))


class _Rival:
    """EM for either model. A share of 0 stays 0, which is plain Dawid-Skene."""

    def __init__(
        self, sample: Sample, classes: Integers, fitted: Floats, source: int, copier: int
    ) -> None:
        self._sample, self._classes, size = sample, classes, sample.n_classes
        true = classes.take(sample.item, axis=1)
        self._rows = dense(sample.worker * size + true)
        self._cells = dense(self._rows * size + sample.label)
        hit = true == sample.label
        accuracy = ((fitted.take(sample.item, axis=1) * hit).sum() + 1) / (len(sample.item) + 2)
        self._strength = np.where(np.isin(sample.worker, (source, copier)), PAIR_STRENGTH, STRENGTH)
        self._prior = self._strength * np.where(hit, accuracy, (1 - accuracy) / (size - 1))
        self._per_cell = np.bincount(self._cells.ravel())[self._cells]
        self._per_row = np.bincount(self._rows.ravel())[self._rows]

        original = np.full(sample.n_items, -1)
        original[sample.item[sample.worker == source]] = sample.label[sample.worker == source]
        self._could_copy = np.flatnonzero((sample.worker == copier) & (original[sample.item] >= 0))
        self._same = (original[sample.item] == sample.label)[self._could_copy]

    def climb(self, q: Floats, share: float) -> tuple[Floats, float, float]:
        """The class probabilities, the share copied, and the log posterior."""
        sample, classes, at = self._sample, self._classes, self._could_copy
        own = 1 - share * self._same  # The chance that a label is the copier's own work.
        for _ in range(ITERATIONS):
            weight = q.take(sample.item, axis=1)
            weight[:, at] *= own
            share = max(1 - weight[:, at].sum() / len(at), 0) if share and len(at) else 0
            cell, row = (
                np.bincount(keys.ravel(), weight.ravel()).take(keys)
                for keys in (self._cells, self._rows)
            )
            chance = (cell + self._prior) / (row + self._strength)
            alone = (1 - share) * chance[:, at]
            chance[:, at] = alone + share * self._same
            own = alone / np.maximum(chance[:, at], 1e-300)
            totals = np.bincount(classes.ravel(), q.ravel(), sample.n_classes) + 1
            log_shares = log(totals / totals.sum())
            joint = sample.clamp(sample.item_sums(log(chance)) + log_shares[classes], classes)
            odds = np.exp(joint - joint.max(0))
            q = odds / odds.sum(0)
        # Σ prior × log chance over every cell, seen or not, less a constant.
        log_prior = (self._prior * np.log1p(cell / self._prior) / self._per_cell).sum()
        log_prior -= (self._strength * np.log1p(row / self._strength) / self._per_row).sum()
        log_likelihood = (joint.max(0) + np.log(odds.sum(0))).sum()
        return q, float(share), float(log_likelihood + log_prior + log_shares.sum())
