"""Workers who nearly always answer alike. `checks/copying.py` tests whether that is copying."""

import numpy as np

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.sparse import incidence

# Copies agree this far beyond chance, and disagree at most this share as often as a usual pair.
COPY_KAPPA, COPY_DISAGREEMENT, FEWEST_COMMON, MOST_COMPARED = 0.9, 0.25, 30, 1000


def near_copies(labels: Labels) -> Integers:
    """The pairs of workers who nearly always agree, where other pairs do not, as [pair, 2]."""
    found, counts = np.zeros((0, 2), int), labels.per_worker()
    busy = np.argsort(-counts, kind="stable")[:MOST_COMPARED]
    busy = busy[counts[busy] >= FEWEST_COMMON]
    if len(busy) < 3:
        return found

    def matches(codes: np.ndarray, size: int) -> Floats:
        rows = incidence(labels.worker, labels.n_workers, codes, size)[busy]
        return (rows @ rows.T).toarray()

    answers = labels.item.astype(np.int64) * labels.n_classes + labels.label
    common = matches(labels.item, labels.n_items)
    agreement = matches(answers, labels.n_items * labels.n_classes) / np.maximum(common, 1)
    chance = matches(labels.label, labels.n_classes) / np.outer(counts[busy], counts[busy])
    tested = (common >= FEWEST_COMMON) & (chance < COPY_KAPPA) & ~np.eye(len(busy), dtype=bool)
    if tested.any():
        apart = (1 - agreement) / np.maximum(1 - chance, 1e-9)
        least = min(1 - COPY_KAPPA, COPY_DISAGREEMENT * float(np.median(apart[tested])))
        found = np.sort(busy[np.argwhere(np.triu(tested & (apart < least)))])
    return found
