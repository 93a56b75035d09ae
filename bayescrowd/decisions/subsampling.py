"""Accuracy against labels per item, by refitting on more and more of each item's labels.

Each item gets its real labels in random order, and simulated ones when those run out.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import isotonic_regression

from bayescrowd.arrays import Floats, Integers, Mask, normalise, pick
from bayescrowd.checks.repeating import error_correlation, p_own
from bayescrowd.data.labels import NO_GOLD, Labels, in_order, of_items
from bayescrowd.decisions.worth import OfClasses, novelty
from bayescrowd.inference.starts import answer_counts
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import chances, fit_crowd
from bayescrowd.truth.gap import Gap

CROWD_WEIGHT = 3.0  # labels' worth of the whole crowd's habits, in each row of each worker


@dataclass(frozen=True)
class ItemSubset:
    """Some of the items, and what is known of their workers from elsewhere."""

    labels: Labels
    probabilities: Floats  # [item, class]
    perceived: Floats  # the same, by the first layer
    items: Integers  # their codes in the whole
    others: Floats  # [worker, class, label]: answers on the items left out
    history: Floats  # [worker, class, label]: answers in earlier fits
    workers: Integers  # their codes in the `gap`
    gap: Gap | None

    def reduced(self, n_items: int, rng: np.random.Generator) -> "ItemSubset":
        labels = self.labels
        if n_items >= labels.n_items:
            return self
        kept = np.sort(rng.choice(labels.n_items, n_items, replace=False))
        smaller, left_out = of_items(labels, kept), self.perceived.copy()
        left_out[kept] = 0
        others = self.others + answer_counts(labels, left_out)
        workers, worker = np.unique(smaller.worker, return_inverse=True)
        ids = labels.worker_ids[workers]
        kinds = labels.kinds and replace(labels.kinds, codes=labels.kinds.codes[workers])
        smaller = replace(smaller, worker=worker.astype(np.int32), worker_ids=ids, kinds=kinds)
        by_item = self.probabilities[kept], self.perceived[kept], self.items[kept]
        by_worker = others[workers], self.history[workers], self.workers[workers]
        return ItemSubset(smaller, *by_item, *by_worker, self.gap)

    def refitted(self, labels: Labels, share: float) -> Floats:
        """Class probabilities from other labels on these items, with the gap held as it is.

        Gold teaches the fit about workers, but does not give its own item's class away.
        """
        assert self.gap is not None
        voices, fit = self.gap.design.voices, fit_crowd(Crowd(labels, self.known(share)))
        crowd, rates = fit.crowd, fit.rates
        if voices.n_voices > 1:  # One fit would let a large kind outvote a small one.
            answers = crowd.at_cells(voices.confusion[self.workers])
            seen = voices.perceive(
                crowd, self.workers, lambda rows: answers[crowd.cell[rows]], fit.known
            )
        else:
            confusion = voices.confusion.copy()
            confusion[self.workers] = fit.confusion()
            seen = replace(voices, confusion=confusion).perceive(
                crowd, self.workers, partial(chances, crowd, rates), fit.known
            )
        return self.gap.mixed(seen.alone(), seen)

    def known(self, share: float = 1.0) -> Floats | None:
        """The history, with this share of the answers on other items."""
        counts = self.history + share * self.others
        return counts if counts.any() else None


@dataclass(frozen=True)
class LearningCurve:
    depths: Integers  # the numbers of labels per item at which a refit was made
    held: Integers  # [item]: how many real labels it has
    right: Floats  # [depth, item]: the probability that the refit's label is right
    gain: Floats  # [depth, item]: what one more label on the item would be worth
    is_gold: Mask  # [item]
    in_hand: float = 0.0  # the accuracy today

    @classmethod
    def joined(cls, parts: list["LearningCurve"]) -> "LearningCurve":
        names = "held", "right", "gain", "is_gold"
        arrays = {name: np.hstack([getattr(part, name) for part in parts]) for name in names}
        return replace(parts[0], **arrays)  # type: ignore[arg-type]

    @property
    def last_real(self) -> Integers:
        """For each item, the deepest refit that needs no simulated label."""
        return np.maximum(np.searchsorted(self.depths, self.held, side="right") - 1, 0)

    def rising(self, accuracy: Floats, has_enough: Mask) -> Floats:
        """Smoothed so that it never falls, nor lies below today's where it `has_enough` labels."""
        smooth = isotonic_regression(accuracy).x
        return np.maximum(smooth, np.where(has_enough, self.in_hand, 0))


def learning_curve(sample: ItemSubset, depths: Integers, rng: np.random.Generator) -> LearningCurve:
    labels, truth = sample.labels, sample.probabilities.copy()
    confusion = _confusion(sample)
    rho = error_correlation(labels, truth, confusion)
    typical = np.tensordot(labels.per_worker() / labels.n_labels, confusion, 1)[None]
    held, everyone = labels.per_item(), np.arange(labels.n_items)
    shuffled, first = np.lexsort((rng.random(labels.n_labels), labels.item)), held.cumsum() - held
    worker, label = np.empty((2, depths[-1], labels.n_items), np.int32)
    votes = np.zeros(truth.shape, int)
    right, gain = [], []
    for bought in range(depths[-1]):
        real = held > bought
        rows = shuffled[first[real] + bought]
        worker[bought, real], label[bought, real] = labels.worker[rows], labels.label[rows]
        worker[bought, ~real] = asked = rng.choice(labels.worker, (~real).sum())
        label[bought, ~real], truth[~real] = _next_labels(
            confusion[asked], rho, truth[~real], votes[~real], rng
        )
        votes[everyone, label[bought]] += 1
        if (depth := bought + 1) in depths:
            # Other items teach as much as their second and later labels would at this depth.
            share = min(1, bought / max(held.mean() - 1, 1))
            so_far = _as_labels(labels, worker[:depth], label[:depth])
            refit = sample.refitted(so_far, share)
            right.append(truth[everyone, refit.argmax(1)])
            worth = OfClasses(refit, typical, rho).table(everyone, np.zeros(1, int))
            gain.append(worth[:, 0] * novelty(rho, depth))
    return LearningCurve(depths, held, np.array(right), np.array(gain), labels.gold != NO_GOLD)


def _confusion(sample: ItemSubset) -> Floats:
    counts = answer_counts(sample.labels, sample.probabilities) + sample.others + sample.history
    crowd = counts.sum(0) + 1 / counts.shape[1]
    counts += CROWD_WEIGHT * crowd / crowd.sum(1, keepdims=True)
    return normalise(counts)


def _next_labels(
    confusion: Floats, rho: float, truth: Floats, votes: Integers, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """One simulated label for each item, and the class probabilities once it is seen."""
    n_labels = votes.sum(1, keepdims=True)
    own, each = p_own(rho, n_labels), np.arange(len(truth))
    copied = (1 - own) * votes / np.maximum(n_labels, 1)
    label = pick(own * confusion[each, pick(truth, rng)] + copied, rng)
    likelihood = own * confusion[each, :, label]
    joint = truth * (likelihood + np.take_along_axis(copied, label[:, None], 1))
    return label, normalise(joint)


def _as_labels(like: Labels, worker: Integers, label: Integers) -> Labels:
    """From [round, item] to labels with the ids and gold of `like`."""
    item = np.tile(np.arange(like.n_items), len(worker))
    shape = like.n_items, like.n_workers, like.n_classes
    items, workers, labels = in_order(item, worker.ravel(), label.ravel(), shape)
    return replace(like, item=items, worker=workers, label=labels, swapped=None)
