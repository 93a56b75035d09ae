"""Dawid-Skene with its prior learned from the crowd, and each item left out of its own score.

A test of independence must not blame the workers for a prior that does not suit them, nor let an
item vouch for itself. So this is the textbook's EM with one change: each label is scored by a
confusion matrix that is made from the counts of the other items.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd import textbook
from bayescrowd.arrays import Floats, Integers, confusion_matrix, log, normalise, pad
from bayescrowd.checks.sample import Sample, compiled, with_few_workers, with_padding

STRENGTHS = 2.0 ** np.arange(-1, 9)  # How many labels the crowd's mean row may be worth.
ITERATIONS, LEARN_EVERY, SETTLED = 24, 6, 1e-4
MOST_TABLE_CELLS = 1_000_000


@dataclass(frozen=True)
class Expectations:
    """What a model expects of a sample, in each hidden state that an item may have."""

    classes: Integers  # [state]
    q: Floats  # [state, item]: its probability
    right: Floats  # [state, label]: the chance that this label's worker would name its class
    shares: Floats  # [class]


def left_out_fit(sample: Sample, q: Floats) -> Expectations:
    """`q` is [item, class]: the probabilities to begin from."""
    sample = with_few_workers(sample, MOST_TABLE_CELLS)
    given = OtherItems(sample, sample.label[:, None])
    padded = with_padding(sample)
    rows = np.arange(padded.n_labels, dtype=np.int32)
    # To the E-step, each label is the only answer of a worker of its own.
    separate = replace(padded, worker=rows, label=np.zeros_like(rows), worker_ids=pd.Index(rows))
    for iteration in range(ITERATIONS):
        counts = compiled(textbook.expected_counts, padded, pad(q, padded.n_items, 0))
        answers = given.answers(counts, q)
        if iteration % LEARN_EVERY == 0:
            fits = [np.vdot(q[sample.item], log(answers.chance(each))) for each in STRENGTHS]
            strength = STRENGTHS[np.argmax(fits)]
        shares = q.sum(0) + 1
        class_prior = pad(shares - q, padded.n_items, 1)
        confusion = pad(answers.chance(strength)[..., None], padded.n_labels, 1)
        previous, q = q, compiled(textbook.e_step, separate, class_prior, confusion)[: len(q)]
        if iteration >= LEARN_EVERY and np.abs(q - previous).sum(1).mean() < SETTLED:
            break
    classes = np.arange(sample.n_classes)
    right = OtherItems(sample, classes).answers(counts, previous).chance(strength)
    return Expectations(classes, q.T, right.T, normalise(shares))


class AnswerCounts(NamedTuple):
    """As [label, class], without the label's own item."""

    given: Floats  # how often its worker gave an answer on that class
    total: Floats  # how many labels that worker gave on that class
    usual: Floats  # the whole crowd's chance of that answer

    def chance(self, strength: float) -> Floats:
        return (self.given + strength * self.usual) / (self.total + strength)


class OtherItems:
    """Counts of an answer on all items but a label's own. `answer` broadcasts to [label, class]."""

    def __init__(self, sample: Sample, answer: Integers) -> None:
        self._sample, self._answer = sample, answer
        pair, _ = pd.factorize(sample.item * np.int64(sample.n_workers) + sample.worker)

        def on_own_item(group: Integers) -> tuple[Integers, Integers]:
            votes = np.zeros((group.max() + 1, sample.n_classes), int)
            np.add.at(votes, (group, sample.label), 1)
            return votes[group[:, None], answer], votes.sum(1)[group, None]

        self._by_worker, self._by_crowd = on_own_item(pair), on_own_item(sample.item)

    def answers(self, counts: Floats, q: Floats) -> AnswerCounts:
        sample, size, answer = self._sample, self._sample.n_classes, self._answer
        true, own, crowd = np.arange(size), q[sample.item], counts.sum(0)

        def others(all_items: Floats, on_own_item: Integers) -> Floats:
            return np.maximum(all_items - own * on_own_item, 0)

        # The crowd's rows lean on its overall accuracy, with the errors spread evenly.
        accuracy = float(np.trace(crowd) + 1) / (sample.n_labels + 2)
        prior = size * confusion_matrix(accuracy, 1 - accuracy, size)
        usual = others(crowd[true, answer], self._by_crowd[0]) + prior[true, answer]
        return AnswerCounts(
            given=others(counts[sample.worker[:, None], true, answer], self._by_worker[0]),
            total=others(counts.sum(2)[sample.worker], self._by_worker[1]),
            usual=usual / (others(crowd.sum(1), self._by_crowd[1]) + size),
        )
