"""The true class as a multinomial logistic regression on what the crowd perceives.

    log p(class) = base + slopes · features + effects + a constant

The effects let gold correct each thing that is reported: a class's share, that share in a group,
a class that the crowd takes for another, a worker's accuracy, that accuracy on one answer, and a
system's strength.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.arrays import Integers
from bayescrowd.data.labels import of_items
from bayescrowd.kernel.sparse import Sparse, incidence
from bayescrowd.truth.bradley_terry import halves, leads
from bayescrowd.truth.voices import FEATURES, VOTE_PRIOR, Perception, Voices

EFFECTS = ("class", "group", "mistake", "worker", "answer")


@dataclass(frozen=True)
class Design:
    """The columns: the slopes, and then the effects in order."""

    voices: Voices
    n_groups: int  # The last is for items of any other group. Without groups there are none.
    n_systems: int = 0  # The same for pairs. Their effects come last, on the scale of a group's.

    @property
    def n_slopes(self) -> int:
        return self.voices.n_voices * len(FEATURES)

    @property
    def effects(self) -> Integers:
        """For each column after the slopes, its place in `EFFECTS`."""
        n_workers, size = self.voices.given.shape
        sizes = size, self.n_groups * size, self.voices.n_voices * size**2, n_workers
        places = *range(len(EFFECTS)), EFFECTS.index("group")
        return np.repeat(places, [*sizes, n_workers * size, self.n_systems])

    def rows(self, seen: Perception, items: slice | Integers) -> Sparse:
        """With a row for each class of each of these items, which must be in order."""
        from scipy.sparse import csr_array, eye_array, hstack, kron

        labels, (n_workers, size) = of_items(seen.labels, items), self.voices.given.shape
        n_items, worker = labels.n_items, seen.workers[labels.worker]
        by_item = [csr_array(np.ones((n_items, 1)))]
        if self.n_groups:
            group = labels.groups.codes if labels.groups else np.full(n_items, self.n_groups - 1)
            by_item.append(incidence(group, self.n_groups).T)
        by_item.append(csr_array(seen.votes(items).reshape(n_items, -1)))
        # A worker's effect says whom to believe where workers differ, so the vote is taken off.
        votes = csr_array(labels.votes() / (labels.per_item()[:, None] + VOTE_PRIOR))
        given = incidence(labels.label, size).T
        label, true = (lead := (given - votes[labels.item]).tocoo()).coords
        weight = lead.data * labels.per_item()[labels.item[label]] ** -0.5
        row, cell = labels.item[label].astype(np.int64) * size + true, worker * size + labels.label
        parts = [
            csr_array(seen.features[items].reshape(n_items * size, -1)),
            kron(hstack(by_item), eye_array(size), format="csr"),
            csr_array((weight, (row, worker[label])), (n_items * size, n_workers)),
            csr_array((weight, (row, cell[label])), (n_items * size, n_workers * size)),
        ]
        if self.n_systems:
            codes = labels.pairs.codes if labels.pairs else np.zeros((n_items, 2), int)
            parts.append(kron(leads(codes, self.n_systems), halves(size)))
        return hstack(parts, format="csr")
