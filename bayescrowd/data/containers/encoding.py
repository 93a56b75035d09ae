"""Tell the encoding of a text file."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import IO

import chardet

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

_BLOCK_BYTES = 2**20
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# A label file has few words, so each further candidate makes the guess worse.
_LEGACY = ("cp1252", "cp1251", "cp932", "gb18030", "cp949", "big5")


def detect_encoding(stream: IO[bytes], given: str | None, ledger: Ledger) -> str:
    if given is not None:
        return _named(given)
    stream.seek(0)
    head = stream.read(4096)
    utf8, other = _non_ascii_lines(stream)
    # UTF-16 and UTF-32 show NULs from the start, and must be cut at a whole character.
    sample = head[: len(head) // 4 * 4] if b"\0" in head[:16] else _distinct_cells(other)
    guess = chardet.detect(sample, include_encodings=_UNICODE + _LEGACY, compat_names=False)
    name = guess["encoding"]
    if name is None:
        raise InputError(
            "It is not text, nor any other kind of file that can hold labels. "
            "Give CSV, TSV, xlsx, Parquet or JSON. If it is text, name its --encoding."
        )
    if name.startswith(("utf-16", "utf-32")):
        return name
    if not other:
        return "utf-8-sig"
    if name.startswith("utf-8") or len(utf8) >= len(other):
        raise InputError(
            f"Some of the text is UTF-8 and some is not, such as "
            f"{quoted(other[0].decode(errors='replace'))}. Save the whole file as UTF-8, give "
            "its parts as separate files, or name one encoding with --encoding."
        )
    # A few lines can be valid UTF-8 by chance. If it is not chance, they are the garbled ones.
    examples = [line.decode(name, "replace") for line in other[:1] + utf8[:1]]
    ledger.warn(
        f"The text is not UTF-8 and was read as {name}, which gives {listed(examples)}. "
        "If that is garbled, name the right encoding with --encoding."
    )
    return name


@contextmanager
def decoded(stream: IO[bytes], encoding: str) -> Iterator[TextIOWrapper]:
    """The stream as text from its start, with its line ends untouched. It stays open after."""
    stream.seek(0)
    text = TextIOWrapper(stream, encoding, newline="")
    try:
        yield text
    except UnicodeError:
        raise InputError(
            f"The text is not valid {encoding.removesuffix('-sig')} throughout. If it was cut "
            "short, get it again; otherwise name its encoding with --encoding."
        ) from None
    finally:
        if not stream.closed:
            text.detach()


def _named(given: str) -> str:
    try:
        b"a".decode(given, "ignore")
    except (LookupError, ValueError):
        raise InputError(
            f"The encoding {quoted(given)} is unknown. Give --encoding a name such as utf-8, "
            "cp1252, cp1251, shift_jis or gbk."
        ) from None
    return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given


def _non_ascii_lines(stream: IO[bytes]) -> tuple[list[bytes], list[bytes]]:
    """Some lines that are UTF-8 and some that are not, however late in the file they come."""
    lines: dict[bool, list[bytes]] = {True: [], False: []}
    stream.seek(0)
    while block := stream.read(_BLOCK_BYTES) + stream.readline(64 * _BLOCK_BYTES):
        if not block.isascii() and not lines[_is_utf8(block)]:
            for line in block.splitlines():
                if not line.isascii():
                    lines[_is_utf8(line)].append(line)
    return lines[True], lines[False]


def _distinct_cells(lines: list[bytes]) -> bytes:
    """Ids and repeated labels mislead the detector, so it sees each non-ASCII cell once."""
    cells = (cell for line in lines for cell in re.split(rb"[,;\t]", line) if not cell.isascii())
    return b"\n".join(dict.fromkeys(cells))


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True
