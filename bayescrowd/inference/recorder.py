"""Keeping draws within a fixed amount of memory."""

from typing import Any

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
        self.confusion_sums: Any = np.zeros(0)  # [chain, worker, class, label]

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

    def snapshot(self, done: int) -> dict[str, Any]:
        """What the first `done` draws have left, for a checkpoint."""
        return {
            "stride": self.stride,
            "draws": {
                name: kept[:, : self._length(name, done)] for name, kept in self.draws.items()
            },
            "statistics": self.statistics,
            "confusion_sums": self.confusion_sums,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.stride, self.statistics = snapshot["stride"], snapshot["statistics"]
        self.confusion_sums = snapshot["confusion_sums"]
        for name in list(snapshot["draws"]):
            saved = snapshot["draws"].pop(name)  # Freed as soon as it is copied.
            self._make_room(name, saved.shape[2:], saved.dtype)
            self.draws[name][:, : saved.shape[1]] = saved

    def _allocate(self, parameters: Arrays, statistics: Arrays) -> None:
        chains, draws = self._shape
        large = [rows for name, rows in parameters.items() if name not in UNTHINNED]
        dtype, self.stride = storage_plan(chains, draws, sum(rows[0].size for rows in large))
        for name, rows in parameters.items():
            if name in UNTHINNED or self._keep_parameters:
                self._make_room(name, rows.shape[1:], dtype)
        self.statistics = {
            name: np.zeros(self._shape, rows.dtype) for name, rows in statistics.items()
        }
        self.confusion_sums = np.zeros((chains, *parameters["confusion"].shape[1:]))

    def _make_room(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
        chains, draws = self._shape
        self.draws[name] = np.zeros((chains, self._length(name, draws), *shape), dtype)

    def _length(self, name: str, draws: int) -> int:
        return draws if name in UNTHINNED else -(-draws // self.stride)


def storage_plan(chains: int, draws: int, cells_per_draw: int) -> tuple[np.dtype, int]:
    """The precision and the stride at which draws of the large quantities are kept."""
    cells = chains * draws * cells_per_draw
    dtype = np.dtype(np.float64 if 8 * cells <= MOST_DOUBLE_BYTES else np.float32)
    return dtype, min(-(-4 * cells // MOST_BYTES), draws)
