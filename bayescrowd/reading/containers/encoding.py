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
_ENCODINGS = (*_UNICODE, "cp1252", "cp1251", "cp932", "gb18030", "cp949", "big5")
_CONTEXT = b"item,worker,label"  # Without some Latin letters, café is often taken for Cyrillic.


def detect_encoding(stream: IO[bytes], given: str | None, ledger: Ledger) -> str:
    if given is not None:
        return _named(given)
    if not (sample := _sample(stream)):
        return "utf-8-sig"
    guess = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    if (name := guess["encoding"]) is None:
        raise InputError(
            "It is not text, nor any other kind of file that can hold labels. "
            "Give CSV, TSV, xlsx, Parquet or JSON. If it is text, name its --encoding."
        )
    if name.startswith("utf"):
        return _named(name)
    cells = sample.decode(name, "replace").splitlines()[:-1]
    ledger.warn(
        f"The text is not UTF-8 and was read as {name}, which gives {listed(cells)}. "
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


def _sample(stream: IO[bytes]) -> bytes:
    """The first non-ASCII cells, then the context. Ids and repeats would mislead the detector."""
    stream.seek(0)
    head = stream.read(4096)
    if b"\0" in head[:16]:  # UTF-16 and UTF-32 cannot be cut at a byte.
        return head[: len(head) // 4 * 4]
    stream.seek(0)
    while block := stream.read(_BLOCK_BYTES) + stream.readline(64 * _BLOCK_BYTES):
        if not block.isascii():
            cells = dict.fromkeys(re.split(rb"[,;\0-\x1f]", block))
            return b"\n".join([*(cell for cell in cells if not cell.isascii()), _CONTEXT])
    return b""
