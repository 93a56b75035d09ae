"""Gamma and Dirichlet draws in NumPy, for the samplers whose parameter steps are not compiled.

This is the method of `variates.log_gamma`, on whole arrays and in single precision. NumPy's own
sampler takes one element at a time; `benchmarks/parts.py` measures the difference.
"""

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats

Singles = NDArray[np.float32]

AT_ONCE = 2**15  # So that the temporary arrays stay in cache.
FEWEST = 1500  # With fewer, NumPy's own sampler is the faster.
LEAST_LOG = -700  # Below this, a number turns subnormal, and slow.


def log_gammas(shape: NDArray[np.floating], rng: np.random.Generator) -> Singles:
    """The logarithms of Gamma(shape, 1) draws, which cannot underflow. Shapes must be above 0."""
    shapes = np.ravel(shape).astype(np.float32)
    logs = np.empty_like(shapes)
    for start in range(0, len(shapes), AT_ONCE):
        piece = shapes[start : start + AT_ONCE]
        # A Gamma(a + 1) draw times U^(1/a) is a Gamma(a) draw.
        lowered = np.log(_uniforms(len(piece), rng)) / piece
        logs[start : start + AT_ONCE] = np.log(_from_one(piece + 1, rng)) + lowered
    return logs.reshape(np.shape(shape))


def gammas(shape: Floats, rng: np.random.Generator) -> Floats:
    """Gamma(shape, 1) draws. A shape of 0 gives next to 0."""
    if shape.size < FEWEST:
        return rng.standard_gamma(shape)
    logs = log_gammas(np.maximum(shape, 1e-30), rng)
    return np.exp(np.maximum(logs, LEAST_LOG, out=logs), dtype=float)


def dirichlets(concentration: NDArray[np.floating], rng: np.random.Generator) -> Floats:
    """One draw along the first axis, where NumPy adds and compares fastest."""
    logs = log_gammas(concentration, rng)
    logs -= logs.max(0)
    draws = np.exp(np.maximum(logs, LEAST_LOG, out=logs), dtype=float)
    draws *= 1 / draws.sum(0)
    return draws


def _from_one(shape: Singles, rng: np.random.Generator) -> Singles:
    """Marsaglia and Tsang's method, for shapes of 1 or more."""
    if len(shape) < FEWEST:
        return rng.standard_gamma(shape).astype(np.float32)
    d = shape - np.float32(1 / 3)
    t = _normals(len(d), rng) / np.sqrt(9 * d)
    with np.errstate(invalid="ignore", divide="ignore"):  # NaN, and so rejected, below t = -1.
        bound = 3 * d * (np.log1p(t) - t * (1 - t * (1 / 2 - t / 3)))
    root = 1 + t
    draws = d * root * root * root
    rejected = np.flatnonzero(~(np.log(_uniforms(len(d), rng)) < bound))
    draws[rejected] = _from_one(shape[rejected], rng)
    return draws.astype(np.float32, copy=False)


def _normals(size: int, rng: np.random.Generator) -> Singles:
    """By Box and Muller's transform."""
    radius, turn = _uniforms(size + size % 2, rng).reshape(2, -1)
    radius, angle = np.sqrt(-2 * np.log(radius)), np.float32(2 * np.pi) * turn
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])[:size]


def _uniforms(size: int, rng: np.random.Generator) -> Singles:
    """Above 0 and at most 1, from 31 bits each."""
    bits = rng.bit_generator.random_raw(-(-size // 2)).view(np.int32)[:size] & 0x7FFFFFFF
    return (bits.astype(np.float32) + 0.5) * 2.0**-31
