"""Open a path, a stream or standard input, and tell what it holds from its content."""

import lzma
import os
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
import pyarrow as pa

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.containers.delimited import read_delimited
from bayescrowd.reading.containers.encoding import decoded, detect_encoding
from bayescrowd.reading.containers.frames import read_parquet, table_from_memory
from bayescrowd.reading.containers.header import table_from_rows
from bayescrowd.reading.containers.json_text import looks_like_json, read_json
from bayescrowd.reading.containers.packing import Unpacked, Unpacker, temporary_file
from bayescrowd.reading.containers.workbook import read_sheets
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table
from bayescrowd.text import for_terminal, listed, quoted

STANDARD_INPUT, STREAM = "standard input", "the stream"  # in place of a file's name
_DECODER_ERRORS = struct.error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException
_DAMAGE = OSError, EOFError, NotImplementedError, UnicodeError, *_DECODER_ERRORS
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (.xls), or a workbook with a password",
    b"ARROW1\0": "an Arrow or Feather file",
    b"%PDF": "a PDF",
    b"SQLite format": "a SQLite database",
    b"\x89HDF": "an HDF5 file, such as a saved fit",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!\x1a": "a RAR archive",
    b"$FL2": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    b"<!doctype html": "a web page, as a failed download leaves",
    b"<html": "a web page, as a failed download leaves",
    b"<?xml": "XML",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself",
}
_BLANK = b' \t\r\n[]"\0\xef\xbb\xbf\xff\xfe'  # with the bytes of byte order marks
_EXTENSIONS = ".gz .bz2 .xz .zst .lz4 .csv .tsv .txt .json .jsonl .ndjson .xlsx .parquet"


@dataclass(frozen=True)
class Part:
    """One file or frame. A workbook has a table for each sheet; the others have one, named ""."""

    name: str
    tables: dict[str, Callable[[], Table]]
    stem: str = ""
    path: str = ""
    in_archive: bool = False
    is_blank: bool = False  # nothing but line ends, or an empty list


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(source, "read")


@contextmanager
def errors_naming(name: str) -> Iterator[None]:
    """Put the file's name before any error, and explain what the decoders raise."""
    prefix = f"{for_terminal(name)}: " if name else ""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None
    except _DAMAGE as error:
        raise InputError(
            f"{prefix}It is damaged or cut short ({quoted(error, 100)}). "
            "Download or export it again."
        ) from None


def open_parts(source: Any, options: Options, ledger: Ledger, cleanup: ExitStack) -> list[Part]:
    """What a source holds. Its tables can be read until `cleanup` closes."""
    if not is_file(source):
        return [Part("", {"": partial(table_from_memory, source, options)})]
    name = _name_of(source)
    with errors_naming(name):
        stream = _seekable(source, cleanup)
        size = stream.seek(0, os.SEEK_END)
        unpacker = Unpacker(size, cleanup)
        try:
            members = list(unpacker.members(name, stream))
        except InputError:
            raise
        except ValueError as error:  # zipfile seeks to wherever a damaged directory points
            raise OSError(str(error)) from None
        if not members:
            raise InputError("There are no labels: the archive holds no data files.")
    if unpacker.skipped:
        ledger.note(f"Not read from {quoted(name)}: {listed(unpacker.skipped)}.")
    return [_part(name, member, size, options) for member in members]


def _part(outer: str, member: Unpacked, size: int, options: Options) -> Part:
    in_archive = member.name != outer
    name = f"{outer}/{member.name}" if in_archive else outer
    tables: dict[str, Callable[[], Table]] = {"": partial(_table, member, size, options)}
    if member.is_workbook:
        with errors_naming(name):
            sheets = read_sheets(member.stream, options.sheets)
        tables = {
            title: partial(table_from_rows, rows, options, ledger)
            for title, (rows, ledger) in sheets.items()
        }
    stem = PurePath(member.name)
    while stem.suffix.lower() in _EXTENSIONS.split():
        stem = PurePath(stem.stem)
    member.stream.seek(0)
    head = member.stream.read(64)
    is_blank = len(head) < 64 and not head.strip(_BLANK)
    return Part(name, tables, stem.name, name.replace(os.sep, "/"), in_archive, is_blank)


def _name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return STANDARD_INPUT if source == "-" else os.fsdecode(source)
    return str(getattr(source, "name", STREAM))


def _seekable(source: Any, cleanup: ExitStack) -> IO[bytes]:
    if source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped in. Pipe the labels to the command, or name a file.")
        source = getattr(sys.stdin, "buffer", sys.stdin)
    elif isinstance(source, str | os.PathLike):
        source = _opened(os.fsdecode(source), cleanup)
        if source.seekable():
            return source
    copy = temporary_file(cleanup)
    while block := source.read(2**20):
        copy.write(block.encode() if isinstance(block, str) else block)
    return copy


def _opened(name: str, cleanup: ExitStack) -> IO[bytes]:
    if "://" in name:
        raise InputError("Addresses are not fetched. Download the file, and give its path.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (it never raises)
    try:
        return cleanup.enter_context(path.open("rb"))
    except FileNotFoundError:
        raise InputError("There is no such file. Check the name and the folder.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"It cannot be opened ({reason}). Check the path.") from None


def _table(member: Unpacked, size: int, options: Options) -> Table:
    stream, ledger = member.stream, Ledger()
    stream.seek(0)
    head = stream.read(64)
    stream.seek(0)
    if head.startswith(b"PAR1") and not head.decode("latin-1")[4:5].isprintable():
        return read_parquet(stream, size)
    if head.startswith(b"\x93NUMPY"):
        return table_from_memory(_array(stream), options)
    for magic, kind in _UNREAD.items():
        if head.lstrip().lower().startswith(magic.lower()):
            raise InputError(f"It is {kind}. Give the labels as CSV, xlsx, Parquet or JSON.")
    encoding = detect_encoding(stream, options.encoding, ledger)
    with decoded(stream, encoding) as text:
        start = text.read(4096)
        if looks_like_json(start, member.name):
            return read_json(start + text.read(), options, ledger)
    return read_delimited(stream, encoding, options, ledger)


def _array(stream: IO[bytes]) -> np.ndarray:
    try:
        array = np.load(stream, allow_pickle=False)
    except Exception:  # NumPy parses the header as Python, which can fail in many ways
        raise InputError(
            "The NumPy file is damaged or holds Python objects. Save the labels as CSV."
        ) from None
    if stream.read(1):
        raise InputError("The NumPy file is damaged or holds several arrays. Save one to a file.")
    return array
