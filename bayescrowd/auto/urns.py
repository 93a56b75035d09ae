"""The Dirichlet-multinomial sums that the population needs, for every skill at once.

A row of a confusion matrix is a Pólya urn. The first label in each of its entries is always a
fresh draw from the prior, so those sums are matrix products. Only repeats need gamma functions,
and workers with few labels have few repeats.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from bayescrowd.arrays import Floats
from bayescrowd.auto.crowd import Count, Crowd

NEGLIGIBLE = 1e-3  # Smaller expected counts are skipped.


class Urns:
    """The methods take Dirichlet concentrations as [skill, class, label]."""

    def __init__(self, crowd: Crowd, by_cell: Count) -> None:
        size, n_workers = crowd.n_classes, crowd.labels.n_workers
        cell, true = np.nonzero(by_cell.mean > NEGLIGIBLE)
        chance, count = Count(*(each[cell, true] for each in by_cell)).if_any()
        worker, entry = crowd.cell_worker[cell], true * size + crowd.cell_label[cell]
        bounds = np.arange(n_workers + 1)
        self._firsts = csr_array((chance, entry, worker.searchsorted(bounds)), (n_workers, size**2))
        again = np.flatnonzero(chance * (count - 1) > NEGLIGIBLE)
        self._worker, self._entry = worker[again], entry[again]
        self._chance, self._more = chance[again], count[again, None] - 1
        parts = self._chance, np.arange(len(again)), self._worker.searchsorted(bounds)
        self._repeats = csr_array(parts, (n_workers, len(again)))

    def log_rising(self, rows: Floats) -> Floats:
        """As [worker, skill]: the log of the counts' probability, without the rows' totals."""
        prior = rows.reshape(len(rows), -1).T
        repeats = gammaln(prior[self._entry] + 1 + self._more) - gammaln(prior + 1)[self._entry]
        return self._firsts @ np.log(prior) + self._repeats @ repeats

    def fresh_draws(self, rows: Floats, skill: Floats) -> tuple[Floats, float]:
        """How many labels came from the prior, shaped like `rows`, and the variance of the total.

        `skill` weighs each worker's skills, as [worker, skill].
        """
        prior = rows.reshape(len(rows), -1).T[self._entry]
        weights = self._chance[:, None] * skill[self._worker]
        mean, variance = _later_draws(prior, self._more)
        repeats = [np.bincount(self._entry, each, rows[0].size) for each in (mean * weights).T]
        draws = (self._firsts.T @ skill).T + repeats
        return draws.reshape(rows.shape), float(np.vdot(variance, weights))


def log_rising(start: Floats | float, count: Floats) -> Floats:
    return gammaln(start + count) - gammaln(start)


def fresh_draws(start: Floats | float, count: Floats) -> Floats:
    """Of `count` draws from an urn, how many came from its prior: the mean and the variance."""
    mean, variance = _later_draws(start, np.maximum(count - 1, 0))
    return np.stack([1 + mean, variance])


def _later_draws(start: Floats | float, more: Floats) -> tuple[Floats, Floats]:
    """The same for `more` draws after the first, with the sums over draws taken as integrals."""
    low = start + 0.5
    mean = start * np.log1p(more / low)
    return mean, mean - start**2 * more / (low * (low + more))
