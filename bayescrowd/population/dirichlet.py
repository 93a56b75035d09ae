"""The Dirichlet-multinomial distribution: the evidence for a prior, and sums that improve it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array
from scipy.special import gammaln

from bayescrowd.arrays import Floats
from bayescrowd.population.crowd import Count, Crowd

Reals = NDArray[np.floating]

NEGLIGIBLE = 1e-3  # Smaller expected counts are skipped.


def log_marginal(counts: Any, prior: Any, log_gamma: Callable[[Any], Any] = gammaln) -> Any:
    """The log probability of a sequence with these counts along the last axis.

    Compiled code gives it JAX's arrays, and a `log_gamma` for them.
    """
    totals = log_rising(prior.sum(-1), counts.sum(-1), log_gamma)
    return log_rising(prior, counts, log_gamma).sum(-1) - totals


def log_rising(start: Any, count: Any, log_gamma: Callable[[Any], Any] = gammaln) -> Any:
    return log_gamma(start + count) - log_gamma(start)


class Urns:
    """The same for a crowd's sparse counts, under concentrations as [entry, skill].

    A row of a confusion matrix is a Pólya urn. The first label in each of its entries is always a
    fresh draw from the prior, so those sums are matrix products. Only repeats need gamma functions,
    and workers with few labels have few repeats. The entries are the pairs of `true` and `label`
    that were counted, which are few even among many classes.
    """

    def __init__(self, crowd: Crowd, by_cell: Count) -> None:
        size, n_workers = crowd.n_classes, crowd.labels.n_workers
        cell, true = np.nonzero(by_cell.mean > NEGLIGIBLE)
        chance, count = Count(*(each[cell, true] for each in by_cell)).if_any()
        worker, entry = crowd.cell_worker[cell], true * size + crowd.cell_label[cell]
        occurs, bounds = np.bincount(entry, minlength=size**2) > 0, np.arange(n_workers + 1)
        self.true, self.label = np.divmod(np.flatnonzero(occurs), size)
        entry, shape = (occurs.cumsum() - 1)[entry], (n_workers, len(self.true))
        self._firsts = csr_array((chance, entry, worker.searchsorted(bounds)), shape)
        again = np.flatnonzero(chance * (count - 1) > NEGLIGIBLE)
        self._worker, self._entry = worker[again], entry[again]
        self._chance, self._more = chance[again], count[again, None] - 1
        parts = self._chance, np.arange(len(again)), self._worker.searchsorted(bounds)
        self._repeats = csr_array(parts, (n_workers, len(again)))

    def log_rising(self, prior: Floats) -> Floats:
        """As [worker, skill]: the log of the counts' probability, without the rows' totals."""
        repeats = _log_gamma((prior + 1).take(self._entry, axis=0) + self._more)
        repeats -= _log_gamma(prior + 1).take(self._entry, axis=0)
        return self._firsts @ np.log(prior) + self._repeats @ repeats

    def fresh_draws(self, prior: Floats, skill: Floats) -> tuple[Floats, float]:
        """How many labels came from the prior, as [entry, skill], and the variance of the total.

        `skill` weighs each worker's skills, as [worker, skill].
        """
        # Single precision is ample for expected counts, and several times as fast.
        start = prior.astype(np.float32).take(self._entry, axis=0)
        weights = skill.astype(np.float32).take(self._worker, axis=0)
        mean, variance = _later_draws(start, self._more.astype(np.float32))
        draws = self._firsts.T @ skill + self._entries @ (mean * weights)
        return draws, float(np.vecdot(variance, weights) @ self._chance)

    @cached_property
    def _entries(self) -> csc_array:
        parts = self._chance, self._entry, np.arange(len(self._entry) + 1)
        return csc_array(parts, (self._firsts.shape[1], len(self._entry)))


def fresh_draws(start: Floats | float, count: Floats) -> Floats:
    """Of `count` draws from an urn, how many came from its prior: the mean and the variance."""
    mean, variance = _later_draws(start, np.maximum(count - 1, 0))
    return np.stack([1 + mean, variance])


def _later_draws(start: Reals | float, more: Reals) -> tuple[Reals, Reals]:
    """The same for `more` draws after the first, with the sums over draws taken as integrals."""
    low = start + 0.5
    mean = start * np.log1p(more / low)
    return mean, mean - start**2 * more / (low * (low + more))


def _log_gamma(x: Floats) -> Floats:
    """log Γ(x) less a constant, for x ≥ 1: within 1e-4, and much faster than SciPy's exact one."""
    # Stirling's series, with its correction as a continued fraction.
    return (x - 0.5) * np.log(x) - x + x / (12 * x * x + 0.34)
