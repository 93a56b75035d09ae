"""Whom to keep and whom to block, and how workers rank."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.decisions.informedness import classify_workers
from bayescrowd.results import tables
from bayescrowd.results.fit import Fit
from bayescrowd.results.history import answers_so_far

# With fewer labels, a verdict would be about the prior or the crowd, and not about the worker.
FEWEST_LABELS = 5
APPROXIMATE_DRAWS = MOST_RANKED_DRAWS = 1000
# What a point fit assumes of a worker before any label: right two times in three, loosely.
PRIOR_RIGHT, PRIOR_WRONG = 2.0, 1.0
LEAST_EFFICIENCY = 0.05


@dataclass(frozen=True)
class WorkerEvidence:
    """What a fit knows of its workers."""

    accuracy: Floats  # [chain, draw, worker]
    counts: Floats  # [worker, class, label], earlier fits included
    n_labels: Integers  # [worker]: those that gold or another worker can contradict
    efficiency: float  # one label's worth, next to one on an item of known class

    @classmethod
    def of(cls, fit: Fit) -> "WorkerEvidence":
        labels, counts = fit.labels, answers_so_far(fit)
        n_labels = counts.sum((1, 2)).round().astype(int) - _unchecked(labels)
        p_right = fit.estimate.item_probabilities[labels.item, labels.label]
        efficiency = _efficiency(p_right, labels.worker)
        accuracy = fit.estimate.draws["accuracy"]
        if not fit.has_draws:
            worth, point = n_labels * efficiency, accuracy[0, 0].clip(0, 1)
            accuracy = np.random.default_rng(fit.seed).beta(
                PRIOR_RIGHT + worth * point,
                PRIOR_WRONG + worth * (1 - point),
                (1, APPROXIMATE_DRAWS, labels.n_workers),
            )
        return cls(accuracy, counts, n_labels, efficiency)


def verdict_table(
    fit: Fit, evidence: WorkerEvidence, bar: float, certainty: float, prob: float
) -> pd.DataFrame:
    """One row for each worker, in the fit's order."""
    p_below = (evidence.accuracy < bar).mean((0, 1))
    enough = evidence.n_labels >= FEWEST_LABELS
    block, keep = enough & (p_below >= certainty), enough & (1 - p_below >= certainty)
    accuracy = tables.mean(evidence.accuracy)
    low, high = tables.interval(evidence.accuracy, prob)
    more = pd.Series(_labels_to_settle(evidence, p_below, certainty), dtype="Int64")
    rank_low, rank, rank_high = _ranks(evidence.accuracy, prob)
    columns = {
        "worker": fit.labels.worker_ids,
        "p_below": p_below,
        "verdict": np.select([block, keep], ["block", "keep"], "need-more"),
        "more_labels": more.mask(block | keep),
        "kind": np.where(enough, classify_workers(evidence.counts, evidence.efficiency), "unclear"),
        "n_labels": fit.labels.per_worker(),
        "accuracy": accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "rank": rank,
        "rank_low": rank_low,
        "rank_high": rank_high,
    }
    return pd.DataFrame(columns)


def _unchecked(labels: Labels) -> Integers:
    """How many of each worker's labels are on items with no gold and no other worker."""
    checked = labels.gold != NO_GOLD
    checked[labels.item[1:][(np.diff(labels.item) == 0) & (np.diff(labels.worker) != 0)]] = True
    return np.bincount(labels.worker[~checked[labels.item]], minlength=labels.n_workers)


def _efficiency(right: Floats, worker: Integers) -> float:
    """The share of the variance of being right that the items' probabilities reveal."""
    tried = np.bincount(worker)
    accuracy = (np.bincount(worker, right) + PRIOR_RIGHT) / (tried + PRIOR_RIGHT + PRIOR_WRONG)
    hidden = (right @ (1 - right)) / (tried @ (accuracy * (1 - accuracy)))
    return float(np.clip(1 - hidden, LEAST_EFFICIENCY, 1))


def _labels_to_settle(evidence: WorkerEvidence, p_below: Floats, certainty: float) -> Integers:
    """How many more labels give an even chance of a verdict, in the normal approximation.

    If they shrink the posterior's spread by a factor u, its mean will move with spread √(1 - u²).
    """
    sure, distance = ndtri(certainty), np.abs(ndtri(p_below.clip(1e-6, 1 - 1e-6)))
    low, high = np.zeros_like(distance), np.ones_like(distance)
    for _ in range(30):
        shrink = (low + high) / 2
        move = np.sqrt(1 - shrink**2)
        needed = sure * shrink
        settles = ndtr((distance - needed) / move) + ndtr((-distance - needed) / move) >= 0.5
        low, high = np.where(settles, shrink, low), np.where(settles, high, shrink)

    mean, n_labels = tables.mean(evidence.accuracy), evidence.n_labels
    variance = np.einsum("cdw,cdw->w", evidence.accuracy, evidence.accuracy, dtype=float)
    variance = np.maximum(variance / evidence.accuracy[..., 0].size - mean**2, 1e-12)
    # The posterior is worth this many labels: the worker's own at least, and more with a prior.
    worth = np.maximum(mean * (1 - mean) / (evidence.efficiency * variance), n_labels)
    more = np.ceil(worth * (1 / low**2 - 1)).astype(int)
    return np.maximum(more, np.maximum(FEWEST_LABELS - n_labels, 1))


def _ranks(accuracy: Floats, prob: float) -> Integers:
    """The interval's bottom, the median and the top of each worker's rank. The best is 1."""
    flat = accuracy.reshape(-1, accuracy.shape[2])
    flat = flat[:: -(-len(flat) // MOST_RANKED_DRAWS)]
    ranks = np.empty(flat.shape[::-1], np.int32)
    step = max(1, CELLS_AT_ONCE // flat.shape[1])
    for start in range(0, len(flat), step):
        order = np.argsort(-flat[start : start + step], axis=1)
        places = np.arange(1, flat.shape[1] + 1)[:, None]
        np.put_along_axis(ranks[:, start : start + step], order.T, places, axis=0)
    ranks.sort(axis=1)
    positions = np.array([1 - prob, 1, 1 + prob]) / 2 * (len(flat) - 1)
    return ranks[:, positions.round().astype(int)].T
