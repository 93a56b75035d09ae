"""Rank-normalised R-hat and effective sample sizes for thousands of quantities at once.

These are ArviZ's figures (Vehtari, Gelman, Simpson, Carpenter and Bürkner, 2021), and are tested
against it. ArviZ takes one quantity at a time, which costs more than the Gibbs sampling itself.
"""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescrowd.runtime.threads import in_parallel

CELLS_AT_ONCE = 2**17
TAILS = (0.05, 0.95)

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
    by_quantity = draws.transpose(2, 0, 1)
    split = np.concatenate([by_quantity[..., :half], by_quantity[..., -half:]], axis=1)
    flat = np.ascontiguousarray(split).reshape(n_quantities, -1)
    shape, size = (n_quantities, 2 * n_chains, half), flat.shape[1]

    scores, ordered = _normal_scores(flat)
    median = ordered[:, size // 2 - 1 : size // 2 + 1].mean(1, keepdims=True)
    folded, _ = _normal_scores(np.abs(flat - median))
    with np.errstate(invalid="ignore", divide="ignore"):
        rhat = np.maximum(_rhat(scores.reshape(shape)), _rhat(folded.reshape(shape)))
        below = [flat <= ordered[:, int(tail * (size - 1)), None] for tail in TAILS]
        tail = np.fmin(*(_ess(side.reshape(shape).astype(np.float32)) for side in below))
        bulk = _ess(scores.reshape(shape))
    varies = ordered[:, -1] > ordered[:, 0]
    return Mixing(*(np.where(varies, each.astype(float), np.nan) for each in (rhat, bulk, tail)))


@lru_cache(maxsize=4)
def _score_table(size: int) -> Floats:
    """The normal score of each rank and half rank."""
    ranks = np.arange(2, 2 * size + 1) / 2
    quantile = NormalDist().inv_cdf
    return np.array([quantile(share) for share in (ranks - 3 / 8) / (size + 1 / 4)], np.float32)


def _normal_scores(rows: Floats) -> tuple[Floats, Floats]:
    """Each value's normal score within its row, and the rows sorted."""
    size = rows.shape[1]
    order = np.argsort(rows, axis=1) + np.arange(0, rows.size, size)[:, None]
    ordered, table = rows.ravel()[order], _score_table(size)
    scores = np.empty(rows.size, np.float32)
    scores[order] = table[::2]
    # A few ties move nothing. Many, as when draws round to 0 or 1, must share their mean rank.
    for row in np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).sum(1) > size // 100 + 1):
        values = ordered[row]
        first, last = (np.searchsorted(values, values, side) for side in ("left", "right"))
        scores[order[row]] = table[first + last - 1]
    return scores.reshape(rows.shape), ordered


def _rhat(chains: Floats) -> Floats:
    length = chains.shape[2]
    between, within = chains.mean(2).var(1, ddof=1), chains.var(2, ddof=1).mean(1)
    return np.sqrt(between / within + (length - 1) / length)


def _ess(chains: Floats) -> Floats:
    """Effective sample size by Geyer's initial monotone sequence."""
    n_quantities, n_chains, length = chains.shape
    means = chains.mean(2, keepdims=True)
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(chains - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(1)
    covariance = np.fft.irfft(power, padded)[:, :length] / length
    within = covariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(1, ddof=1))
    correlation[:, 0] = 1

    n_pairs = max((length - 1) // 2, 1)
    even, odd = correlation[:, 0 : 2 * n_pairs : 2], correlation[:, 1 : 2 * n_pairs : 2]
    pairs = even + odd
    counted = np.logical_and.accumulate(pairs > 0, axis=1)
    counted[:, -1] = False
    last = np.arange(n_quantities), counted.sum(1)
    closing = np.where(pairs[last] >= 0, even[last], np.maximum(even[last], 0))
    time = 2 * np.minimum.accumulate(pairs, axis=1).sum(1, where=counted) - 1 + closing
    size = n_chains * length
    return size / np.maximum(time, 1 / np.log10(size))
