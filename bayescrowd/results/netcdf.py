"""Writing netCDF so that a full disk is an error. HDF5 crashes after one of its writes fails."""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import xarray as xr

MOST_HELD_BYTES = 2**20  # A longer write is an array, which HDF5 does not read back.


def write_netcdf(tree: xr.DataTree, path: Path) -> None:
    # Ctrl-C would fail a write too, and it reaches only the main thread.
    with _UnfailingFile(path) as file, ThreadPoolExecutor(1) as thread:
        error = thread.submit(tree.to_netcdf, file, engine="h5netcdf").exception()
    if failure := file.failure or error:
        raise failure


class _UnfailingFile(io.FileIO):
    """Keeps its first failure to itself. From then on, it holds HDF5's own records in memory."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self.failure: OSError | None = None
        self._held: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        start, view, written = self.tell(), memoryview(data).cast("B"), 0
        try:
            while written < len(view) and not self.failure:
                written += super().write(view[written:])
        except OSError as error:
            self.failure = error
        if self.failure and len(view) <= MOST_HELD_BYTES:
            self._held.append((start, bytes(view)))
        self.seek(start + len(view))
        return len(view)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        found = super().readinto(view) or 0
        if not self.failure:
            return found
        view[found:] = bytes(len(view) - found)
        for offset, data in self._held:
            low, high = max(start, offset), min(start + len(view), offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        self.seek(start + len(view))
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0
