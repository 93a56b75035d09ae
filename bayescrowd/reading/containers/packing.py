"""Compressed files and archives, unpacked to temporary files within the limit on size."""

import bz2
import gzip
import lzma
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa

from bayescrowd.errors import InputError
from bayescrowd.reading.limits import check_unpacked

_IN_MEMORY_BYTES = 2**24
_MOST_LAYERS = 4
_NOT_DATA = (".md", ".pdf", ".html", ".png", ".jpg", ".jpeg", ".gif", ".docx", ".ini", ".db")


@dataclass(frozen=True)
class Unpacked:
    """A file that is no longer packed. `name` is its own name, inside any archive."""

    name: str
    stream: IO[bytes]
    is_workbook: bool = False


class Unpacker:
    """Unpacks one file. All its layers and members share one limit."""

    def __init__(self, packed_bytes: int, cleanup: ExitStack) -> None:
        self._packed_bytes = packed_bytes
        self._unpacked_bytes = 0
        self._cleanup = cleanup
        self.skipped: list[str] = []

    def members(self, name: str, stream: IO[bytes], layer: int = 0) -> Iterator[Unpacked]:
        if layer > _MOST_LAYERS:
            raise InputError("It holds archives within archives. Unpack it, and give the files.")
        stream.seek(0)
        head = stream.read(512)
        stream.seek(0)
        if (source := _decompressor(head, stream)) is not None:
            yield from self.members(name, self._copy(source), layer + 1)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from self._zip_members(name, stream, layer)
        elif head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:100]:
            yield from self._tar_members(stream, layer)
        else:
            yield Unpacked(name, stream)

    def _zip_members(self, name: str, stream: IO[bytes], layer: int) -> Iterator[Unpacked]:
        archive = zipfile.ZipFile(stream)
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        # zipfile never returns more than an entry declares, so this is known before unpacking.
        declared = sum(entry.file_size for entry in entries)
        check_unpacked(self._unpacked_bytes + declared, self._packed_bytes)
        names = set(archive.namelist())
        if any(entry.flag_bits & 1 for entry in entries):
            raise InputError("The archive has a password. Unpack it, and give the files.")
        if "xl/workbook.xml" in names:
            yield Unpacked(name, stream, is_workbook=True)
        elif names & {"content.xml", "[Content_Types].xml", "Index/Document.iwa"}:
            raise InputError("This kind of office document is not read. Save it as xlsx or CSV.")
        else:
            _check_directory(archive)
            for entry in sorted(entries, key=lambda entry: entry.filename):
                if self.is_data(entry.filename, entry.file_size):
                    copy = self._copy(archive.open(entry))
                    yield from self.members(entry.filename, copy, layer + 1)

    def _tar_members(self, stream: IO[bytes], layer: int) -> Iterator[Unpacked]:
        try:
            with tarfile.open(fileobj=stream, mode="r:") as archive:
                copies = [
                    (entry.name, self._copy(archive.extractfile(entry)))
                    for entry in sorted(archive, key=lambda entry: entry.name)
                    if entry.isfile() and self.is_data(entry.name, entry.size)
                ]
        except tarfile.TarError as error:
            raise OSError(str(error)) from None
        for name, copy in copies:
            yield from self.members(name, copy, layer + 1)

    def is_data(self, name: str, size: int) -> bool:
        path = PurePosixPath(name.lower())
        if any(part.startswith((".", "~$", "__macosx")) and part != ".." for part in path.parts):
            return False
        if size == 0 or path.suffix in _NOT_DATA or path.stem in ("readme", "license", "licence"):
            self.skipped.append(name)
            return False
        return True

    def _copy(self, source: Any) -> IO[bytes]:
        copy = temporary_file(self._cleanup)
        while block := source.read(2**20):
            self._unpacked_bytes += len(block)
            check_unpacked(self._unpacked_bytes, self._packed_bytes)
            copy.write(block)
        return copy


def _check_directory(archive: zipfile.ZipFile) -> None:
    """A zip's list of files has no checksum, so damage there could hide a file."""
    for entry in archive.infolist():
        if b"PK\x01\x02" in entry.comment:  # the start of the next entry
            raise zipfile.BadZipFile("Bad list of files")
        archive.open(entry).read(1)  # fails if the listed name or emptiness is wrong


def temporary_file(cleanup: ExitStack) -> IO[bytes]:
    return cleanup.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))


def _decompressor(head: bytes, stream: IO[bytes]) -> Any:
    if head.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream, mode="rb")
    if head.startswith(b"BZh") and head[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return bz2.BZ2File(stream)
    if head.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(stream)
    codec = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}.get(head[:4])
    return codec and pa.CompressedInputStream(pa.PythonFile(stream, "r"), codec)
