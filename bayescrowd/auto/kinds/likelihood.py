"""An item appears as one class to a whole kind of worker, and they answer for that class.

    class[item]           ~ Categorical(shares[the item's group])
    apparent[item, kind]  ~ Categorical(appearance[kind, class])
    label                 ~ Categorical(answers[worker, apparent[item, the worker's kind]])

However many workers of one kind agree, they are one witness, whose confusion matrix is the kind's
`appearance`. Where that is the identity, the kind's workers are independent.

Many scenarios are worked on at once. Items are the last axis, since NumPy sums short rows slowly.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import TINY, Floats, Integers, log
from bayescrowd.data.labels import NO_GOLD, Labels, of_items, select
from bayescrowd.kernel.sparse import SparseLabels, incidence, product


class Parameters(NamedTuple):
    shares: Floats  # [scenario, class, group]
    appearance: Floats  # [scenario, kind, class, apparent class]
    answers: Floats  # [scenario, worker, apparent class, label]

    def take(self, scenarios: slice | Integers) -> "Parameters":
        return Parameters(*(each[scenarios] for each in self))


class Posterior(NamedTuple):
    q: Floats  # [scenario, class, item]
    log_likelihood: Floats  # [scenario, item]
    # For each kind, the likelihood of its labels on its items, as [scenario, class, item]:
    given_apparent: list[Floats]
    given_true: list[Floats]


class KindLabels(NamedTuple):
    """One kind's labels, with the items and the workers numbered anew."""

    kind: int
    items: Integers
    workers: Integers
    sums: SparseLabels

    @classmethod
    def of(cls, labels: Labels, kinds: Integers, kind: int) -> "KindLabels":
        own, workers = select(labels, kinds[labels.worker] == kind), np.flatnonzero(kinds == kind)
        items, worker = np.unique(own.item), np.searchsorted(workers, own.worker).astype(np.int32)
        own = replace(own, worker=worker, worker_ids=own.worker_ids[workers], kinds=None)
        return cls(kind, items, workers, SparseLabels(of_items(own, items)))

    def where(self, n_items: int) -> slice | Integers:
        """An index for its items. A slice is much faster, where it has labelled them all."""
        return slice(None) if len(self.items) == n_items else self.items

    @property
    def cells(self) -> tuple[slice, Integers, slice, Integers]:
        """An index into `Parameters.answers`, which gives [cell, scenario, apparent class]."""
        return np.s_[:, self.workers[self.sums.cell_worker], :, self.sums.cell_label]


class Likelihood:
    """`kinds` and `groups` hold codes, and `evidence` is any other log likelihood of the class."""

    def __init__(self, labels: Labels, kinds: Integers, groups: Integers, evidence: Floats) -> None:
        present = np.unique(kinds[labels.worker])
        self.by_kind = [KindLabels.of(labels, kinds, kind) for kind in present.tolist()]
        ruled_out = (labels.gold != NO_GOLD) & (labels.gold != np.c_[: labels.n_classes])
        self.groups, self._known = groups, np.where(ruled_out, -np.inf, evidence.T)
        self._by_group = sum_by(groups, int(groups.max()) + 1)

    def posterior(self, parameters: Parameters) -> Posterior:
        joint = log(parameters.shares).take(self.groups, axis=2) + self._known
        given_apparent, given_true = [], []
        for own in self.by_kind:
            logs = own.sums.per_item_from_cells(log(parameters.answers[own.cells]))
            logs = np.ascontiguousarray(np.moveaxis(logs, 0, -1))
            largest = logs.max(1, keepdims=True)
            given_apparent.append(np.exp(logs - largest))
            given_true.append(parameters.appearance[:, own.kind] @ given_apparent[-1] + TINY)
            joint[..., own.where(len(self.groups))] += np.log(given_true[-1]) + largest
        largest = joint.max(1, keepdims=True)
        q = np.exp(joint - largest)
        total = q.sum(1, keepdims=True)
        return Posterior(q / total, (np.log(total) + largest)[:, 0], given_apparent, given_true)

    def counts(self, parameters: Parameters, weights: Floats, upper: Floats) -> Parameters:
        """The E-step, with `weights` as [scenario, item].

        In the counts for the shares and the appearances, they are also multiplied by `upper`.
        """
        posterior = self.posterior(parameters)
        q, counts = posterior.q * weights[:, None], Parameters(*map(np.zeros_like, parameters))
        for own, apparent, true in zip(self.by_kind, *posterior[2:], strict=True):
            appearance, ratio = parameters.appearance[:, own.kind], q.take(own.items, axis=2) / true
            seen = apparent * (appearance.swapaxes(1, 2) @ ratio)
            counts.answers[own.cells] = own.sums.counts(np.moveaxis(seen, -1, 0))
            ratio *= upper[own.items]
            counts.appearance[:, own.kind] = appearance * (ratio @ apparent.swapaxes(1, 2))
        return counts._replace(shares=self._by_group((q * upper).T).T)


def sum_by(codes: Integers, size: int) -> Callable[[Floats], Floats]:
    """A function that adds up the rows of an array which have the same code."""
    return partial(product, incidence(codes, size))
