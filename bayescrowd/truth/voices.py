"""What the first layer has learned of the workers, and what their labels then say of each item.

A voice is a set of workers who may share their errors: the whole crowd, or one kind of worker.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, log, softmax
from bayescrowd.data.labels import Labels, of_items
from bayescrowd.kernel.sparse import SparseLabels

FEATURES = ("evidence", "discounted", "confidence", "votes", "balance")
# These only shape the features. How much each feature counts is learned.
RHO, LAPSE, VOTE_PRIOR = 0.8, 0.02, 2.0
LEAST_INFORMATION = 1e-9


class Perception(NamedTuple):
    """Some items as the crowd sees them."""

    labels: Labels
    workers: Integers  # [worker of these labels]: the same worker in the `Voices`
    base: Floats  # [item, class]: the log probability before any label
    features: Floats  # [item, class, voice, feature]

    def of_items(self, items: Integers) -> "Perception":
        return Perception(
            of_items(self.labels, items), self.workers, self.base[items], self.features[items]
        )

    def alone(self) -> Floats:
        """The items' class probabilities if all errors were independent, without their own gold."""
        return softmax(self.base + self.features[..., FEATURES.index("evidence")].sum(2))

    def misled(self) -> Floats:
        """The share of its items on which each voice's workers all name a class that loses."""
        votes = self.votes(slice(None))
        has_spoken, chosen = votes.any(2), self.alone().argmax(1)
        is_unheeded = votes[np.arange(len(votes)), :, chosen] == 0
        return (is_unheeded & (np.count_nonzero(votes, axis=2) == 1)).sum(0) / has_spoken.sum(
            0
        ).clip(1)

    def votes(self, items: slice | Integers) -> Floats:
        """Weighted shares as [item, voice, class], which sum to under 1."""
        return self.features[items, ..., FEATURES.index("votes")].swapaxes(1, 2)


@dataclass(frozen=True)
class Voices:
    """Workers are numbered as in the fit, and one more, the last, stands for any newcomer."""

    shares: Floats  # [class]
    confusion: Floats  # [worker, class, label]
    voice: Integers  # [worker]
    given: Floats  # [worker, label]: how often each gave each label in the fit

    @property
    def n_voices(self) -> int:
        return int(self.voice.max()) + 1

    def perceive(
        self,
        crowd: SparseLabels,
        workers: Integers,
        chances: Callable[[slice], Floats],
        known: Floats,
    ) -> Perception:
        """`chances` gives some labels' probabilities, as [label, class].

        `known` is what else is known of each item's class, in log odds.
        """
        labels, size = crowd.labels, crowd.n_classes
        nats, member = information(self.shares, self.confusion), np.eye(self.n_voices)[self.voice]
        # A vote counts for as much as the worker knows, unless it is mostly to be read in reverse.
        weight = nats * (np.trace(self.confusion, axis1=1, axis2=2) > 1)
        cast = member.T @ (weight[:, None] * self.given) + LEAST_INFORMATION
        weight /= member @ (cast.sum(1) / (member.T @ self.given.sum(1) + 1))

        own, of_cell = member[workers], workers[crowd.cell_worker]
        evidence = crowd.item_sums(
            lambda rows: own[labels.worker[rows], :, None] * log(chances(rows))[:, None]
        )
        evidence -= evidence.max(2, keepdims=True)
        # Kish's effective number of labels: an expert among guessers still counts as one.
        total, squares = (
            crowd.per_item_from_cells((member * nats[:, None] ** power)[of_cell])[..., None]
            for power in (1, 2)
        )
        count = np.divide(total**2, squares, out=np.ones_like(total), where=squares > 0)
        by_cell = (member * weight[:, None])[of_cell, :, None] * crowd.is_own_class[:, None]
        votes = crowd.per_item_from_cells(by_cell)
        votes /= votes.sum(2, keepdims=True) + VOTE_PRIOR

        prior = softmax(np.broadcast_to(log(self.shares) + known, (labels.n_items, size)))[:, None]
        discounted = softmax(log(prior) + evidence / (1 + (count - 1) * RHO))
        # In doubt, a crowd falls back on its favourite classes. That shows among several roughly
        # even ones, and says nothing of a prevalence or of a rare class.
        logs = log(size * self.shares)
        balance = (logs.mean() - logs) * np.exp(2 * logs.mean()) * np.sqrt(1 - 2 / size)
        heard = (total > 0) / np.maximum((total > 0).sum(1, keepdims=True), 1)
        features = (
            evidence,
            log(discounted + LAPSE * prior) - log(prior),
            discounted - prior,
            votes,
            heard * balance,
        )
        stacked: Any = np.stack(features, axis=3, dtype=np.float32).swapaxes(1, 2)
        return Perception(labels, workers, log(prior[:, 0]), stacked)


def information(shares: Floats, confusion: Floats) -> Floats:
    """What one label from each worker tells about the class, in nats."""
    overall = shares @ confusion
    nats = (confusion * log(confusion)).sum(2) @ shares - (overall * log(overall)).sum(1)
    return np.maximum(nats, LEAST_INFORMATION)
