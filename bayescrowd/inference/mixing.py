"""Rank-normalised R-hat and effective sample sizes for thousands of quantities at once.

These are ArviZ's figures (Vehtari, Gelman, Simpson, Carpenter and Bürkner, 2021), and are tested
against it. ArviZ takes one quantity at a time, which costs more than the Gibbs sampling itself.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bayescrowd.runtime.threads import in_parallel

CELLS_AT_ONCE = 2**18
TAILS = (0.05, 0.95)
FIRST_LAGS = 16  # Most autocorrelations have died out by here, and need no Fourier transform.

Floats = NDArray[np.floating]


class Mixing(NamedTuple):
    """One value for each quantity; NaN for a constant one."""

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats


def measure_mixing(draws: Floats) -> Mixing:
    """`draws` is [chain, draw, quantity]. With one chain, R-hat compares its two halves."""
    step = max(1, CELLS_AT_ONCE // (draws.shape[0] * draws.shape[1]))
    parts = in_parallel(
        lambda start: _measure(draws[:, :, start : start + step]), range(0, draws.shape[2], step)
    )
    return Mixing(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _measure(draws: Floats) -> Mixing:
    n_chains, n_draws, n_quantities = draws.shape
    half = n_draws // 2
    split = np.empty((n_quantities, 2 * n_chains, half))
    by_quantity = np.ascontiguousarray(draws).transpose(2, 0, 1)
    split[:, :n_chains], split[:, n_chains:] = by_quantity[..., :half], by_quantity[..., -half:]
    flat, size = split.reshape(n_quantities, -1), 2 * n_chains * half

    scores, order = _normal_scores(flat)
    places = [0, size // 2 - 1, size // 2, size - 1, *(int(tail * (size - 1)) for tail in TAILS)]
    least, under, over, most, *bounds = flat.ravel()[order[:, places]].T[..., None]
    folded, _ = _normal_scores(np.abs(flat - (under + over) / 2))
    with np.errstate(invalid="ignore", divide="ignore"):
        ranked = _Chains(scores.reshape(split.shape))
        rhat = np.maximum(ranked.rhat(), _Chains(folded.reshape(split.shape)).rhat())
        below = ((flat <= bound).reshape(split.shape).astype(np.float32) for bound in bounds)
        tail = np.fmin(*(_Chains(side).ess() for side in below))
        figures = rhat, ranked.ess(), tail
    return Mixing(*(np.where((most > least)[:, 0], each.astype(float), np.nan) for each in figures))


@lru_cache(maxsize=4)
def _score_table(size: int) -> Floats:
    """The normal score of each rank and half rank."""
    ranks = np.arange(2, 2 * size + 1) / 2
    return ndtri((ranks - 3 / 8) / (size + 1 / 4)).astype(np.float32)


def _normal_scores(rows: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """Each value's normal score within its row, and the flat positions that sort each row."""
    size = rows.shape[1]
    # With each position in its value's last bits, a sort does an argsort's job three times as fast.
    mask = (1 << size.bit_length()) - 1
    keys = rows.view(np.int64) & ~mask
    keys |= np.arange(size)
    # Negative numbers' bits run backwards. As floats, those near 0 would be slow to compare.
    if keys.min() < 0:
        keys ^= (keys >> 63) & (np.iinfo(np.int64).max & ~mask)
    keys.sort()
    order = (keys & mask) + np.arange(0, rows.size, size)[:, None]
    table, scores = _score_table(size), np.empty(rows.size, np.float32)
    scores[order] = table[::2]
    # A few ties move nothing. Many, as when draws round to 0 or 1, must share their mean rank.
    keys &= ~mask
    same = keys[:, 1:] == keys[:, :-1]
    tied = np.flatnonzero(np.count_nonzero(same, axis=1) > size // 100 + 1)
    if len(tied):
        edges = np.flatnonzero(np.diff(np.pad(same[tied], ((0, 0), (1, 1)))))
        first, last = edges[::2], edges[1::2]
        lengths = last - first + 1
        places = np.arange(lengths.sum()) + np.repeat(first - lengths.cumsum() + lengths, lengths)
        scores[order[tied].ravel()[places]] = np.repeat(table[first % size + last % size], lengths)
    return scores.reshape(rows.shape), order


class _Chains:
    """Half chains as [quantity, chain, draw]."""

    def __init__(self, draws: Floats) -> None:
        _, self._count, self._length = draws.shape
        means = np.vecdot(draws, np.ones(self._length, draws.dtype)) / self._length
        self._centred, self._between = draws - means[..., None], means.var(1, ddof=1)
        self._variance = self._covariance(0)

    def rhat(self) -> Floats:
        return np.sqrt((self._between / self._variance + 1) * (self._length - 1) / self._length)

    def ess(self) -> Floats:
        """Effective sample size by Geyer's initial monotone sequence."""
        lags = range(min(FIRST_LAGS, self._length))
        time, ended = self._time(np.stack([self._covariance(lag) for lag in lags], 1), slice(None))
        if len(slow := np.flatnonzero(~ended)):
            padded = 1 << (2 * self._length - 1).bit_length()
            spectrum = np.fft.rfft(self._centred[slow], padded)
            power = (spectrum.real**2 + spectrum.imag**2).mean(1)
            covariance = np.fft.irfft(power, padded)[:, : self._length] / self._length
            time[slow], _ = self._time(covariance, slow)
        size = self._count * self._length
        return size / np.maximum(time, 1 / np.log10(size))

    def _covariance(self, lag: int) -> Floats:
        early, late = self._centred[..., : self._length - lag], self._centred[..., lag:]
        return np.vecdot(early, late).sum(1) / (self._count * self._length)

    def _time(
        self, covariance: Floats, rows: slice | NDArray[np.intp]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The autocorrelation time from [quantity, lag], and whether those lags were enough."""
        variance, between = self._variance[rows, None], self._between[rows, None]
        within = variance * self._length / (self._length - 1)
        correlation = 1 - (within - covariance) / (variance + between)
        correlation[:, 0] = 1
        n_pairs = max((covariance.shape[1] - 1) // 2, 1)
        even, odd = correlation[:, 0 : 2 * n_pairs : 2], correlation[:, 1 : 2 * n_pairs : 2]
        pairs = even + odd
        counted = np.logical_and.accumulate(pairs > 0, axis=1)
        ended = ~counted[:, -1]
        counted[:, -1] = False
        last = np.arange(len(pairs)), counted.sum(1)
        closing = np.where(pairs[last] >= 0, even[last], np.maximum(even[last], 0))
        return 2 * np.minimum.accumulate(pairs, axis=1).sum(1, where=counted) - 1 + closing, ended
