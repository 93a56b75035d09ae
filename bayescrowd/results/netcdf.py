"""netCDF files, kept from what HDF5 cannot bear: a failed write crashes it, and damage can hang it.

A file ends in a seal, the checksum of all before it. That lies past the end that HDF5 records, so
other readers do not see it.
"""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import xarray as xr

from bayescrowd.files import checksum

MOST_HELD_BYTES = 2**20  # A longer write is an array, which HDF5 does not read back.
SEAL = "\nbayescrowd crc32 {}\n"


def write_netcdf(tree: xr.DataTree, path: Path) -> None:
    # Ctrl-C would fail a write too, and it reaches only the main thread.
    with _UnfailingFile(path) as file, ThreadPoolExecutor(1) as thread:
        error = thread.submit(tree.to_netcdf, file, engine="h5netcdf").exception()
    if failure := file.failure or error:
        raise failure
    with path.open("ab") as stream:
        stream.write(SEAL.format(checksum(path)).encode())


def open_netcdf(path: Path) -> xr.DataTree:
    """Raises `ValueError` for a broken seal, before HDF5 has read anything."""
    with path.open("rb") as stream:
        head, size = stream.read(48), stream.seek(0, io.SEEK_END)
        at = 40 if head[8:9] == b"\0" else 28  # where each version of HDF5's header records the end
        # A file that stops there has no seal: it is an early one, or another program rewrote it.
        if size != int.from_bytes(head[at : at + 8], "little"):
            seal = SEAL.format(checksum(path, len(SEAL.format("0" * 8)))).encode()
            stream.seek(max(0, size - len(seal)))
            if stream.read() != seal:
                raise ValueError("its checksum does not match")
    return xr.open_datatree(path, engine="h5netcdf", phony_dims="access")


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
