"""Keeping draws within a fixed amount of memory."""

import numpy as np

from bayescrowd.inference.method import UNTHINNED, Arrays

MOST_DOUBLE_BYTES = 2**25  # Past this, draws are kept in single precision.
MOST_BYTES = 2**28  # Past this, they are thinned.


class Recorder:
    """Every draw of the small quantities, a thinned sample of the large, and running sums."""

    def __init__(self, chains: int, draws: int, keep_parameters: bool) -> None:
        self._shape, self._keep_parameters = (chains, draws), keep_parameters
        self.stride = 1
        self.draws: Arrays = {}
        self.statistics: Arrays = {}
        self.confusion_sums = np.zeros(0)  # [chain, worker, class, label]

    def add(self, chain: int, first: int, parameters: Arrays, statistics: Arrays) -> None:
        """Take in one chain's block of draws, which begins at draw number `first`."""
        if not self.draws:
            self._allocate(parameters, statistics)
        self.confusion_sums[chain] += parameters["confusion"].sum(0)
        for name, rows in statistics.items():
            self.statistics[name][chain, first : first + len(rows)] = rows
        for name, kept in self.draws.items():
            stride = 1 if name in UNTHINNED else self.stride
            rows, start = parameters[name][-first % stride :: stride], -(-first // stride)
            kept[chain, start : start + len(rows)] = rows

    def _allocate(self, parameters: Arrays, statistics: Arrays) -> None:
        chains, draws = self._shape
        large = [rows for name, rows in parameters.items() if name not in UNTHINNED]
        cells = chains * draws * sum(rows[0].size for rows in large)
        dtype = np.float64 if 8 * cells <= MOST_DOUBLE_BYTES else np.float32
        self.stride = min(-(-4 * cells // MOST_BYTES), draws)
        for name, rows in parameters.items():
            if name in UNTHINNED:
                self.draws[name] = np.zeros((chains, draws, *rows.shape[1:]), dtype)
            elif self._keep_parameters:
                length = -(-draws // self.stride)
                self.draws[name] = np.zeros((chains, length, *rows.shape[1:]), dtype)
        self.statistics = {
            name: np.zeros(self._shape, rows.dtype) for name, rows in statistics.items()
        }
        self.confusion_sums = np.zeros((chains, *parameters["confusion"].shape[1:]))
