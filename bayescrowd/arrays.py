"""NumPy types and small functions on probabilities, for the code that is not compiled."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

SMALLEST_PROBABILITY = 1e-6
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Arrays = dict[str, NDArray[Any]]

TINY = 1e-300
CELLS_AT_ONCE = 2**22  # Large arrays are worked through in pieces of about this size.


def log(probability: Floats) -> Floats:
    """Finite even at 0, so that sums and differences stay defined."""
    return np.log(np.maximum(probability, TINY))


def normalise(values: Floats) -> Floats:
    return values / values.sum(-1, keepdims=True)


def softmax(logits: Floats, axis: int = -1) -> Floats:
    # The axis is moved to the front because NumPy reduces short rows slowly.
    odds = np.array(logits.swapaxes(axis, 0), order="C")
    odds -= odds.max(0)
    np.exp(odds, out=odds)
    odds /= odds.sum(0)
    return np.ascontiguousarray(odds.swapaxes(0, axis))


def log_sum_exp(logs: Floats) -> Floats:
    """Of each row. It is several times faster than SciPy's on short rows."""
    columns = np.array(logs.T, order="C")
    largest = columns.max(0)
    return largest + np.log(np.exp(columns - largest).sum(0))


def pick(weights: NDArray[np.floating], rng: np.random.Generator) -> NDArray[np.int64]:
    """One index from each row, in proportion to its weights."""
    cumulative = np.array(weights.T, order="C")
    for column in range(1, len(cumulative)):  # Faster than cumsum along short rows.
        cumulative[column] += cumulative[column - 1]
    return (cumulative[:-1] <= rng.random(len(weights)) * cumulative[-1]).sum(0)


def log_gammas(shape: Floats, rng: np.random.Generator) -> Floats:
    """The logarithms of Gamma(shape, 1) draws, which would underflow for a small shape."""
    logs = np.log(rng.standard_gamma(shape + 1))
    logs -= rng.standard_exponential(shape.shape) / shape
    return logs


def dirichlets(concentration: Floats, rng: np.random.Generator) -> Floats:
    """One draw along the first axis, where NumPy adds and compares fastest."""
    return softmax(log_gammas(concentration, rng), axis=0)


def pad(rows: NDArray[Any], length: int, value: int = 0) -> NDArray[Any]:
    """With rows of `value` added, up to `length`."""
    return np.concatenate([rows, np.full((length - len(rows), *rows.shape[1:]), value, rows.dtype)])


def expected_errors(probabilities: Floats) -> float:
    """How many of the likeliest classes in [item, class] are expected to be wrong."""
    return float((1 - probabilities.max(1)).sum())


def log_loss(given: ArrayLike) -> float:
    """From the probability that each item's true class was given."""
    return float(-np.log(np.maximum(given, SMALLEST_PROBABILITY)).mean())
