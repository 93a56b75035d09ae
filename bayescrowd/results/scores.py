"""Figures that sum up class probabilities."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

SMALLEST_PROBABILITY = 1e-6


def expected_errors(probabilities: NDArray[np.float64]) -> float:
    """How many of the likeliest classes in [item, class] are expected to be wrong."""
    return float((1 - probabilities.max(1)).sum())


def log_loss(given: ArrayLike) -> float:
    """From the probability that each item's true class was given."""
    return float(-np.log(np.maximum(given, SMALLEST_PROBABILITY)).mean())
