"""Sums by code, as a matrix product."""

from typing import Any

import numpy as np

from bayescrowd.arrays import Integers

Sparse = Any  # a SciPy array


def incidence(
    codes: Integers, size: int, columns: Integers | None = None, width: int = 0
) -> Sparse:
    """A sparse [size, width] count of each pair of code and column; by default, a column each."""
    from scipy.sparse import csr_array  # Slow to import, and not every command needs it.

    if columns is None:
        columns, width = np.arange(len(codes)), len(codes)
    return csr_array((np.ones(len(codes)), (codes, columns)), shape=(size, width))
