"""Keeping draws within a fixed amount of memory."""

import math
from typing import Any

import numpy as np

from bayescrowd.arrays import Arrays
from bayescrowd.models.estimate import UNTHINNED

MOST_DOUBLE_BYTES = 2**23  # Past this, draws are kept in single precision.
MOST_BYTES = 2**28  # Past this, they are thinned.
# With fewer draws than the first, thinning would limit the ESS more than mixing does. They then
# serve only for intervals, which need no more than the second.
LEAST_JUDGED_DRAWS, INTERVAL_DRAWS = 1000, 200


class Recorder:
    """Every draw of the small quantities and a thinned sample of the large.

    `parameters` and `statistics` are those of any block, and give the names and shapes.
    """

    def __init__(self, chains: int, draws: int, parameters: Arrays, statistics: Arrays) -> None:
        shapes = {name: rows.shape[1:] for name, rows in parameters.items()}
        cells = sum(math.prod(shapes[name]) for name in shapes if name not in UNTHINNED)
        dtype, self.stride = storage_plan(chains, draws, cells)
        self._length = draws
        self.draws: Arrays = {
            name: np.zeros((chains, self._rows_before(draws, name), *shape), dtype)
            for name, shape in shapes.items()
        }
        self.statistics: Arrays = {
            name: np.zeros((chains, draws), rows.dtype) for name, rows in statistics.items()
        }

    def in_full(self, first: int, size: int) -> slice:
        """Which draws of a block keep every parameter, when it begins at draw number `first`."""
        return slice(-first % self.stride, size, self.stride)

    def add(self, chain: int, first: int, parameters: Arrays, statistics: Arrays) -> None:
        for name, kept in self.statistics.items():
            kept[chain, first : first + len(statistics[name])] = statistics[name]
        for name, kept in self.draws.items():
            start = self._rows_before(first, name)
            kept[chain, start : start + len(parameters[name])] = parameters[name]

    def thin_out(self, factor: int) -> int:
        """Move one draw in `factor` to the front, and give their number."""
        for kept in (*self.draws.values(), *self.statistics.values()):
            for chain in kept:
                if kept.dtype == bool:  # A flag is not lost with its draw.
                    chain[::factor] = np.logical_or.reduceat(chain, range(0, len(chain), factor))
                chain[: len(chain[::factor])] = chain[::factor]
        return len(range(0, self._length, factor))

    def snapshot(self, done: int) -> dict[str, Any]:
        """What the first `done` draws have left, for a checkpoint."""
        draws = {name: a[:, : self._rows_before(done, name)] for name, a in self.draws.items()}
        return {"draws": draws, "statistics": self.statistics}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.statistics = snapshot["statistics"]
        for name, kept in self.draws.items():
            saved = snapshot["draws"].pop(name)  # Freed as soon as it is copied.
            kept[:, : saved.shape[1]] = saved

    def _rows_before(self, draw: int, name: str) -> int:
        return draw if name in UNTHINNED else -(-draw // self.stride)


def storage_plan(chains: int, draws: int, cells_per_draw: int) -> tuple[np.dtype, int]:
    """The precision and the stride at which draws of the large quantities are kept."""
    cells = chains * draws * cells_per_draw
    dtype = np.dtype(np.float64 if 8 * cells <= MOST_DOUBLE_BYTES else np.float32)
    stride = max(1, -(-4 * cells // MOST_BYTES))
    if stride > 1 and chains * -(-draws // stride) < LEAST_JUDGED_DRAWS:
        stride = max(stride, chains * draws // INTERVAL_DRAWS)
    return dtype, min(stride, draws)
