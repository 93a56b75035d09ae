"""What all but the gold says of each item's class. None of it needs to be right."""

from dataclasses import dataclass, replace

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise, softmax
from bayescrowd.data.labels import Labels, of_items, select, without_gold
from bayescrowd.kernel.sparse import Sparse, incidence
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import fit_crowd

LAPSE = 0.02  # The share of items on which a model is taken to know nothing.
MOST_WORKERS = 40  # The busiest workers' votes get their own weights.
MOST_KINDS = 10
MOST_CELLS = 2**24  # Past these labels × classes, the vote stands in for a label model.


@dataclass(frozen=True)
class Features:
    """A score for each class on each item: the `offset`, plus a weighted sum of the rest."""

    labels: Labels
    offset: Floats  # [item, class]: the logarithm of the share of votes
    scores: list[Floats]  # each [item, class], standardised
    busiest: Integers  # workers

    @classmethod
    def of(cls, labels: Labels) -> "Features":
        labels = replace(without_gold(labels), evidence=None)  # Its calibration saw the gold.
        votes = _vote_shares(labels)
        is_small = labels.n_labels * labels.n_classes <= MOST_CELLS
        joint = fit_crowd(Crowd(labels)).log_joint if is_small else np.log(votes)
        p = softmax(joint)
        shares = normalise(p.sum(0) + 1)
        per_label = (joint - np.log(shares)) / labels.per_item().clip(min=1)[:, None]
        scores = [np.log(p + LAPSE * shares), per_label, votes]
        if labels.kinds is not None:
            kind = labels.kinds.codes[labels.worker]
            largest = np.argsort(-np.bincount(kind), kind="stable")[:MOST_KINDS]
            scores += [_vote_shares(select(labels, kind == each)) for each in largest]
        if labels.probabilities is not None:
            given = np.nan_to_num(labels.probabilities.values, nan=1 / labels.n_classes)
            scores += list(np.log(given + LAPSE / labels.n_classes).swapaxes(0, 1))
        if labels.groups is not None:
            group = labels.groups.codes
            others = (incidence(group, len(labels.groups.ids)) @ p)[group] - p
            scores.append(np.log(normalise(others + labels.n_classes * shares)))
        busiest = np.argsort(-labels.per_worker(), kind="stable")[:MOST_WORKERS]
        return cls(labels, np.log(votes), [_standardised(score) for score in scores], busiest)

    @property
    def blocks(self) -> Integers:
        """For each column of the design: 0 for an intercept, 1 for a score and 2 for a worker."""
        return np.repeat([0, 1, 2], [self.labels.n_classes, len(self.scores), len(self.busiest)])

    def design(self, items: Integers) -> Sparse:
        """A sparse matrix with a row for each class of each of these items, which are in order."""
        from scipy.sparse import csr_array, hstack

        some, size = of_items(self.labels, items), self.labels.n_classes
        intercepts = incidence(np.tile(np.arange(size), len(items)), size).T
        scores = csr_array(np.column_stack([score[items].ravel() for score in self.scores]))
        cells = some.item.astype(np.int64) * size + some.label, some.worker
        votes = csr_array((np.ones(some.n_labels), cells), (len(items) * size, some.n_workers))
        return hstack([intercepts.tocsr(), scores, votes[:, self.busiest]], format="csr")


def _vote_shares(labels: Labels) -> Floats:
    return normalise(labels.votes().astype(float) + 1 / labels.n_classes)


def _standardised(score: Floats) -> Floats:
    centred = score - score.mean(1, keepdims=True)
    centred -= centred.mean(0)
    return centred / max(centred.std() * np.sqrt(2 * score.shape[1]), 0.1)
